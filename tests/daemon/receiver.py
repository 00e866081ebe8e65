"""A webhook's receiver, on loopback. The scripts use it too."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class HookServer:
    """`answer` gives each post's status, the whole answer's bytes, or None to hang up.

    `taken` has the headers and body of each 200.
    """

    def __init__(self, answer=lambda: 200):
        self.answer, self.taken, self.paths, hook = answer, [], [], self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                body = self.rfile.read(length := int(self.headers["Content-Length"]))
                hook.paths.append(self.path)
                if len(body) < length or (status := hook.answer()) is None:
                    self.close_connection = True
                    return
                if isinstance(status, bytes):
                    self.wfile.write(status)
                    return
                if status == 200:
                    hook.taken.append((self.headers, body))
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A daemon that is killed hangs up.
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def events(self):
        return [json.loads(body) for _, body in list(self.taken)]

    def first_arrivals(self):
        return list(dict.fromkeys(event["id"] for event in self.events()))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
