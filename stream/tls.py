"""Checking a camera's certificate, with the same outcome for RTSP, RTMP and HTTP."""

import os
import re
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.request import getproxies_environment

import requests.certs

from steertrack.online.types import InputError

from .faults import SourceError, connection_fault
from .sources import Source

DEFAULT_PORTS = {"rtsps": 322, "rtmps": 443, "https": 443}

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.S)


@dataclass(frozen=True, slots=True)
class OwnCertificate:
    """A camera's certificate that is itself in `ca_file`. It need not name the camera's address."""

    der: bytes
    name: str


def trusted_file(source: Source) -> str:
    return source.ca_file or ssl.get_default_verify_paths().cafile or requests.certs.where()


def check_ca_file(source: Source) -> None:
    if source.ca_file is None:
        return
    try:
        ssl.create_default_context(cafile=source.ca_file)
    except ssl.SSLError:
        raise InputError(f"the ca_file {source.ca_file} holds no certificate in PEM form") from None
    except OSError as error:
        raise InputError(f"cannot read the ca_file {source.ca_file}: {error.strerror}") from None


def verify(source: Source, timeout: float) -> OwnCertificate | None:
    """Shake hands, and raise `SourceError` unless the camera's certificate is trusted.

    FFmpeg reports a bad certificate as any other failure, so the cause is learnt here. The
    connection that carries the video is verified again.
    """
    if source.ca_file:
        own = _handshake(source, timeout, check_name=False)
        listed = _PEM.findall(Path(source.ca_file).read_bytes())
        if own.der in (ssl.PEM_cert_to_DER_cert(pem.decode()) for pem in listed):
            return own
    _handshake(source, timeout, check_name=True)
    return None


def ffmpeg_options(source: Source, timeout: float) -> dict[str, str]:
    assert source.url is not None
    _bypass_proxy(source.url.hostname)
    if not source.verify_tls:
        return {"tls_verify": "0"}
    own = verify(source, timeout)
    name = own.name if own else source.url.hostname
    return {"tls_verify": "1", "ca_file": trusted_file(source), "verifyhost": name}


def untrusted(source: Source, cause: str) -> SourceError:
    cure = "give the camera's certificate as ca_file, or set verify_tls = false (--no-verify-tls)"
    return SourceError(source.label, "untrusted", f"{cause.rstrip('.')}; {cure}")


def _handshake(source: Source, timeout: float, check_name: bool) -> OwnCertificate:
    url = source.url
    assert url is not None
    address = (url.hostname, url.port or DEFAULT_PORTS[url.scheme])
    try:
        context = ssl.create_default_context(cafile=trusted_file(source))
        context.check_hostname = check_name
        # Not the strict rules of newer Pythons, which most cameras' certificates break.
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
        with (
            socket.create_connection(address, timeout) as plain,
            context.wrap_socket(plain, server_hostname=url.hostname) as secure,
        ):
            return OwnCertificate(secure.getpeercert(True) or b"", _name(secure) or url.hostname)
    except ssl.SSLCertVerificationError as error:
        raise untrusted(source, error.verify_message) from None
    except OSError as error:
        raise connection_fault(source.label, error) from None


def _name(connection: ssl.SSLSocket) -> str | None:
    certificate: dict = connection.getpeercert() or {}
    subject = [pair for part in certificate.get("subject", ()) for pair in part]
    pairs = [*certificate.get("subjectAltName", ()), *subject]
    return next((name for kind, name in pairs if kind in ("DNS", "IP Address", "commonName")), None)


def _bypass_proxy(hostname: str) -> None:
    """FFmpeg tunnels TLS through `http_proxy`, and its RTSP reader has no option against that."""
    proxies = getproxies_environment()
    if "http" in proxies:
        exempt = dict.fromkeys(filter(None, [*proxies.get("no", "").split(","), hostname]))
        os.environ.update(no_proxy=",".join(exempt))
