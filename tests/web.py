"""A web server on loopback that behaves as cameras and file servers do."""

import hashlib
import http.server
import re
import threading
import time
from contextlib import contextmanager, suppress
from urllib.request import parse_http_list, parse_keqv_list

import cv2

from tests.clips import picture


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append(self)
        self.time = time.monotonic()
        with suppress(OSError):
            self.server.answer(self)

    def send(self, data=b"", status=200, **headers):
        self.begin(status, Content_Length=len(data), **headers)
        self.wfile.write(data)

    def begin(self, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.close_connection = "Content_Length" not in headers
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def web_server(answer, tls=None):
    """Calls `answer(handler)` for each request. The server has `url` and `requests`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as web:
        if tls:
            web.socket = tls.wrap_socket(web.socket, server_side=True)
        web.answer, web.requests, web.handle_error = answer, [], lambda *_: None
        web.url = f"http{'s' if tls else ''}://127.0.0.1:{web.server_port}"
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield web
        finally:
            web.shutdown()


def jpeg(number):
    return cv2.imencode(".jpg", picture(number))[1].tobytes()


def mjpeg(request):
    request.begin(Content_Type="multipart/x-mixed-replace; boundary=frame")
    for number in range(1, 100):
        data = jpeg(number)
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
        request.wfile.write(head.encode() + data + b"\r\n")
        time.sleep(0.05)


def challenge(algorithm):
    return f'Digest realm="camera", nonce="n0nce", qop="auth", algorithm={algorithm}'


def digest_is_right(header, method, password, algorithm):
    def digest(*parts):
        return hashlib.new(re.sub("-", "", algorithm), ":".join(parts).encode()).hexdigest()

    if not (header or "").startswith("Digest "):
        return False
    given = parse_keqv_list(parse_http_list(header.removeprefix("Digest ")))
    secret, request = digest("viewer", "camera", password), digest(method, given["uri"])
    return given["response"] == digest(
        secret, "n0nce", given["nc"], given["cnonce"], "auth", request
    )
