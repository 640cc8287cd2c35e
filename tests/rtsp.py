"""MediaMTX for tests: `with server(tmp_path) as rtsp, Feed(rtsp.url(), clip): ...`."""

import json

from steertrack.tools.benchmarks.rtsp import Feed, RtspServer, damage, free_port, leap
from tests import needs

__all__ = ["Feed", "damage", "free_port", "leap", "server"]


def server(folder, password=None, **settings):
    """`settings` replace MediaMTX's own, such as `rtmp=True`."""
    needs.program("mediamtx")
    rtsp = RtspServer(folder, password)
    rtsp._settings.write_text(json.dumps(json.loads(rtsp._settings.read_text()) | settings))
    return rtsp
