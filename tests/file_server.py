"""A web server on loopback whose files can be made to misbehave."""

import contextlib
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class FileServer(ThreadingHTTPServer):
    """Serves `files` by path, with ETags and ranges.

    `faults[path]` lists what to do instead, one item for each request: a number of bytes after
    which to hang up, a `(status, headers, body)` answer, or a function that returns either or None.
    """

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.headers, self.requests = {}, {}, {}, []
        self.etags = self.ranges = True
        self.authorization = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()

    def add(self, path, content):
        self.files[path] = content.encode() if isinstance(content, str) else content
        return self.url + path

    def asked(self, path):
        """The headers of each request for `path`."""
        return [headers for asked, headers in self.requests if asked == path]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        self.server.requests.append((path, self.headers))
        fault = (self.server.faults.get(path) or [None]).pop(0)
        fault = fault() if callable(fault) else fault
        status, headers, body = fault if isinstance(fault, tuple) else self.answer(path)
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[:fault] if isinstance(fault, int) else body)

    do_HEAD = do_GET

    def answer(self, path):
        server = self.server
        if server.authorization not in (None, self.headers["Authorization"]):
            return 401, {}, b""
        if path not in server.files:
            return 404, {}, b""
        body, headers = server.files[path], dict(server.headers.get(path, {}))
        etag = f'"{hashlib.md5(body).hexdigest()}"'
        if server.etags:
            headers["ETag"] = etag
        if path.endswith("/"):
            headers["Content-Type"] = "text/html"
        if (
            not (server.ranges and self.headers["Range"])
            or self.headers.get("If-Range", etag) != etag
        ):
            return 200, headers, body
        start = int(self.headers["Range"].removeprefix("bytes=").partition("-")[0])
        if start >= len(body):
            return 416, {}, b""
        headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
        return 206, headers, body[start:]

    def log_message(self, *arguments):
        pass
