"""CURVE keys, in ZeroMQ's own certificate files."""

import os
import shutil
import tempfile
from pathlib import Path

import zmq
import zmq.auth
from zmq.auth.thread import ThreadAuthenticator

from ..online.types import InputError

_FILES = ("server.key", "server.key_secret", "client.key", "client.key_secret")


def generate_keys(folder: Path) -> list[Path]:
    """Make a server pair and a client pair. Only the owner can read the secret halves."""
    paths = [folder / name for name in _FILES]
    for path in paths:
        if os.path.lexists(path):
            raise InputError(f"{path} exists, and keys are never replaced: name another folder")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; keys go into a folder")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(dir=folder) as private:
        for side in ("server", "client"):
            _, secret = zmq.auth.create_certificates(private, side)
            os.chmod(secret, 0o600)
        for path in paths:
            shutil.move(Path(private, path.name), path)
    return paths


def check_server_keys(folder: Path) -> tuple[bytes, bytes]:
    """The server's pair, once every client's key in `folder` has been found readable."""
    pair = _load(folder / "server.key_secret")
    clients = [path for path in folder.glob("*.key") if path.name != "server.key"]
    if not clients:
        raise InputError(f"{folder} has no client's public key (client.key): nobody could listen")
    for path in clients:
        _load(path)
    return pair


def secure_server(socket: zmq.Socket, folder: Path) -> ThreadAuthenticator:
    """Encrypt, and admit only clients whose public key is a `*.key` file in `folder`."""
    socket.curve_publickey, socket.curve_secretkey = check_server_keys(folder)
    socket.curve_server = True
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.start()
    authenticator.configure_curve(location=str(folder))
    return authenticator


def secure_client(socket: zmq.Socket, folder: Path) -> None:
    socket.curve_publickey, socket.curve_secretkey = _load(folder / "client.key_secret")
    socket.curve_serverkey, _ = _load(folder / "server.key")


def _load(path: Path) -> tuple[bytes, bytes]:
    try:
        if not path.is_file():
            raise InputError(f"there is no {path}: `steertrack keygen` makes the keys")
        public, secret = zmq.auth.load_certificate(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError, IndexError:
        public = secret = b""
    keys = (public, secret or b"") if path.suffix == ".key_secret" else (public, public)
    if any(len(key) != 40 for key in keys):
        raise InputError(f"{path} is no CURVE key file: `steertrack keygen` makes the keys")
    return keys
