import base64
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import av
import cv2
import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.url import escape_password, hide_passwords, public_name
from edge_mot.video import open_source, stream
from tests.footage import picture, write_video


@pytest.fixture
def server(tmp_path):
    """A camera on loopback that wants a password. /stall falls silent after its frames."""
    video = write_video(tmp_path / "a.ts", 200).read_bytes()
    done = threading.Event()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/mjpeg":
                self.send_pictures()
                return
            if self.path == "/late":
                self.send_from_after_a_keyframe()
                return
            allowed = self.headers["Authorization"] == "Basic " + base64.b64encode(b"admin:p@ss#1").decode()
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            if allowed and self.path != "/stall":
                self.send_header("Content-Length", len(video))
            self.end_headers()
            if allowed:
                self.wfile.write(video)
                if self.path == "/stall":
                    done.wait(10)

        def send_pictures(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            jpeg = cv2.imencode(".jpg", picture(0))[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            with suppress(OSError):
                while not done.wait(0.1):
                    self.wfile.write(head + jpeg + b"\r\n")

        def send_from_after_a_keyframe(self):
            """Twenty seconds of video with no keyframe, sent quickly, and then one."""
            path = write_video(tmp_path / "b.ts", 700, prepare=lambda _, own: own.options.update(g="600"))
            with av.open(str(path)) as container:
                places = [packet.pos for packet in container.demux() if packet.size]
            data = path.read_bytes()
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                for first, last in pairwise([*places[100::10], len(data)]):
                    self.wfile.write(data[first:last])
                    done.wait(0.03)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{http.server_port}"
        done.set()
        http.shutdown()


@pytest.mark.parametrize("password", ["p@ss#1", "p%40ss%231"])
def test_a_password_works_as_typed_or_encoded(server, password):
    with open_source(f"http://admin:{password}@{server}/live") as source:
        assert source.name == f"http://{server}/live"
        assert not source.live  # It states its length.
        assert len(list(source)) == 200


def test_opening_a_url_prints_nothing(server):
    script = f"from edge_mot.video import open_source; open_source('http://{server}/mjpeg').close()"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""


def test_an_mjpeg_camera_is_timed_by_the_clock(server):
    with open_source(f"http://{server}/mjpeg") as source:
        assert source.live
        frames = iter(source)
        for _ in range(8):
            next(frames)
        start, first = time.monotonic(), next(frames).time
        time.sleep(0.5)
        assert 0.5 <= next(frames).time - first <= time.monotonic() - start


def test_a_refusal_does_not_show_the_password(server, capfd):
    url = f"http://admin:wr@ng#pw@{server}/live?token=t0ken"
    with pytest.raises(EdgeMotError, match="401") as caught:
        open_source(url)
    shown = "".join(traceback.format_exception(caught.value)) + "".join(capfd.readouterr())
    assert not any(secret in shown for secret in ("wr@", "ng#pw", "ng%23pw", "t0ken"))


def test_a_late_keyframe_is_waited_for_and_the_user_is_told(server, monkeypatch):
    """The clock runs fifty times as fast, so that the keyframe comes after about a minute."""
    monkeypatch.setattr(stream, "monotonic", lambda: 50 * time.monotonic())
    monkeypatch.setattr(stream, "KEYFRAME_SECONDS", 3000)
    told = []
    with open_source(f"http://{server}/late", report=told.append) as source:
        assert source.live and next(iter(source)).has_pixels
    assert len(told) == 1 and "waiting for a keyframe" in told[0]
    monkeypatch.setattr(stream, "KEYFRAME_SECONDS", 5)
    with pytest.raises(EdgeMotError, match="no keyframe for 5 s"):
        open_source(f"http://{server}/late")


def test_a_stalled_stream_ends_with_an_error(server, monkeypatch):
    monkeypatch.setattr(stream, "TIMEOUT_SECONDS", 0.5)
    with (
        open_source(f"http://admin:p@ss#1@{server}/stall") as source,
        pytest.raises(EdgeMotError, match=r"stopped after \d+ frames: no data for 0\.5 s"),
    ):
        list(source)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://camera.example/main", "rtsp://camera.example/main"),
        ("rtsp://admin:p@ss#1@camera.example:554/main", "rtsp://camera.example:554/main"),
        ("rtsp://admin:se/cret@camera.example/main", "rtsp://camera.example/main"),
        ("rtsp://admin:se cret@[2001:db8::1]:554/main", "rtsp://[2001:db8::1]:554/main"),
        ("http://camera.example/video?user=admin&pwd=secret", "http://camera.example/video/…"),
        ("rtsp://camera.example/user=admin_password=secret_channel=1", "rtsp://camera.example/…"),
        ("rtsp://admin:12/34@camera.example/main", "rtsp://…"),
        ("rtsp://admin:se@cr/et@camera.example/main", "rtsp://…"),
        ("rtsp://admin:secret", "rtsp://…"),
    ],
)
def test_public_names(url, name):
    assert public_name(url) == name
    assert hide_passwords(f"cannot use ({url}): no") == f"cannot use ({name}): no"


@pytest.mark.parametrize("typo", ["admin:secret@camera.example/a", "rtsp:/admin:secret@camera.example/a"])
def test_a_mistyped_url_keeps_its_password_too(typo):
    with pytest.raises(EdgeMotError, match=r"^cannot read …@camera\.example/a: No such file"):
        open_source(typo)


def test_an_at_sign_in_the_path_is_not_a_login():
    assert escape_password("http://camera.example:80/a@2x.mp4") == "http://camera.example:80/a@2x.mp4"
