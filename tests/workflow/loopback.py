"""A web server on loopback, which replaces the hosts of the data."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

CUT_SIZE = 2048  # the bytes that a response with the fault "cut" sends


@contextmanager
def serve_files(files, faults=None, range_headers=None):
    """Serve `files`, bytes by path, and yield the address. The first responses have `faults`.

    Each request's Range header is appended to `range_headers`.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fault = faults.pop(0) if faults else None
            body = b"<html>Sign in</html>" if fault == "proxy" else files.get(self.path, b"")
            status = 200 if body and fault != "down" else 503
            if range_headers is not None:
                range_headers.append(self.headers["Range"])
            if isinstance(fault, tuple):  # a status and its Retry-After
                status = fault[0]
            elif status == 200 and self.headers["Range"] and fault not in ("no range", "proxy"):
                body = body[int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) :]
                status = 206 if body else 416
            self.send_response(status)
            if isinstance(fault, tuple):
                self.send_header("Retry-After", fault[1])
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: {"cut": CUT_SIZE, "empty": 0}.get(fault)])

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
