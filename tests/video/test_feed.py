from itertools import pairwise

import numpy as np
import pytest

from edge_mot import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.video import Source, feed
from edge_mot.video.health import PictureHealth
from edge_mot.video.source import BlankSource
from tests.footage import SIZE, picture


def test_retries_back_off_for_ever_and_are_reported_once(monkeypatch):
    def refuse(location, **options):
        raise EdgeMotError("refused")

    said, pauses = [], []
    monkeypatch.setattr(feed, "open_source", refuse)
    camera = feed.Feed("rtsp://127.0.0.1/a", report=said.append)
    monkeypatch.setattr(
        camera._stopping, "wait", lambda s: (pauses.append(s), len(pauses) == 1000 and camera.stop())
    )
    camera.start()
    camera.join(60)
    assert camera.has_ended and camera.newest is None
    assert pauses == [0.25, 0.5, 1, 2, 4] + [5] * 995
    assert said == ["refused; trying again"]


def test_a_backlog_is_skipped_and_a_jump_of_the_cameras_clock_is_not_believed():
    clock, frames = [0.0], []

    class Jumpy(Source):
        live = True

        def _frames(self):
            for index in range(30):
                clock[0] += 0.1 * (index >= 10)
                frames.append(Frame(index, index / 10 + 3600 * (index >= 20), SIZE))
                yield frames[-1]

    camera = feed.Feed(Jumpy("jumpy", SIZE, 10), now=lambda: clock[0])
    camera.start()
    camera.join(60)
    assert [frame.index for frame in frames[10:]] == list(range(20))
    assert [b.time - a.time for a, b in pairwise(frames[10:])] == pytest.approx([0.1] * 19)


def test_a_decoders_own_exception_means_another_try(monkeypatch):
    def fail(location, **options):
        raise IndexError(f"in {location}")

    said = []
    monkeypatch.setattr(feed, "open_source", fail)
    camera = feed.Feed(
        "rtsp://admin:secret@127.0.0.1/a", report=lambda line: (said.append(line), camera.stop())
    )
    camera.start()
    camera.join(60)
    assert camera.has_ended and camera.newest is None
    assert said == ["IndexError: in rtsp://127.0.0.1/a; trying again"]


def flags(images):
    health = PictureHealth()
    for second, image in enumerate(images):
        health.watch(Frame.from_image(image, second, second))
    return health.ailment == "frozen", health.ailment == "black"


def test_frozen_and_black_pictures():
    still, dark = picture(0), np.zeros_like(picture(0))
    dark[:4, :40] = 255  # The camera's name.
    noisy = [still + np.random.default_rng(seed).integers(0, 2, still.shape, np.uint8) for seed in range(40)]
    assert flags([still] * 40) == (True, False)
    assert flags([dark] * 40) == (False, True)
    assert flags(noisy) == flags([still] * 10) == flags([dark] * 2) == (False, False)
    assert flags([dark] * 40 + [still] * 3) == (False, False)


def test_a_camera_that_answers_once_with_a_placeholder_is_still_a_camera(monkeypatch):
    class Camera(BlankSource):
        live = True

    sources = [Camera("gate", SIZE, 100, 0), BlankSource("gate", SIZE, 100, 1)]

    def reopen(location, **options):
        if not sources:
            camera.stop()
            raise EdgeMotError("refused")
        return sources.pop(0)

    monkeypatch.setattr(feed, "open_source", reopen)
    monkeypatch.setattr(feed, "FIRST_RETRY_SECONDS", 0.001)
    camera = feed.Feed("http://127.0.0.1/a")
    camera.start()
    camera.join(60)
    assert camera.error == "refused"
