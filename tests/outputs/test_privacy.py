import base64
import json
import re
from itertools import islice
from threading import Event

import cv2
import numpy as np
import pytest

from edge_mot import Pipeline
from edge_mot.analytics.totals import Totals
from edge_mot.cli.main import main
from edge_mot.config import Site
from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame
from edge_mot.outputs.file import OutputFile
from edge_mot.outputs.privacy import PrivacyFilter
from edge_mot.outputs.video import LiveVideoWriter
from edge_mot.video import open_source
from edge_mot.workers.snapshots import Snapshots
from tests.daemon.running import LINE, Served, camera, write_parade
from tests.footage import write_pictures

MASKS = "masks = [[[0.1, 0.2], [0.4, 0.2], [0.4, 0.8], [0.1, 0.8]]]\n"
GRAIN = np.random.default_rng(0).integers(0, 255, (360, 640, 1), np.uint8).repeat(3, axis=2)


def is_masked(image):
    height, width = image.shape[:2]
    return image[int(0.25 * height) : int(0.75 * height), int(0.13 * width) : int(0.37 * width)].max() < 12


def detail(image, x1, y1, x2, y2):
    return np.abs(np.diff(image[y1:y2, x1:x2].astype(int), 2, axis=1)).mean()


def decoded(text):
    return cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_COLOR)


def test_all_that_may_be_an_object_is_blurred():
    keys = {"crop": [0, 0, 0.9, 1], "ignore": [[[0.3, 0], [0.5, 0], [0.5, 1], [0.3, 1]]], "classes": ["car"]}
    site = Site(pictures="blurred", camera=[{"name": "gate", **keys}])
    weak, ignored, other_class, uncropped, newcomer = ((x, 50, x + 50, 150) for x in (20, 230, 350, 585, 460))
    privacy_filter, ground = PrivacyFilter(site, site.camera[0]), GRAIN.copy()
    with Pipeline(class_names=["car", "person"], **keys) as pipeline:
        for rows in ([(*weak, 0.11, 0), (*ignored, 0.9, 0), (*other_class, 0.9, 1)], [], None):
            if rows is None:
                ground[50:150, 460:510] //= 2
            result = pipeline.push("gate", ground, detections=rows)
            if rows:
                assert (
                    detail(privacy_filter.picture(result.frame, (640, 360)), 0, 250, 500, 350) < 3
                )  # Before any.
            privacy_filter.note(result.detected_frame, result.detections)
    image = privacy_filter.picture(result.frame, (640, 360))
    assert max(detail(image, *box) for box in (weak, ignored, other_class, uncropped, newcomer)) < 3
    assert (image[250:350, :500] == GRAIN[250:350, :500]).all()


def test_the_blur_is_held_whether_or_not_anybody_is_watching(shared):
    """The detector misses the walker who stands behind PETS09's sign, just after frame 547."""
    pets, site = shared / "data/mot15/PETS09-S2L1", Site(pictures="blurred", camera=[{"name": "a"}])
    rows = np.loadtxt(pets / "det/nano.txt", delimiter=",")
    rows[:, 4:6] += rows[:, 2:4]
    watched, unwatched = Snapshots(site, site.camera[0]), Snapshots(site, site.camera[0])
    with open_source(pets) as source, Pipeline() as pipeline:
        for frame in islice(source, 530, 550):
            found = rows[rows[:, 0] == frame.index + 1, 2:7]
            result = pipeline.push("a", frame.bgr(), detections=found, time=frame.time)
            for snapshots in (watched, unwatched):
                snapshots.configure(site, site.camera[0])  # As a reload does.
                snapshots.note(result)
            seen = watched.take()
    assert unwatched.take() == seen


@pytest.mark.parametrize("seen_on", [1, 2, 3, 4])
def test_a_place_is_held_for_two_seconds_after_a_single_detection(seen_on):
    site, box = Site(pictures="blurred", camera=[{"name": "a"}]), (100, 100, 150, 200)
    snapshots, details = Snapshots(site, site.camera[0]), []
    with Pipeline(fps=25) as pipeline:
        for index in range(60):
            snapshots.note(pipeline.push("a", GRAIN, detections=[(*box, 0.2)] * (index == seen_on)))
            if index in (48, 59):
                snapshots.configure(site, site.camera[0])
                details.append(detail(decoded(json.loads(snapshots.take())["jpeg"]), *box))
    assert details[0] < 6 < 50 < details[1]


