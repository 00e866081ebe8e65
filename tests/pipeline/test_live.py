"""The live loop on real threads and the real clock. No test here depends on how fast the machine is."""

import gc
import os
import sys
import threading
import time
import weakref
from itertools import pairwise

import cv2
import psutil
import pytest

from edge_mot import EdgeMotError, Tracker, track
from edge_mot.config import CameraConfig, DetectorConfig, Site
from edge_mot.pipeline.schedules.live import LiveLoop
from edge_mot.video import feed, health, stream
from tests.footage import SIZE, picture, write_resizing_video, write_video
from tests.pipeline.doubles import SquareDetector
from tests.rtsp import RtspServer, camera_clip, wait_for


@pytest.fixture
def detector():
    detector = SquareDetector()
    yield detector
    detector.awake.set()


@pytest.fixture
def said():
    return []


@pytest.fixture
def loop(detector, said):
    with LiveLoop(DetectorConfig(), detector, cameras=3, report=said.append) as loop:
        loop.wait_ready()
        yield loop


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("live") / "a.mp4", 25)


def add(loop, name, source, on_result=None, repeat=False, **keys):
    results = []
    loop.add(Site(), CameraConfig(name=name, **keys), source, on_result or results.append, repeat=repeat)
    return results


def wait_for_more(results, count=5):
    wanted = len(results) + count
    wait_for(lambda: len(results) >= wanted)


def test_files_of_any_shape_play_once_at_their_own_pace_on_one_engine_thread(loop, detector, video, tmp_path):
    start = time.monotonic()
    first, second = add(loop, "a", video), add(loop, "b", write_resizing_video(tmp_path / "b.ts", 10))
    assert loop.wait(60)
    assert time.monotonic() - start >= 24 / 25
    a, b = loop.status().values()
    assert (a.frames + a.dropped, b.frames + b.dropped) == (25, 20)
    assert (a.frames, a.missed, a.budget) == (len(first), sum(r.missed for r in first), 1 / 25)
    assert (a.size, b.size, a.decoder, a.error) == (SIZE, (320, 192), "FFmpeg h264", None)
    assert [result.time for result in first] == pytest.approx([result.index / 25 for result in first])
    assert {result.camera for result in second} == {"b"}
    assert len(detector.threads) == 1


def test_results_say_when_the_picture_is_frozen(loop, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "_FROZEN_SECONDS", 1.0)
    cv2.imwrite(str(tmp_path / "1.png"), picture(0))
    results = add(loop, "a", tmp_path, fps=10, repeat=True)
    wait_for(lambda: results and results[-1].frozen)
    assert not results[0].frozen


def test_results_keep_coming_through_a_real_hang_of_five_seconds(loop, detector, video):
    results = add(loop, "a", video, repeat=True)
    wait_for(lambda: results and len(results[-1].tracks))
    detector.awake.clear()
    wait_for(lambda: loop.busy_seconds > 5 and results[-1].detection_age > 5)
    assert len({int(result.detection_age or 0) for result in results}) >= 4
    detector.awake.set()
    wait_for(lambda: results[-1].detection_age < 1 and len(results[-1].tracks))


def test_a_slow_callback_drops_frames_and_each_is_counted(loop, video):
    results = []
    add(loop, "a", video, lambda result: (results.append(result), time.sleep(0.2)))
    assert loop.wait(60)
    status = loop.status()["a"]
    assert status.dropped == sum(result.dropped for result in results) == 25 - len(results) > 0


def test_a_slow_caller_gets_new_results_and_is_told_what_it_lost(video, detector):
    results = []
    for result in track(video, detector, live=True):
        results.append(result)
        time.sleep(0.2)
    assert results[-1].index == 24
    assert sum(result.dropped for result in results) == 25 - len(results) > 0


def test_an_engine_failure_surfaces(loop, detector, video):
    detector.failure = EdgeMotError("the GPU has gone")
    add(loop, "a", video, repeat=True)
    with pytest.raises(EdgeMotError, match="the GPU has gone"):
        loop.wait(60)


def test_a_model_that_cannot_load_surfaces(tmp_path):
    with (
        LiveLoop(DetectorConfig(model=str(tmp_path / "absent.onnx"))) as loop,
        pytest.raises(EdgeMotError, match="absent"),
    ):
        loop.wait_ready(60)


