"""Whole runs: what is trained, what is said of it, and what is written."""

from dataclasses import replace

import numpy as np
import pytest

from edge_mot import track
from edge_mot.cli.main import main
from edge_mot.core.errors import EdgeMotError
from edge_mot.demo import IdentityScore, Scene
from edge_mot.inference.models.loading import load_model
from edge_mot.training.choices import Teaching, Training
from edge_mot.training.labels.clips import read_labels
from edge_mot.training.students import StudentPlan
from tests.daemon.running import Served, camera
from tests.inference import toys
from tests.training.scenery import (
    clip_of,
    labels_of,
    parade_rows,
    whole_dataset,
    write_frames,
    write_parade,
    write_sequence,
    write_truth,
)

TRAINED_ON = 200


def adapt(*arguments):
    return main(["adapt", *map(str, arguments)])


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    """A joint network, of the demo's scene and of its mirror image, since the scene has too few people."""
    folder, scene, rows = tmp_path_factory.mktemp("site"), Scene(), []
    scene.write_video(folder / "plaza.mp4")
    for index in range(TRAINED_ON):
        truth = scene.truth(index)
        for identity, (x1, y1, x2, y2), shown in zip(truth.ids, truth.boxes, truth.visibility, strict=True):
            rows.append((index + 1, identity, x1, y1, x2 - x1, y2 - y1, shown > 0.4, 1, shown))
    write_truth(folder / "labels/plaza", rows, "<b>walker\n")
    mirrored = np.array([row for row in rows if row[0] <= 80])
    mirrored[:, 2] = scene.size[0] - mirrored[:, 2] - mirrored[:, 4]
    write_frames(folder / "labels/mirror/img1", (scene.render(index)[:, ::-1] for index in range(80)))
    write_truth(folder / "labels/mirror", mirrored, "<b>walker\n")
    (folder / "site.onnx").write_text("an earlier model")
    (folder / "site.adapt").mkdir()
    (folder / "site.adapt/previous-1.onnx").write_text("the best one")
    options = ["--labels", folder / "labels", "--fps", scene.fps, "--steps", 80, "--embeddings"]
    assert adapt(folder / "plaza.mp4", *options, "-o", folder / "site.onnx") == 0
    return folder


def test_the_student_tracks_the_rest_of_the_scene(adapted):
    scene, score = Scene(), IdentityScore()
    for result in track(adapted / "plaza.mp4", adapted / "site.onnx", detect_every=2):
        if result.index >= TRAINED_ON:
            score.add(scene.truth(result.index), result.tracks)
    assert score.recall > 0.9 and score.switches <= 1 and len(result.tracks) <= 8
    assert result.class_names == ("<b>walker",)


def test_the_daemon_counts_with_it(adapted, tmp_path):
    with Served(tmp_path, camera("plaza", adapted / "plaza.mp4"), model=adapted / "site.onnx") as served:
        counts = served.until("/api/counts", lambda found: found["plaza"]["lines"]["door"]["by_class"])
    assert list(counts["plaza"]["lines"]["door"]["by_class"]) == ["<b>walker"]


def test_the_report_has_curves_and_samples_and_names_stay_text(adapted):
    page = (adapted / "site.adapt/report.html").read_text()
    assert page.count("data:image/jpeg") == 3 and page.count("data:image/png") == 1
    assert "&lt;b&gt;walker" in page and "<b>" not in page and "--steps 80 --seed 0" in page


def test_the_models_that_it_replaces_are_kept(adapted):
    kept = [path.read_text() for path in sorted(adapted.glob("site.adapt/*.onnx"))]
    assert kept == ["the best one", "an earlier model"]


@pytest.fixture
def start(tmp_path):
    return toys.recipe(toys.with_backbone(tmp_path / "start.onnx"))


def test_a_fine_tuned_yolox_learns_a_new_object_and_beats_its_untuned_self(shared, tmp_path, capsys):
    labels, nano = write_parade(tmp_path / "gate", 14, "person\ncar"), shared / "models/yolox_nano.onnx"
    options = ["--student", nano, "--size", "160x96", "--steps", 60, "-o", tmp_path / "site.onnx"]
    assert adapt("--labels", labels, *options) == 0
    said = capsys.readouterr().out
    assert "BETTER than the untuned model" in said and "Untuned is the student before training" in said
    assert "Recall of person, on 5 objects: Student" in said and "Only person could be judged" in said
    recipe = load_model(tmp_path / "site.onnx").recipe
    assert (recipe.layout, recipe.classes, recipe.size) == ("yolox", ("person", "car"), (160, 96))


