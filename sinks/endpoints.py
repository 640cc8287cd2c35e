"""ZeroMQ endpoints: which are well formed, which stay on this machine, and binding them safely."""

import errno
import ipaddress
import os
import re
import socket as plain
import stat
import sys

import zmq

from ..online.types import InputError

_TCP = re.compile(r"tcp://(\[[0-9A-Fa-f:.]+\]|[\w.*-]+):(\d{1,5}|\*)")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def check_exposure(endpoint: str, is_allowed: bool) -> None:
    if not (is_local(endpoint) or is_allowed):
        raise InputError(
            f"{endpoint} is open to other machines: give it keys (`steertrack keygen` "
            "makes them), or set `insecure` to publish without any"
        )


def is_local(endpoint: str) -> bool:
    host = _host(endpoint)
    return host is None or is_loopback(host)


def connect(socket: zmq.Socket, endpoint: str) -> None:
    socket.ipv6 = "[" in (_host(endpoint) or "")
    try:
        socket.connect(endpoint)
    except zmq.ZMQError as error:
        raise InputError(
            f"cannot connect to {endpoint}: {zmq.strerror(error.errno or 0)}"
        ) from None


def bind(socket: zmq.Socket, endpoint: str) -> str:
    """Returns the endpoint with the port that `*` chose."""
    host = _host(endpoint)
    socket.ipv6 = "[" in (host or "")
    if host is None:
        _check_socket_file(endpoint.removeprefix("ipc://"))
    try:
        socket.bind(endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:"))
    except zmq.ZMQError as error:
        cause = {
            errno.EADDRINUSE: "the port is in use; stop what has it, or publish on another",
            errno.ENODEV: "that is not an address of this machine",
            errno.EADDRNOTAVAIL: "that is not an address of this machine",
        }.get(error.errno or 0, zmq.strerror(error.errno or 0))
        # A port may come free, and an address may come up, before the next start.
        raise OSError(f"cannot publish on {endpoint}: {cause}") from None
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)


def _host(endpoint: str) -> str | None:
    """None stands for an ipc:// path."""
    if re.fullmatch(r"ipc://.+", endpoint):
        return None
    match = _TCP.fullmatch(endpoint)
    # libzmq would take port 70000 as 4464.
    if not match or (match[2] != "*" and int(match[2]) > 65535):
        raise InputError(f"{endpoint!r} is no endpoint: write tcp://HOST:PORT or ipc://PATH")
    return match[1]


def _check_socket_file(path: str) -> None:
    """libzmq deletes whatever is at an ipc:// path, a running publisher's socket included."""
    if sys.platform == "win32":
        raise InputError("on Windows, publish on tcp://HOST:PORT")
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise InputError(f"cannot publish on ipc://{path}: it would replace the file there")
    with plain.socket(plain.AF_UNIX) as probe:
        if probe.connect_ex(path) == 0:
            raise OSError(f"cannot publish on ipc://{path}: it is in use")
