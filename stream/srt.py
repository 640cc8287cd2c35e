"""SRT, through the `ffmpeg` program, since the FFmpeg in PyAV's wheels is built without it."""

import os
import re
import shutil
import subprocess
import tempfile
from urllib.parse import unquote

from steertrack.online.types import InputError

from . import faults
from .body import CHUNK, Body, Chunks
from .faults import SourceError
from .sources import Source

_ANALYSIS_MICROSECONDS = 300_000
# The URL and its options go in as a script, so that `ps` shows no passphrase.
_ARGUMENTS = (
    f"-v warning -analyzeduration {_ANALYSIS_MICROSECONDS} -protocol_whitelist pipe,fd,srt "
    "-f concat -safe 0 -i pipe:0 -map 0:v:0 -c copy -f mpegts -flush_packets 1 pipe:1"
)
_COMPLAINTS = {
    b"protocol not found": ("unreadable", "the ffmpeg program was built without SRT"),
    b"password": ("unauthorized", "check the passphrase"),
    b"passphrase": ("unauthorized", "check the passphrase, of 10 to 79 characters"),
    b"badsecret": ("unauthorized", "check the passphrase"),
    b"reject": ("not_found", "it rejected the call; check the streamid and passphrase"),
    b"failed to resolve": ("unreachable", "check the host's name"),
}


def find_ffmpeg() -> str:
    if program := shutil.which("ffmpeg"):
        return program
    raise InputError(
        "srt:// needs the ffmpeg program on PATH; install it, as in apt install ffmpeg"
    )


def open_srt(source: Source) -> Body:
    return Body(_relayed(source), "live", "mpegts")


def _script(source: Source) -> bytes:
    url = source.url
    assert url is not None
    options = {
        "analyzeduration": str(_ANALYSIS_MICROSECONDS),
        "connect_timeout": str(round(faults.OPEN_TIMEOUT * 1e3)),
        "timeout": str(round(faults.OPEN_TIMEOUT * 1e6)),
    }
    pairs = re.findall(r"[?&](\w+)=([^&]*)", source.secret_url())
    options |= {key: unquote(value) for key, value in pairs}
    lines = [f"file {_quoted(url.label)}"]
    lines += [f"option {key} {_quoted(value)}" for key, value in options.items()]
    return "\n".join(lines).encode()


def _quoted(text: str) -> str:
    return "'" + " ".join(text.splitlines()).replace("'", r"'\''") + "'"


def _relayed(source: Source) -> Chunks:
    command = [find_ffmpeg(), *_ARGUMENTS.split()]
    pipe, started = subprocess.PIPE, False
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, bufsize=0) as relay,
    ):
        assert relay.stdin and relay.stdout
        try:
            with relay.stdin:
                relay.stdin.write(_script(source))
            while chunk := relay.stdout.read(CHUNK):
                started = True
                if os.fstat(log.fileno()).st_size > CHUNK:
                    log.seek(0)
                    log.truncate()
                yield chunk
        finally:
            relay.kill()
        if not started:
            log.seek(0)
            said = log.read(CHUNK).lower()
            known = (fault for words, fault in _COMPLAINTS.items() if words in said)
            raise SourceError(source.label, *next(known, ("timeout", "")))