def test_a_live_video_blurs_what_was_detected_on_the_frames_that_it_left_out(tmp_path):
    site, box = Site(pictures="blurred", camera=[{"name": "a"}]), (100, 100, 150, 200)
    writer, busy = LiveVideoWriter(file := OutputFile(tmp_path / "a.mp4"), (640, 360), 25, site), Event()
    writer._thread.submit(busy.wait)
    with Pipeline(fps=25) as pipeline:
        for index in range(10):
            if index == 9:
                busy.set()
                writer._thread.submit(int).result()
            writer.write(pipeline.push("a", GRAIN, detections=[(*box, 0.2)] * (index == 6)), Totals())
    writer.close()
    file.close()
    with open_source(tmp_path / "a.mp4") as source:
        assert [detail(frame.bgr(), *box) < 20 for frame in source] == [False] * 4 + [True]


def test_people_are_blurred_though_only_cars_are_counted(shared, tmp_path):
    pets = shared / "data/mot15/PETS09-S2L1"
    with open_source(pets) as source:
        images = [frame.bgr() for frame in islice(source, 3)]
    video, model = write_pictures(tmp_path / "in.mp4", images, 7), shared / "models/yolox_nano.onnx"
    options = "--model", model, "--size", "768x576", "--classes", "car", "--blur", "-o", tmp_path / "out.mp4"
    assert main(["track", *map(str, (video, *options))]) == 0
    with open_source(tmp_path / "out.mp4") as source:
        first = next(iter(source)).bgr()
    for x, y, width, height in np.loadtxt(pets / "gt/gt.txt", delimiter=",", max_rows=3)[:, 2:6].astype(int):
        box = x, y, x + width, y + height
        assert detail(first, *box) < 0.3 * detail(images[0], *box)


def test_masks_are_black_in_videos_clips_and_reports_and_pictures_can_be_off(tmp_path, capsys):
    video, config = write_parade(tmp_path / "p.mp4"), tmp_path / "site.toml"
    config.write_text(text := 'detector.model = "motion"\n' + camera("gate", video, MASKS + LINE))
    track = ["track", str(video), "--config", str(config), "-o", str(tmp_path / "out.mp4")]
    survey = ["survey", str(config), str(video), "-o", str(tmp_path / "s")]

    def report():
        return [
            decoded(jpeg) for jpeg in re.findall('base64,([^"]+)', (tmp_path / "s/report.html").read_text())
        ]

    assert main(track) == main([*survey, "--clip", "0/3"]) == 0
    for path in (tmp_path / "out.mp4", *(tmp_path / "s").glob("clip*")):
        with open_source(path) as source:
            assert [is_masked(frame.bgr()) for frame in source] == [True] * 45
    assert [is_masked(image) for image in report()] == [True, True]
    config.write_text('pictures = "off"\n' + text)
    assert main(track) == main([*survey, "--clip", "0/3"]) == 1 and "no video" in capsys.readouterr().err
    assert main(survey) == 0 and [detail(image, 600, 0, 900, 100) for image in report()] == [0, 0]


@pytest.mark.parametrize("pictures", ["plain", "blurred", "off"])
def test_the_pages_picture(tmp_path, pictures):
    tables = camera("gate", write_parade(tmp_path / "p.mp4", laps=20), MASKS)
    with Served(tmp_path, tables, top=f'pictures = "{pictures}"') as daemon:
        daemon.until("/healthz", lambda health: health["cameras"]["gate"]["frames"])
        frame = daemon.until(
            "/api/frame?camera=gate", lambda f: any(150 < t["box"][0] < 250 for t in f["tracks"])
        )
    assert ("jpeg" in frame) == (pictures != "off")
    if "jpeg" in frame:
        image, box = decoded(frame["jpeg"]), map(round, frame["tracks"][-1]["box"])
        assert is_masked(image) and (detail(image, *box) < 6) == (pictures == "blurred")


def test_motion_which_misses_what_stands_still_has_all_blurred():
    site, frame = (
        Site(pictures="blurred", detector={"model": "motion"}, camera=[{"name": "a"}]),
        Frame.from_image(GRAIN),
    )
    (privacy_filter := PrivacyFilter(site, site.camera[0])).note(frame, Detections(np.empty((0, 6))))
    assert detail(privacy_filter.picture(frame, (640, 360)), 0, 0, 640, 360) < 3
