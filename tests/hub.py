"""A stand-in for the Hugging Face hub on loopback, for `HF_ENDPOINT`."""

import hashlib
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def mock_hub(files, refusal=403):
    """Serves `files`, a dictionary from `owner/repo/file` to bytes, and refuses all else.

    Like the real one, it offers each file through Xet as well as plain HTTP. Its Xet side fails.
    """
    hub = SimpleNamespace(requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            hub.requests.append(self.path)
            match = re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/([^?]+).*", self.path)
            content = files.get(f"{match[1]}/{match[3]}") if match else None
            self.send_response(refusal if content is None else 200)
            self.send_header("Content-Length", str(len(content or b"")))
            if content is not None:
                digest = hashlib.sha256(content).hexdigest()
                self.send_header("ETag", f'"{digest}"')
                self.send_header("X-Repo-Commit", match[2] if len(match[2]) == 40 else "0" * 40)
                self.send_header("X-Xet-Hash", digest)
                self.send_header("X-Xet-Refresh-Route", f"{hub.url}/api/xet-read-token")
            self.end_headers()
            return content or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hub.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
