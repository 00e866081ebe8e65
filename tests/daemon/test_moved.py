"""A camera that is moved, through restarts, until its view is accepted."""

import json
import os
import signal

import cv2
import numpy as np

from edge_mot.config import CameraConfig
from edge_mot.daemon.references import References
from edge_mot.workers.references import WatchedView, shapes_digest
from edge_mot.workers.report import Reference
from tests.cues.scenery import texture
from tests.daemon.running import LINE, Served, camera, patching_workers
from tests.rtsp import wait_for

HASTY = """
    from edge_mot.video.health import PictureHealth
    def watch(self, frame):
        frame.time, time = frame.index * 1.0, frame.time
        if sample := self._sampler.take(frame):
            self.judge(frame.time, sample)
        frame.time = time
    PictureHealth.watch = watch
"""
"""Each frame is taken for a second."""


def write_view(path, shift):
    """A folder of pictures would end, so this is a long video of a few frames over and over."""
    ground, random = np.roll(texture(0), shift, axis=1), np.random.default_rng(shift)
    images = [(ground + random.normal(0, 3, ground.shape)).clip(0, 255).astype(np.uint8) for _ in range(2)]
    jpegs = [cv2.imencode(".jpg", cv2.resize(image + 4 * n, (320, 180)))[1] for n, image in enumerate(images)]
    path.write_bytes(b"".join(jpegs) * 400)
    return path


def reason_is(daemon, reason, frames=0):
    def holds(health):
        return health["cameras"]["gate"]["reason"] == reason and health["cameras"]["gate"]["frames"] > frames

    return daemon.until("/healthz", holds, 30)


def moved_daemon(folder):
    """It has seen one view, and been started again on another."""
    tables, environment = (
        camera("gate", folder / "a.mjpeg", "fps = 20\n" + LINE),
        patching_workers(folder, HASTY),
    )
    write_view(folder / "a.mjpeg", 0)
    with Served(folder, tables, environment=environment) as daemon:
        reason_is(daemon, None, 10)
        daemon.stop()
    write_view(folder / "a.mjpeg", 32)
    return Served(folder, tables, environment=environment)


def test_a_move_is_noticed_across_restarts_until_the_shapes_are_saved(tmp_path):
    with moved_daemon(tmp_path) as daemon:
        health = reason_is(daemon, "moved")
        assert health["problems"] == ["camera gate: the camera has been moved"]
        os.kill(health["workers"][0]["pid"], signal.SIGKILL)
        daemon.until("/healthz", lambda health: health["workers"][0]["restarts"])
        reason_is(daemon, "moved")

        assert daemon.post("/api/accept", json={"camera": "yard"}).status_code == 404
        assert {daemon.post("/api/accept", json=body).status_code for body in ([], {}, {"camera": []})} == {
            400
        }
        (gate,) = daemon.get("/api/site").json()["cameras"]
        change = {"camera": "gate", "revision": gate["revision"], "tables": gate["tables"]}
        assert daemon.post("/api/save", json=change).ok
        reason_is(daemon, None)


def test_a_reference_belongs_to_its_shapes_and_a_damaged_one_is_made_again(tmp_path, caplog):
    def gate(name, left):
        return CameraConfig(name="../gate", line=[{"name": name, "points": [[left, 0], [0.5, 1]]}])

    text = json.dumps(
        json.loads(WatchedView(gate("a", 0.5), None, print).health.reference()) | {"has_moved": 1}
    )
    References(tmp_path).keep(Reference(0, "../gate", shapes_digest(gate("a", 0.5)), text))
    kept, sent = wait_for(lambda: References(tmp_path).get("../gate")), []
    assert WatchedView(gate("a", 0.4), kept, sent.append).health.ailment is None

    view = WatchedView(gate("a", 0.5), kept, sent.append)
    for config, ailment in (gate("renamed", 0.5), "moved"), (gate("a", 0.4), None):
        view.configure(config)
        view.tend()
        assert view.health.ailment == ailment
    assert [reference.text for reference in sent] == [""]

    for damaged in (text[:50], "[]", "\0\0", text.replace('"layouts": ""', '"layouts": "AAAA"')):
        caplog.clear()
        assert WatchedView(gate("a", 0.5), kept._replace(text=damaged), print).health.ailment is None
        assert "is made again" in caplog.text
