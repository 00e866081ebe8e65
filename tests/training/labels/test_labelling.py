"""From teachers to model-labelled sequences."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

from edge_mot.cli.main import main
from edge_mot.config import DetectorConfig
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.progress import Progress
from edge_mot.training.choices import Teaching
from edge_mot.training.labels.clips import read_labels
from edge_mot.training.labels.footage import Video, plan_segments
from edge_mot.training.labels.offline_tracking import label_tracks
from edge_mot.training.labels.smoothing import steady
from edge_mot.training.labels.teachers import fuse, open_views
from edge_mot.training.labels.thresholds import learn_policy, search_threshold, split_scores
from tests.inference import toys
from tests.training.scenery import write_frames, write_sequence, write_truth


def red_square(folder, frames=60, red=(32, 0)):
    return write_frames(folder, [toys.scene(red).bgr()] * frames)


def adapt(footage, teacher, *options):
    """The toy finds squares that fill its cells, as the red one does at this size alone."""
    teaching = ["--teacher", teacher, "--teacher-size", "64x64", "-o", footage.parent / "site.onnx"]
    return main(list(map(str, ["adapt", footage, *teaching, *options])))


@pytest.fixture
def teacher(tmp_path):
    """A model of a fixed size that says the same of every frame, and so of its mirror image too."""
    rows = np.zeros((1, 300, 6))
    rows[0, :3] = [[24, 4, 40, 28, 0.9, 0], [2, 2, 10, 12, 0.8, 1], [28, 29, 36, 32, 0.35, 0]]
    return toys.recipe(toys.answering(tmp_path / "fixed.onnx", {"rows": rows}), layout='"yolov10"')


def test_mirrored_views_answer_in_the_frame_s_own_pixels(toy):
    with ExitStack() as stack:
        views = open_views(
            stack,
            Teaching((str(toy),), (128, 64)),
            (128, 64),
            ["blue", "red"],
            DetectorConfig(backend="onnxruntime"),
        )
        assert [(view.detector.size, view.mirrored) for view in views] == [
            ((128, 64), True),
            ((192, 96), True),
            ((224, 128), False),
        ]
        mirrored = views[0].detect(toys.scene()).rows
    assert mirrored[:, [0, 1, 2, 3, 5]].round().tolist() == [[32, 0, 64, 32, 1]]


def test_fusion_averages_boxes_and_discounts_the_lonely():
    views = [
        np.array([[-10, 0, 30, 40, 0.9, 0], [60, 0, 90, 40, 0.8, 0]]),
        np.array([[-6, 0, 34, 40, 0.3, 0]]),
    ]
    np.testing.assert_allclose(
        fuse(views, (100, 50)), [[-9, 0, 31, 40, 0.6, 0], [60, 0, 90, 40, 0.4, 0]], atol=1e-3
    )
    assert fuse([np.empty((0, 6))] * 2, (100, 50)).shape == (0, 6)


def test_hindsight_fills_misses_and_drops_flickers():
    def seen(index):
        walker = [[4 * index, 50, 4 * index + 30, 130, 0.9, 1]] * (not 20 <= index < 26)
        tree = [[300, 200, 340, 300, 0.35, 0]]
        return np.reshape(walker + tree + [[500, 50, 530, 130, 0.9, 0]] * (index in (8, 9, 10)), (-1, 6))

    detections = [seen(index) for index in range(50)]
    table = label_tracks(detections, 0.5, 25, (640, 480))
    assert table[:, 0].tolist() == list(range(1, 51)) and set(table[:, 1]) == {1} and set(table[:, 7]) == {1}
    np.testing.assert_allclose(table[:, 2], 4 * np.arange(50), atol=2)


@pytest.mark.parametrize("together", [False, True])
def test_a_walker_s_sway_is_taken_out_and_a_camera_s_jolts_are_kept(together):
    frames, random = np.arange(1.0, 61), np.random.default_rng(0)
    jolts = random.choice([-1, 1], (6, 60))
    rows = np.array(
        [
            (f, one, 5 * f + jolt, 100 * one, 40, 80, 1, 0)
            for one in range(6)
            for f, jolt in zip(frames, jolts[0 if together else one], strict=True)
        ]
    )
    steadied = steady(rows, 10, (1920, 1080))
    left = np.std(steadied[:, 2] - 5 * steadied[:, 0])
    assert left > 0.95 if together else left < 0.5
    rows[30:60, 2] += 60
    assert np.diff(steady(rows, 10, (1920, 1080))[29:31, 2]) == pytest.approx(
        np.diff(rows[29:31, 2]), abs=2
    )  # A leap stays.


def test_a_stride_s_width_is_steadied_but_a_side_at_the_frame_s_edge_stays():
    rows = np.array(
        [(f, 1, 50 + 5 * f, 0, 40 + 2 * (-1) ** f, 80 + (-1) ** f, 1, 0) for f in range(1, 61)], float
    )
    steadied = steady(rows, 10, (1920, 1080))
    assert steadied[:, 4].std() < 0.3 * rows[:, 4].std() and not steadied[:, 3].any()


def test_those_who_bow_and_leap_are_not_steadied():
    rows = np.array([(f, 1, 5 * f + (-1) ** f, 0, 40, 80 + 8 * np.sin(f), 1, 0) for f in range(1, 61)])
    np.testing.assert_array_equal(steady(rows, 10, (1920, 1080)), rows)


def test_each_video_s_scores_give_its_threshold():
    def scores(low, high):
        return np.r_[np.linspace(low - 0.05, low + 0.05, 300), np.linspace(high - 0.05, high + 0.05, 100)]

    assert [split_scores(scores(*pair)) for pair in ((0.2, 0.5), (0.3, 0.8), (0.12, 0.2))] == [
        0.35,
        0.55,
        0.3,
    ]


@pytest.mark.parametrize("best", [0.2, 0.47, 0.83])
def test_the_policy_moves_to_the_reward(best):
    def reward(threshold):
        return -abs(threshold - best)

    assert learn_policy(reward)[0] == pytest.approx(best, abs=0.1)
    assert search_threshold(reward) == pytest.approx(best, abs=0.011)


def test_long_footage_is_sampled_from_end_to_end():
    short, long = (Video(Path(name), name, (9, 9), 20, n, []) for name, n in (("a", 200), ("b", 72_000)))
    first, *cuts = plan_segments([short, long], 1000, Path())
    assert (first.frames, first.folder.name) == (range(200), "a")
    assert [len(cut.frames) for cut in cuts] == [100] * 8
    assert [cut.frames.start for cut in plan_segments([long], 200, Path())] == [0, 23983, 47966, 71950]
    assert (cuts[0].frames.start, cuts[-1].frames.stop, cuts[-1].folder.name) == (0, 72_000, "b@00071901")


def test_labels_are_written_and_corrections_kept(tmp_path, teacher, capsys):
    footage, labels = red_square(tmp_path / "gate"), tmp_path / "site.adapt/labels"
    assert adapt(footage, teacher, "--classes", "RED", "--label-only") == 0
    said = capsys.readouterr()
    assert "model-labelled" in said.out and "hold 60 boxes on 60 frames\n" in said.err
    lines = (truth := labels / "gate/gt/gt.txt").read_text().splitlines()
    assert lines == [f"{frame},1,48.00,8.00,32.00,48.00,1,1,1" for frame in range(1, 61)]
    truth.write_text(corrected := "\n".join(lines[:40]))
    assert adapt(footage, teacher, "--classes", "red", "--label-only") == 0
    assert adapt(footage, teacher, "--classes", "blue", "--label-only") == 1
    assert "There: red in gate" in capsys.readouterr().err
    assert truth.read_text() == corrected
    read = read_labels(labels)
    assert read.model_labelled and read.class_names == ("red",) and len(read.clips[0].frames) == 60


def test_a_refused_run_removes_nothing_and_emptied_labels_are_a_correction(tmp_path, teacher, capsys):
    unfinished, emptied = red_square(tmp_path / "a"), red_square(tmp_path / "b")
    assert adapt(unfinished, teacher, emptied, "--classes", "red", "--label-only") == 0
    labels = tmp_path / "site.adapt/labels"
    (labels / "a/gt/gt.txt").unlink()
    (labels / "b/gt/gt.txt").write_text("")
    files = sorted(labels.rglob("*"))
    assert adapt(unfinished, teacher, emptied, "--label-only") == 1
    assert "b holds other labels" in capsys.readouterr().err and sorted(labels.rglob("*")) == files
    assert adapt(unfinished, teacher, emptied, "--classes", "red", "--label-only") == 0
    assert "there is none in b, " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gate/gt/gt.txt", "gate/gt/gt.csv", "gt.csv is there"),
        ("gate/gt/gt.txt", "gate/gt/Fixed.txt", "Fixed.txt is there"),
        ("gate", "gate copy", "not one of this run's"),
    ],
)
def test_corrections_under_another_name_are_not_passed_over(tmp_path, teacher, capsys, old, new, message):
    footage, labels = red_square(tmp_path / "gate"), tmp_path / "site.adapt/labels"
    assert adapt(footage, teacher, "--label-only") == 0
    (labels / old).rename(labels / new)
    assert adapt(footage, teacher, "--label-only") == 1 and message in capsys.readouterr().err
    assert adapt(footage, teacher, "--classes", "red", "--label-only") == 1 and (labels / new).exists()


def test_labelling_resumes_where_it_was_killed(tmp_path, teacher, monkeypatch):
    footage, totals = red_square(tmp_path / "gate"), []

    @contextmanager
    def counting(_, title, total):
        def advance():
            if "detecting" in title and len(totals) == 2 and next(done) == 39:
                raise EdgeMotError("killed")

        done = iter(range(total))
        totals.append(total)
        yield advance

    monkeypatch.setattr(Progress, "counting", counting)
    assert adapt(footage, teacher, "--classes", "red", "--label-only") == 1
    found = tmp_path / "site.adapt/labels/gate/det"
    (found / "partial.txt").write_text((found / "partial.txt").read_text()[:-9])
    assert adapt(footage, teacher, "--classes", "red", "--label-only") == 0
    assert totals == [60, 60, 21]
    assert np.loadtxt(found / "det.txt", delimiter=",")[:, 0].tolist() == np.repeat(range(1, 61), 2).tolist()


def test_labelled_frames_guide_the_threshold(tmp_path, teacher, capsys):
    rows = [[f, *box, 1, 1, 1] for f in (20, 40) for box in ([1, 48, 8, 32, 48], [2, 56, 58, 16, 6])]
    known = write_truth(tmp_path / "known", rows)
    assert (
        adapt(red_square(tmp_path / "gate"), teacher, "--classes", "red", "--labels", known, "--label-only")
        == 0
    )
    assert "searched: F1 100.0" in capsys.readouterr().err
    assert read_labels(tmp_path / "site.adapt/labels").clips[0].table.shape == (120, 8)


@pytest.mark.parametrize(
    ("frames", "red", "message"), [(20, (32, 0), "too short"), (60, None, "show 0 (red)")]
)
def test_useless_footage_is_refused_before_training(tmp_path, toy, capsys, frames, red, message):
    assert (
        adapt(red_square(tmp_path / "gate", frames, red), toy, "--classes", "red", "--student", "joint") == 1
    )
    said = capsys.readouterr().err
    assert message in said and "trained" not in said and not (tmp_path / "site.onnx").exists()
    assert adapt(red_square(tmp_path / "better"), toy, "--classes", "red", "--label-only") == 0
    assert [path.name for path in (tmp_path / "site.adapt/labels").iterdir()] == ["better"]


def test_a_guide_is_scored_on_its_own_classes_and_may_be_corrected_model_labels(tmp_path, teacher, capsys):
    footage = red_square(tmp_path / "gate", 120)
    assert adapt(footage, teacher, "--classes", "red", "--frames", 100, "--label-only") == 0
    known = (tmp_path / "site.adapt").rename(tmp_path / "known") / "labels/gate@00000071"
    assert adapt(footage, teacher, "--labels", known, "--label-only") == 0
    assert "searched: F1 100.0" in capsys.readouterr().err


def test_each_of_two_videos_of_one_name_is_guided_by_its_own_labels(tmp_path, teacher, capsys):
    day, night = red_square(tmp_path / "gate"), red_square(tmp_path / "night/gate")
    assert adapt(day, teacher, night, "--classes", "red", "--label-only") == 0
    known = (tmp_path / "site.adapt").rename(tmp_path / "known") / "labels/gate+"
    capsys.readouterr()
    assert adapt(day, teacher, night, "--classes", "red", "--labels", known, "--label-only") == 0
    said = capsys.readouterr().err.splitlines()
    assert [line.partition(": score")[0].split()[-1] for line in said if "searched" in line] == ["gate+"]


def test_a_retrained_teacher_of_the_same_name_and_size_is_noticed(tmp_path, teacher, capsys):
    assert adapt(footage := red_square(tmp_path / "gate"), teacher, "--label-only") == 0
    toys.answering(tmp_path / "fixed.onnx", {"rows": np.ones((1, 300, 6))})
    assert adapt(footage, teacher, "--label-only") == 1
    assert "holds other labels" in capsys.readouterr().err


def test_footage_is_not_paired_with_another_scene_s_labels(tmp_path, capsys):
    labels, footage = write_sequence(tmp_path / "synthetic"), red_square(tmp_path / "gate")
    assert main(["adapt", str(footage), "--labels", str(labels), "-o", str(tmp_path / "site.onnx")]) == 1
    assert "has no labels of" in capsys.readouterr().err


def test_the_teacher_is_never_overwritten(tmp_path, capsys):
    teacher = toys.recipe(toys.yolox(tmp_path / "site.onnx"))
    assert adapt(red_square(tmp_path / "gate"), teacher, "--student", "joint") == 1
    assert "would overwrite" in capsys.readouterr().err
