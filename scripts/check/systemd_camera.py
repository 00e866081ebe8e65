"""A camera for the box in systemd.sh: MJPEG on loopback, with a password, in which a block walks on request.

The box has no library but Python's own, so the frames are rendered beforehand: systemd_camera.py FOLDER
"""

import base64
import itertools
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PASSWORD = "open sesame/7"
FPS = 5


def render(folder):
    import cv2
    import numpy as np

    random = np.random.default_rng(0)
    ground = cv2.resize(random.uniform(20, 90, (45, 80)), (320, 180))
    coat = cv2.resize(random.uniform(150, 250, (15, 10)), (40, 60))
    for name, x in [
        *((f"empty{n}", None) for n in range(7)),
        *((f"walk{x:03}", x) for x in range(0, 281, 14)),
    ]:
        picture = ground + random.normal(0, 2, ground.shape)
        if x is not None:
            picture[60:120, x : x + 40] = coat
        cv2.imwrite(str(folder / f"{name}.jpg"), cv2.cvtColor(picture.astype(np.uint8), cv2.COLOR_GRAY2BGR))


class Camera:
    def __init__(self, folder):
        empty, self._walk = (
            [path.read_bytes() for path in sorted(folder.glob(f"{name}*"))] for name in ("empty", "walk")
        )
        self._empty, self._coming = empty, deque()
        coming, login = self._coming, base64.b64encode(f"admin:{PASSWORD}".encode()).decode()

        class Stream(BaseHTTPRequestHandler):
            def do_GET(self):
                if self.headers["Authorization"] != f"Basic {login}":
                    self.send_response(401)
                    self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                    return self.end_headers()
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with suppress(OSError):
                    for still in itertools.cycle(empty):
                        frame = coming.popleft() if coming else still
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(frame)}\r\n\r\n"
                        self.wfile.write(head.encode() + frame + b"\r\n")
                        time.sleep(1 / FPS)
                return None

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 8081), Stream)
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def walk(self):
        """Show the empty ground for a while, and then one crossing from left to right."""
        self._coming.extend([*self._empty * 3, *self._walk])
        deadline = time.monotonic() + 120
        while self._coming:
            assert time.monotonic() < deadline, "nobody is watching the camera"
            time.sleep(0.2)


if __name__ == "__main__":
    render(Path(sys.argv[1]))
