"""Counts are right, or marked as unknown: health, tracked time, reloads and files."""

import json
import os
import signal
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from unittest.mock import patch

import cv2
import numpy as np
import psutil
import pytest

from edge_mot.config import CameraConfig
from edge_mot.core.frame import Frame
from edge_mot.daemon import serving
from edge_mot.daemon.health import health_of
from edge_mot.daemon.trust import Problem, TrackedTime, camera_problem, worker_problem
from edge_mot.pipeline.schedules.freshness import Freshness
from edge_mot.pipeline.schedules.status import CameraStatus
from edge_mot.video import open_source
from edge_mot.video.health import PictureHealth
from tests.daemon.running import (
    LINE,
    ZONE,
    Mosquitto,
    Served,
    Subscriber,
    camera,
    patching_workers,
    write_parade,
)
from tests.rtsp import RtspServer, free_port, wait_for


@contextmanager
def in_process(folder, tables, in_workers="pass"):
    """A daemon whose site a test can patch. Its workers first run the code `in_workers`."""
    (path := folder / "c.toml").write_text(
        f'device = "pole7"\nstate_dir = "state"\ndetector.model = "motion"\n'
        f"http.listen = {free_port()}\n{tables}"
    )
    daemon = serving.Daemon(path, None, signals := SimpleNamespace(stop=False, reload=False))
    thread = threading.Thread(target=daemon.run)
    try:
        with patch.dict(os.environ, patching_workers(folder, in_workers)):
            thread.start()
            yield daemon._service
    finally:
        signals.stop = True
        thread.join()
        daemon._service.recorder.state.close()


def reason(service):
    return health_of(service)["cameras"].get("gate", {"reason": "starting"})["reason"]


def crossed(counts):
    return counts["gate"]["lines"]["door"]["in"]


def test_a_file_is_counted_once_through_reloads_and_restarts(tmp_path):
    video = write_parade(tmp_path / "parade.mp4", laps=5)

    def reload(rest):
        reloads = daemon.log.count("reloaded")
        daemon.configure(camera("gate", video, rest + LINE + ZONE))
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.log.count("reloaded") > reloads)

    def to_the_end():
        daemon.until("/healthz", lambda health: health["cameras"]["gate"]["reason"] == "ended")
        daemon.until("/healthz", lambda health: not health["storage"]["waiting_events"])
        counts = daemon.get("/api/counts").json()
        return crossed(counts), counts["gate"]["zones"]["queue"]["entries"]

    with Served(tmp_path, camera("gate", video, LINE + ZONE)) as daemon:
        daemon.until("/api/counts", crossed)
        frames = daemon.ready()["cameras"]["gate"]["frames"]
        reload(changes := "budget_ms = 60\nignore = [[[0, 0], [0.1, 0], [0, 0.1]]]\n")
        health = daemon.until("/healthz", lambda health: health["cameras"]["gate"]["budget"] == 0.06)
        assert health["cameras"]["gate"]["frames"] > frames  # It has not started again.
        pids = daemon.process.pid, health["workers"][0]["pid"]
        assert sum(psutil.Process(pid).memory_info().rss for pid in pids) < 500e6
        daemon.until("/api/counts", lambda counts: crossed(counts) >= 3)
        daemon.stop(signal.SIGKILL)
        daemon.start()
        assert to_the_end() == (5, 5)
        daemon._head += 'cues = "none"\n'
        reload(changes)
        assert to_the_end() == (5, 5)
        write_parade(video, laps=1)
        reload(changes)
        assert to_the_end() == (6, 6)
        write_parade(video, laps=5)
        reload(changes + "fps = 10\n")
        assert to_the_end() == (6, 6)
        assert daemon.get("/healthz").json()["cameras"]["gate"]["frames"] <= 5  # For a picture to draw on.


