"""Frames that arrive several at a time."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice

import cv2
import numpy as np
import pytest

from edge_mot import EdgeMotError, track
from edge_mot.core.frame import Frame
from edge_mot.video.bursts import evenly


def given_out(arrivals, stamps=None, period=1 / 30):
    """Each frame with the moment at which it is given out. Each thread has a simulated clock of its own."""
    clocks, ready = threading.local(), threading.Event()

    def now():
        return getattr(clocks, "time", 0.0)

    def frames():
        for index, clocks.time in enumerate(arrivals):
            yield Frame(index, (stamps or arrivals)[index], (64, 48))
        ready.set()

    def wait(seconds):
        ready.wait(10)
        clocks.time = now() + max(seconds, 0)

    return [(frame, now()) for frame in evenly(frames(), period, wait, now)]


@pytest.mark.parametrize("size", [2, 3, 5])
@pytest.mark.parametrize("fps", [5, 25])
def test_frames_that_were_timed_by_their_arrival_get_their_times_back(size, fps):
    given = given_out([index // size * size / fps + index % size * 0.002 for index in range(30)])
    frames, moments = zip(*given[-20:], strict=True)
    assert [frame.index for frame in frames] == list(range(10, 30))
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / fps)
    assert np.diff(moments).min() > 0.5 / fps


def test_a_cameras_own_times_are_kept():
    stamps = [index / 10 + 0.02 * (index % 2) for index in range(30)]
    given = given_out([index // 3 * 0.3 + index % 3 * 0.002 for index in range(30)], stamps, 0.1)
    assert [frame.time for frame, _ in given] == stamps


def test_a_steady_camera_is_not_held_up_even_after_a_stall():
    arrivals = [index / 30 + 5 * (index >= 20) for index in range(60)]
    assert [(frame.time, moment) for frame, moment in given_out(arrivals)] == [(at, at) for at in arrivals]


def test_a_fault_comes_after_the_frames_before_it():
    def frames():
        yield from (Frame(index, index / 10, (64, 48)) for index in range(5))
        raise EdgeMotError("cut off")

    given = evenly(frames(), 0.1, lambda _: None, lambda: 0.0)
    assert len(list(islice(given, 5))) == 5
    with pytest.raises(EdgeMotError, match="cut off"):
        next(given)


def test_cars_in_mjpeg_that_comes_three_frames_at_a_time_are_counted_at_their_speeds(tmp_path):
    ground = np.random.default_rng(0).integers(20, 90, (180, 320, 3), np.uint8)

    def part(index):
        image, left = ground.copy(), index * 24 - 40  # 240 pixels a second, which is 86 km/h.
        image[90:120, max(left, 0) : left + 40] = 255
        jpeg = cv2.imencode(".jpg", image)[1].tobytes()
        return b"--a\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)

    parts = [part(index) for index in range(16)]

    def find(image):
        columns = np.flatnonzero(image[105, :, 0] > 200)
        return [[columns[0], 90, columns[-1] + 1, 120, 0.9]] if len(columns) > 2 else []

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=a\r\n\r\n"
            )
            began = time.monotonic()
            with suppress(OSError):
                for first in count(0, 3):
                    burst = b"".join(parts[index % 16] for index in range(first, first + 3))
                    time.sleep(max(began + first / 10 - time.monotonic(), 0))
                    self.wfile.write(burst)

    (config := tmp_path / "site.toml").write_text(
        '[[camera]]\nname = "road"\nline = [{name = "a", points = [[0.5, 0], [0.5, 1]]}]\n[camera.ground]\n'
        "points = [[0, 0], [1, 0], [1, 1], [0, 1]]\nmetres = [[0, 0], [32, 0], [32, 18], [0, 18]]\n"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        results = track(f"http://127.0.0.1:{server.server_port}", find, config=config, report=lambda _: None)
        events = [event for result in islice(results, 16 * 4) for event in result.events][-3:]
        results.close()
        server.shutdown()
    assert np.diff([event.time for event in events]) == pytest.approx([1.6, 1.6], abs=0.3)
    assert [event.speed_kmh for event in events] == pytest.approx([86] * 3, rel=0.25)