def test_a_student_that_is_worse_than_its_teacher_is_not_deployed(tmp_path, toy, start, capsys):
    places = [(32 * (2 * n % 5), 32 * (n % 3)) for n in range(15)]
    images = [toys.scene(place, size=(160, 96)).bgr() for place in places for _ in range(8)]
    output = tmp_path / "site.onnx"
    options = [write_frames(tmp_path / "gate", images), "--fps", 2, "--classes", "red", "-o", output]
    options += ["--teacher", toy, "--teacher-size", "160x96"]
    assert adapt(*options, "--label-only") == 0
    rows = [(1 + frame, 1 + frame // 8, *places[frame // 8], 32, 32, 1, 1, 1) for frame in range(120)]
    write_truth(tmp_path / "site.adapt/labels/gate", rows)
    output.write_text("in use")
    assert adapt(*options, "--student", start, "--steps", 1) == 1
    said = capsys.readouterr()
    assert "WORSE than its teacher" in said.out, said.err
    assert "site.onnx is left as it was" in said.err
    assert output.read_text() == "in use" and load_model(tmp_path / "site.adapt/candidate.onnx").adapted
    page = (tmp_path / "site.adapt/report.html").read_text()
    assert page.count("data:image/jpeg") == 9 and "WORSE" in page and "Untuned" in page


def test_too_few_objects_are_refused_before_any_training(tmp_path, start, capsys):
    labels = write_sequence(tmp_path / "walk")
    assert adapt("--labels", labels, "--student", start, "-o", tmp_path / "site.onnx") == 1
    assert "6 s of labelled footage show 1 (person)" in capsys.readouterr().err
    assert not list(tmp_path.glob("site.adapt/*.pt")) and not (tmp_path / "site.onnx").exists()


def test_training_resumes_unless_a_label_or_the_first_weights_changed(tmp_path, start, capsys, monkeypatch):
    def kill(*_):
        raise EdgeMotError("killed")

    def said():
        assert (
            adapt(
                "--labels",
                labels,
                "--student",
                start,
                "--size",
                "160x96",
                "--steps",
                1,
                "-o",
                tmp_path / "a.onnx",
            )
            == 1
        )
        return capsys.readouterr().err

    monkeypatch.setattr("edge_mot.training.adapting.run_trials", kill)
    labels, rows = write_parade(tmp_path / "walk"), parade_rows()
    assert "resuming" not in said() and "resuming at step 1" in said()
    rows[2, 2] += 1
    write_truth(labels, rows)
    assert "starts afresh" in said()
    toys.with_backbone(tmp_path / "start.onnx", opset=12)
    assert "starts afresh" in said()


def test_the_student_is_the_first_teacher_that_can_be_tuned_at_its_cost(toy, start):
    plan = StudentPlan(Training(), Teaching((str(toy), str(start)), (640, 640)))
    assert plan.files[0] == start and plan.size(labels_of(clip_of(parade_rows()))) == (832, 480)


@pytest.mark.parametrize(
    ("size", "baselines"), [((832, 480), ["Teacher"]), ((640, 640), ["Teacher", "Untuned"])]
)
def test_a_student_that_sees_more_than_its_teacher_must_also_match_its_untuned_self(
    shared, tmp_path, size, baselines
):
    plan = StudentPlan(Training(), Teaching((str(shared / "models/yolox_nano.onnx"),), size))
    dataset = whole_dataset(read_labels(write_parade(tmp_path / "gate")))
    assert list(plan.baselines(replace(dataset, size=(832, 480)), (1920, 1080))) == baselines


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "cannot be fine-tuned"),
        (["--correlation"], "are for --student joint"),
        (["--student", "jiont"], "joint, or"),
    ],
)
def test_a_student_that_cannot_be_trained_is_refused_before_labelling(
    tmp_path, toy, capsys, options, message
):
    footage = write_parade(tmp_path / "gate")
    assert adapt(footage, "--teacher", toy, "--student", toy, *options, "-o", tmp_path / "site.onnx") == 1
    assert message in capsys.readouterr().err and not (tmp_path / "site.adapt").exists()