def test_a_callback_that_fails_surfaces(loop, video):
    add(loop, "a", video, lambda result: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        loop.wait(60)


def test_a_camera_is_replaced_beside_another(loop, video):
    kept, old = add(loop, "kept", video, repeat=True), add(loop, "gate", video, repeat=True)
    with pytest.raises(EdgeMotError, match="already"):
        add(loop, "gate", video)
    wait_for_more(old)
    loop.remove("gate")
    count = len(old)
    wait_for_more(add(loop, "gate", video, repeat=True))
    wait_for_more(kept)
    assert len(old) == count
    assert all(one.time < other.time for one, other in pairwise(kept))


def test_a_removed_cameras_tracker_is_freed_at_once(loop, video, monkeypatch):
    trackers = weakref.WeakSet()

    def make(*arguments, **keys):
        trackers.add(tracker := Tracker(*arguments, **keys))
        return tracker

    monkeypatch.setattr("edge_mot.pipeline.assembly.Tracker", make)
    gc.disable()
    try:
        wait_for_more(add(loop, "a", video, repeat=True))
        assert len(trackers) == 1
        loop.remove("a")
        wait_for(lambda: not trackers, 20)
    finally:
        gc.enable()


def test_closing_waits_neither_for_a_hung_detector_nor_for_a_stalled_camera(
    loop, detector, video, tmp_path, monkeypatch
):
    monkeypatch.setattr(stream, "TIMEOUT_SECONDS", 600)
    with RtspServer(tmp_path) as server:
        results = add(loop, "a", server.publish("a", camera_clip(tmp_path / "a.mp4", video, SIZE)))
        wait_for_more(results)
        detector.awake.clear()
        wait_for_more(results)
        server.stall("a")
        wait_for(lambda: loop.status()["a"].idle_seconds > 0.3)
        # The waits that it asks for are added up, since the clock would also measure the machine.
        now, join = [1000.0], threading.Thread.join

        def waiting_in_vain(thread, timeout=None):
            join(thread, 0.5)
            now[0] += max(0, timeout) * thread.is_alive()

        with monkeypatch.context() as patch:
            patch.setattr(loop._clock, "now", lambda: now[0])
            patch.setattr(threading.Thread, "join", waiting_in_vain)
            loop.close()
        assert loop._engine.is_alive()
        assert now[0] - 1000 == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_camera_that_is_down_stalls_and_hangs_up(loop, said, video, tmp_path, monkeypatch, capfd, codec):
    monkeypatch.setattr(stream, "TIMEOUT_SECONDS", 3)
    monkeypatch.setattr(feed, "LONGEST_RETRY_SECONDS", 0.25)
    clip = camera_clip(tmp_path / "a.mp4", video, SIZE, codec={"h264": "libx264", "hevc": "libx265"}[codec])
    with RtspServer(tmp_path, "p@ss#1") as server:
        healthy, results = add(loop, "healthy", video, repeat=True), add(loop, "gate", server.url("gate"))

        def status():
            return loop.status()["gate"]

        assert "404" in wait_for(lambda: status().error)
        assert (status().connected, status().size, results) == (False, None, [])
        server.publish("gate", clip)
        wait_for(lambda: results and len(results[-1].tracks))
        assert (status().decoder, status().fps) == (f"FFmpeg {codec}", 15)

        (server.stall if codec == "h264" else server.unpublish)("gate")
        wait_for(lambda: not status().connected and status().idle_seconds > 1)
        count, shown = len(results), repr(status())
        wait_for_more(healthy)
        assert len(results) == count
        server.resume("gate") if codec == "h264" else server.publish("gate", clip)
        wait_for_more(results)

    assert status().reconnects >= 1
    assert results[count].time - results[count - 1].time >= 1
    assert all(one.time < other.time and one.index < other.index for one, other in pairwise(results))
    assert "gate: connected" in said and sum("404" in line for line in said) <= 2
    shown += "".join([*said, *capfd.readouterr()])
    assert "ss#1" not in shown and "ss%231" not in shown


def test_retrying_and_removing_leak_no_thread_or_descriptor(loop, video, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "FIRST_RETRY_SECONDS", 0.001)
    monkeypatch.setattr(feed, "LONGEST_RETRY_SECONDS", 0.001)
    opened, open_source, process = [], feed.open_source, psutil.Process()
    monkeypatch.setattr(feed, "open_source", lambda *a, **k: (opened.append(1), open_source(*a, **k))[1])
    with RtspServer(tmp_path) as server:
        url = server.publish("a", camera_clip(tmp_path / "a.mp4", video, SIZE))
        threads, descriptors = threading.active_count(), process.num_fds()
        add(loop, "refused", server.url("absent"))
        wait_for_more(add(loop, "a", url))
        wait_for_more(opened, 50)
        loop.remove("refused", "a")
        wait_for(lambda: threading.active_count() <= threads and process.num_fds() <= descriptors)


@pytest.mark.skipif(sys.platform != "linux", reason="threads have their own priority only on Linux")
def test_the_engines_thread_gives_way_and_those_that_opencv_starts_for_flow_do_not(detector):
    def behind():
        own = os.getpriority(os.PRIO_PROCESS, 0)
        return {t.id for t in psutil.Process().threads() if os.getpriority(os.PRIO_PROCESS, t.id) > own}

    usual = cv2.getNumThreads()
    try:
        cv2.setNumThreads(1)  # Ends its pool, which the next parallel call starts again.
        cv2.setNumThreads(2)
        before = behind()
        with LiveLoop(DetectorConfig(), detector) as loop:
            loop.wait_ready()
            assert behind() - before == {loop._engine.native_id}
    finally:
        cv2.setNumThreads(usual)


def test_latency_runs_up_to_the_events(loop, video, monkeypatch):
    monkeypatch.setattr("edge_mot.analytics.Counter.analyse", lambda *_: time.sleep(0.05))
    results = add(loop, "a", video)
    assert loop.wait(60)
    assert all(result.latency >= result.costs["events"] >= 0.05 and result.missed for result in results)
    assert loop.status()["a"].missed == len(results) > 0
