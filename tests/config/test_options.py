"""A file, options and keywords describe the same thing, and are checked alike."""

from pathlib import Path

import numpy as np
import pytest

from edge_mot import EdgeMotError, Pipeline, track
from edge_mot.cli.main import main
from edge_mot.config import CameraConfig, Site, load_site, with_options
from edge_mot.pipeline.assembly import tracker_settings
from tests.footage import write_detections, write_video
from tests.inference import toys

DOOR = '[[camera]]\nname = "gate"\n[[camera.line]]\nname = "door"\npoints = [[0.5, 0], [0.5, 1]]\n'
TUNED_BY_0_1 = """\
format = 1

[tracker]
high_score = 0.55
low_score = 0.1
lost_seconds = 1.2
hidden_seconds = 1.0
whole_bodies = true
person_class = 0
"""


def test_keywords_become_what_the_file_would(tmp_path):
    (tmp_path / "site.toml").write_text(
        '[detector]\nsize = "640x480"\ncues = "flow"\nreid = "a.onnx"\n[tracker]\nlost_seconds = 3\n'
        '[[camera]]\nname = "gate"\nfps = 5\nclasses = "person; 2"\n'
    )
    keys = {"size": (np.int64(640), 480), "cues": ["Flow"], "reid": tmp_path / "a.onnx", "lost_seconds": 3}
    keys |= {"fps": np.float32(5), "classes": ("person", 2), "backend": None}
    assert with_options(Site(), CameraConfig(name="gate"), keys) == load_site(tmp_path / "site.toml")


def test_an_options_path_starts_from_here_and_the_files_from_its_folder(tmp_path):
    (tmp_path / "site.toml").write_text('[detector]\nmodel = "a.onnx"\nreid = "b.onnx"\n')
    detector = with_options(
        load_site(tmp_path / "site.toml"), CameraConfig(name="a"), {"reid": "c.onnx"}
    ).detector
    assert (detector.model, detector.reid) == (str(tmp_path / "a.onnx"), Path("c.onnx"))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"high_score": 5}, "high_score is 5; it must be a number from 0 to 1"),
        ({"clases": "car"}, "there is no setting 'clases'; did you mean classes"),
        ({"fps": 0}, "fps: it must be greater"),
        ({"fps": "fast"}, "fps: it must be a valid number"),
        ({"size": "big"}, "size: write WIDTHxHEIGHT"),
        ({"cues": 5}, "cues: there is no cue '5'"),
        ({"cues": 5.5}, "cues: write a list of names"),
        ({"detections": np.ones((2, 5))}, "detections must be a file"),
        ({"config": {}}, "the config must be the path"),
        ({"model": 5}, "model: write text"),
        ({"simulate_delay_ms": "slow"}, "simulate_delay_ms: it must be from 0"),
        ({"camera": "gate"}, "camera names a camera in the file that config gives"),
    ],
)
def test_a_wrong_keyword_is_named_with_its_fix(tmp_path, keys, words):
    with pytest.raises(EdgeMotError, match=f"^{words}"):
        next(track(write_video(tmp_path / "a.mp4", 2), **keys))


@pytest.mark.parametrize(("classes", "tracked"), [("car", ["car"]), ("Vehicle,car", ["car", "bus"])])
def test_fewer_classes_are_still_counted_under_their_group(tmp_path, classes, tracked):
    (tmp_path / "site.toml").write_text('[groups]\nvehicle = ["car", "bus"]\n' + DOOR)
    site = load_site(tmp_path / "site.toml")
    site = with_options(site, site.camera[0], {"classes": classes})
    assert site.classes(site.camera[0]) == tracked
    assert site.shapes(site.camera[0])[0].label(2, "car") == "vehicle"


def test_options_get_the_checks_that_check_makes(tmp_path, capsys):
    (path := tmp_path / "site.toml").write_text(DOOR + 'classes = ["red"]\n')
    video, model = write_video(tmp_path / "a.mp4", 2), toys.recipe(toys.yolox(tmp_path / "toy.onnx"))
    arguments = [
        "track",
        video,
        "--model",
        model,
        "--config",
        path,
        "--classes",
        "blue",
        "-o",
        tmp_path / "a.txt",
    ]
    assert main(list(map(str, arguments))) == 1
    assert "line[door].classes: this camera does not track 'red'" in capsys.readouterr().err
    with pytest.raises(EdgeMotError, match="does not track 'red'"):
        Pipeline(path, classes="blue")
    with pytest.raises(EdgeMotError, match="wholly outside the camera's crop"):
        next(track(video, model, config=path, crop=(0, 0, 0.3, 1)))
    with pytest.raises(EdgeMotError, match=r"line\[door\].classes: unknown class 'red'"):
        next(track(video, detections=write_detections(tmp_path / "det.txt"), config=path))


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        (TUNED_BY_0_1, ["car", "Person"], 1),
        (TUNED_BY_0_1, ["worker", "forklift"], 0),
        ("[tracker]\nwhole_bodies = true", ["car", "pedestrian"], 1),
        ("[tracker]\nwhole_bodies = true", ["0", "1"], 0),
        ("[tracker]\nwhole_bodies = true\nperson_class = 2", ["person", "car", "rider"], 2),
        ("[tracker]\nwhole_bodies = true", ["car", "bus"], None),
    ],
)
def test_person_class_has_one_meaning(tmp_path, text, names, expected):
    (tmp_path / "site.toml").write_text(text)
    if expected is None:
        with pytest.raises(EdgeMotError, match="needs a class named person"):
            tracker_settings(load_site(tmp_path / "site.toml"), names)
    else:
        assert tracker_settings(load_site(tmp_path / "site.toml"), names)["person_class"] == expected
