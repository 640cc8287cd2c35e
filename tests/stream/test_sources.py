import re
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.types import InputError
from steertrack.stream.sources import Source, hide_credentials

passwords = st.text("ab/#?@:& '\"\\é[]", min_size=1, max_size=10).map(lambda text: f"Q{text}Z")


@given(passwords, st.booleans())
def test_any_password_reaches_ffmpeg_whole_and_is_shown_nowhere(password, in_url):
    address = f"rtsp://me{f':{password}' if in_url else ''}@cam.local:8554/live?channel=1"
    if in_url and re.search("@.*[/?]", password):
        with pytest.raises(InputError, match="ambiguous"):
            Source(address)
        assert hide_credentials(f"no '{address}' here") == "no 'rtsp://...' here"
        return
    source = Source(address, None if in_url else password)
    url = urlsplit(source.secret_url())
    assert (url.username, unquote(url.password)) == ("me", password)
    assert (url.hostname, url.port, url.path, url.query) == (
        "cam.local",
        8554,
        "/live",
        "channel=1",
    )
    assert source.label == "rtsp://cam.local:8554"
    assert not {"Q", "Z"} & set(repr(source))
    assert hide_credentials(f"no '{address}' here") == "no 'rtsp://cam.local:8554' here"


def test_a_secret_in_the_path_is_not_shown():
    address = "rtsp://10.0.0.2/user=admin&password=secret&channel=1"
    assert Source(address).secret_url() == address
    assert Source(address).label == hide_credentials(address) == "rtsp://10.0.0.2"


@pytest.mark.parametrize(
    "address, password, cause",
    [
        ("ftp://me:secret@host/a", None, "not supported"),
        ("rtsp://me:secret/live", None, "host or port"),
        ("rtsp:/me:secret@host/live", None, "no file and no URL"),
        ("me:secret@host/live", None, "no file and no URL"),
        ("host:554/user=admin&password=secret", None, "no file and no URL"),
        ("10.0.0.5/secret", None, "no file and no URL"),
        ("/etc/cam:7447/secret", None, "no file and no URL"),
        ("cam/live?token=secret", None, "no file and no URL"),
        ("rtsp//cam/secret", None, "no file and no URL"),
        ("'rtsp://cam/secret'", None, "no file and no URL"),
        ("rtsp://admin@host/live@main", "secret", "ambiguous"),
        ("rtsp://admin@host:554/live@main", "secret", "ambiguous"),
        ("rtsp://admin:secret@host/live@main", None, "ambiguous"),
        ("rtsp://admin:secret@host:55x/live@main", None, "ambiguous"),
        ("rtsp://host:554/user=a&password=secret@home", None, "ambiguous"),
        ("rtsp://host/live", "secret", "needs a user"),
        ("rtsp://me@host/live", "secret" * 30, "127"),
    ],
)
def test_a_wrong_url_is_refused_without_quoting_it(address, password, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        Source(address, password)
    assert "secret" not in str(refusal.value)


def test_kinds(tmp_path):
    addresses = ["RTSP://[::1]/a", "https://h/a", "0", "/dev/video2", str(tmp_path), "a.mp4"]
    kinds = ["rtsp", "http", "device", "device", "folder", "file"]
    assert [Source(address).kind for address in addresses] == kinds


def test_a_file_with_an_odd_name_is_still_a_file(tmp_path):
    (tmp_path / "day=1").mkdir()
    (tmp_path / "day=1/cam@2.mp4").touch()
    for name in ("day=1/cam@2.mp4", "day=1/missing.mp4", "missing/12:30.mp4"):
        assert Source(str(tmp_path / name)).label.endswith(name)


def test_a_password_is_hidden_where_the_scheme_was_left_out():
    assert "secret" not in hide_credentials("extra argument (host:554/user=a&password=secret)")