def test_a_folder_that_has_grown_is_counted_from_where_it_ended(tmp_path):
    with open_source(write_parade(tmp_path / "parade.mp4", laps=2)) as source:
        images = [frame.bgr() for frame in source]
    (folder := tmp_path / "pictures").mkdir()
    for laps in (1, 2):
        for index, image in enumerate(images[: 45 * laps]):
            cv2.imwrite(str(folder / f"{index}.bmp"), image)
        with in_process(tmp_path, camera("gate", folder, "fps = 15\n" + LINE)) as service:
            wait_for(lambda: reason(service) == "ended")
            time.sleep(0.3)
        assert crossed(service.counts()) == laps


def test_a_camera_that_goes_down_has_no_occupancy_and_everybody_is_told(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as listener, RtspServer(tmp_path) as server:
        url = server.publish("gate", write_parade(tmp_path / "parade.mp4"))
        tables = broker.table + 'prefix = "${TOWN}/mot"\n' + camera("gate", url, ZONE)

        def last(topic):
            with suppress(IndexError):
                return json.loads(listener.payloads(f"paris/mot/north-gate/{topic}")[-1])

        with Served(
            tmp_path, tables, device="${SITE}", environment={"SITE": "north-gate", "TOWN": "paris"}
        ) as daemon:
            daemon.until("/api/counts", lambda counts: counts["gate"]["zones"]["queue"]["exits"])
            wait_for(lambda: "edge_mot_occupancy{" in daemon.get("/metrics").text)
            assert daemon.get("/api/events").json()[0]["device"] == "north-gate"
            server.unpublish("gate")
            health = daemon.until("/healthz", lambda health: health["cameras"]["gate"]["reason"] == "down")
            assert (health["status"], health["device"]) == ("degraded", "north-gate") and health["version"]
            assert daemon.get("/api/counts").json()["gate"]["zones"]["queue"]["occupancy"] is None
            metrics = daemon.get("/metrics").text
            assert (
                'camera_problem{camera="gate",reason="down"} 1' in metrics
                and "edge_mot_occupancy{" not in metrics
            )
            wait_for(
                lambda: last("gate/status")["reason"] == "down" and last("health")["status"] == "degraded"
            )
            wait_for(lambda: last("gate/counts")["zones"]["queue"]["occupancy"] is None)


def test_a_slow_detector_earns_no_tracked_time(tmp_path):
    slow = """
        import time
        from edge_mot.inference.detectors.motion import MotionDetector
        finish = MotionDetector._finish
        MotionDetector._finish = lambda *both: time.sleep(1) or finish(*both)
    """
    with in_process(tmp_path, camera("gate", write_parade(tmp_path / "p.mp4", laps=20)), slow) as service:
        wait_for(lambda: "not keeping up" in str(health_of(service)["problems"]))
        wait_for(lambda: health_of(service)["cameras"]["gate"]["detected"] >= 4)
        assert reason(service) == "slow"
        service.recorder.flush()
        assert service.recorder.state._rows("SELECT sum(seconds) < 0.3 FROM intervals") == [(1,)]


def test_a_failing_analyser_and_output_stop_no_other(tmp_path, monkeypatch):
    broken = """
        from edge_mot.analytics import Analyser, Counter
        from edge_mot.pipeline import analysis
        class Broken(Analyser):
            def analyse(self, observation, findings):
                raise KeyError("lane")
        analysis.ANALYSERS = Broken, Counter
    """
    monkeypatch.setattr("edge_mot.daemon.metrics.Metrics.take", lambda *_: 1 / 0)
    monkeypatch.setattr("edge_mot.outputs.mqtt.Publisher._send_retained", lambda _: 1 / 0)
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as listener:
        tables = broker.table + camera("gate", write_parade(tmp_path / "p.mp4", laps=20))
        with in_process(tmp_path, tables, broken) as service:
            wait_for(lambda: listener.events() and reason(service) == "fault")
            assert [problem.split(":")[0] for problem in sorted(health_of(service)["problems"])] == [
                "camera gate",
                "metrics",
                "mqtt sender",
            ]


def test_a_sender_that_makes_no_progress_shows(tmp_path, monkeypatch):
    monkeypatch.setattr("edge_mot.outputs.mqtt._STALLED_SECONDS", 1.0)
    monkeypatch.setattr("edge_mot.outputs.link.Link._on_publish", lambda *_: None)
    with Mosquitto(tmp_path) as broker:
        tables = broker.table + camera("gate", write_parade(tmp_path / "p.mp4", laps=20))
        with in_process(tmp_path, tables) as service:
            wait_for(lambda: "mqtt: no event has got through" in str(health_of(service)["problems"]))


@pytest.mark.parametrize(
    ("lags", "dropped", "is_stale"),
    [
        ([0.6] * 300, 0, False),
        ([0.7] + [0.1] * 99, 0, False),
        ([0.7] * 5 + [0.1] * 95, 0, True),
        ([0.7] * 5 + [0.1] * 400, 0, False),
        ([0.1] * 9, 30, True),
    ],
)
def test_detections_are_stale_by_the_benchs_rule(lags, dropped, is_stale):
    freshness = Freshness()
    for lag in lags:
        freshness.note(SimpleNamespace(detection_lag=lag, dropped=dropped), 1 / 30, 0.6)
    assert freshness.is_stale == is_stale


def test_the_time_before_a_problem_was_noticed_is_taken_back():
    status = CameraStatus(
        "gate",
        "0",
        connected=True,
        fps=15,
        idle_seconds=0.0,
        detection_age=0.1,
        frozen=True,
        ailing_seconds=30,
    )
    frozen, account = camera_problem(status, CameraConfig(name="gate"), {}), TrackedTime()
    assert sum(account.earned(problem, 1.0) for problem in [None] * 100 + [frozen] * 50) == 71
    assert sum(account.earned(problem, 1.0) for problem in [None] * 10 + [frozen] * 50) == 0


def test_the_seconds_whose_events_a_hung_worker_held_are_taken_back_once():
    stalled = [Problem("stalled", "", seconds) for seconds in range(1, 16)]
    killed, account = [worker_problem("it hung", seconds) for seconds in range(16, 20)], TrackedTime()
    assert sum(account.earned(problem, 1.0) for problem in [None] * 100 + stalled + killed) == 98


@pytest.mark.parametrize("name", ["mot15/PETS09-S2L1", "mot17/MOT17-04", "mot17/MOT17-11"])
@pytest.mark.parametrize(
    ("harm", "ailment"),
    [
        (lambda image: image, None),
        (lambda image: image * 0.2 + 15, None),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 1.5), None),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 6), "blurred"),
        (lambda image: image * 0.01 + 90, "covered"),
    ],
    ids=["plain", "dusk", "soft", "out of focus", "covered"],
)
def test_a_picture_that_shows_nothing_is_named(shared, name, harm, ailment):
    with open_source(shared / "data" / name) as source:
        image = harm(next(iter(source)).bgr((640, 360)))
    health, random = PictureHealth(), np.random.default_rng(0)
    for second in range(8):
        noisy = (image + random.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)
        cv2.putText(noisy, f"GATE 12:00:0{second}", (10, 25), 0, 0.8, (255, 255, 255), 2)
        health.watch(Frame.from_image(noisy, second, second))
    assert health.ailment == ailment


def test_a_plain_floor_is_no_cover_once_somebody_has_been_seen_on_it():
    health, random, ailments = PictureHealth(), np.random.default_rng(0), []
    for second in range(60):
        image = (90 + second * (second < 40) + random.normal(0, 3, (360, 640, 3))).astype(np.uint8)
        if 10 <= second < 12:
            image[120:240, 280:380] = 20
        health.watch(Frame.from_image(image, second, second))
        ailments.append(health.ailment)
    assert ailments[9] == ailments[59] == "covered" and not any(ailments[12:40])
