import json
import shutil

import numpy as np
import pytest

from edge_mot.cli.main import main

trackeval = pytest.importorskip("trackeval")


def scores(capsys, *arguments):
    assert main(["eval", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_folder_is_scored_by_sequence_and_combined(sequence, tmp_path, capsys):
    results = tmp_path / "results"
    results.mkdir()
    shutil.copy(sequence("a") / "gt/gt.txt", results / "a.txt")
    rows = np.loadtxt(sequence("b") / "gt/gt.txt", delimiter=",")
    rows[(rows[:, 0] > 20) & (rows[:, 1] == 1), 1] = 9
    np.savetxt(results / "B.TXT", rows, "%d", ";", header="My results", comments="")
    found = scores(capsys, results, tmp_path / "data")
    assert found["sequences"]["a"] == pytest.approx({"hota": 100, "mota": 100, "idf1": 100, "id_switches": 0})
    assert found["sequences"]["b"]["hota"] == pytest.approx(100 * (5 / 6) ** 0.5)
    assert found["combined"] == pytest.approx(
        {"hota": 100 * (11 / 12) ** 0.5, "mota": 100 * 239 / 240, "idf1": 100 * 11 / 12, "id_switches": 1}
    )
    assert main(["eval", str(results), str(tmp_path / "data")]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split() == ["Combined", "95.74", "99.58", "91.67", "1"]


def test_empty_results_score_nothing(sequence, tmp_path, capsys):
    (tmp_path / "none.txt").touch()
    assert scores(capsys, tmp_path / "none.txt", sequence("a"))["combined"]["hota"] == 0


def test_refusals_name_their_cause(sequence, tmp_path, capsys):
    folder = sequence("a")
    sequence("b")
    (tmp_path / "results").mkdir()
    shutil.copy(folder / "gt/gt.txt", tmp_path / "results/a.txt")
    (tmp_path / "twice.txt").write_text("1,1,0,0,9,9\n" * 2)
    for arguments, words in [
        ((tmp_path / "results", folder.parent), "has no b.txt"),
        ((folder / "det/det.txt", folder), "detections, not tracks"),
        ((tmp_path / "twice.txt", folder), "ID 1 twice"),
        ((tmp_path / "nothing.txt", folder), "does not exist"),
    ]:
        assert main(["eval", *map(str, arguments)]) == 1
        assert words in capsys.readouterr().err


def test_it_agrees_with_trackevals_own_reader(shared, tmp_path, capsys):
    folder = shared / "data/mot17/MOT17-02"  # It has many distractors.
    out = tmp_path / "ours/data/MOT17-02.txt"
    out.parent.mkdir(parents=True)
    assert main(["track", str(folder), "--detections", str(folder / "det/det.txt"), "-o", str(out)]) == 0
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(folder.parent),
            "TRACKERS_FOLDER": str(tmp_path),
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": {"MOT17-02": None},
        }
    )
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("ours", "MOT17-02"), "pedestrian")
    hota, clear = trackeval.metrics.HOTA().eval_sequence(data), trackeval.metrics.CLEAR().eval_sequence(data)
    capsys.readouterr()
    ours = scores(capsys, out, folder)["combined"]
    assert (ours["hota"], ours["mota"]) == pytest.approx((100 * hota["HOTA"].mean(), 100 * clear["MOTA"]))


def test_every_class_that_is_to_be_considered_is_scored(sequence, tmp_path, capsys):
    rows = np.loadtxt(sequence("a") / "gt/gt.txt", delimiter=",")
    rows[:, 7] = rows[:, 1]
    np.savetxt(tmp_path / "truth.txt", rows, "%d", ",")
    assert scores(capsys, tmp_path / "truth.txt", tmp_path / "truth.txt")["combined"]["mota"] == 100


@pytest.mark.parametrize(
    ("name", "options", "mota"),
    [
        ("MOT20-01", [], 100),
        ("MOT17-02", [], 50),
        ("a", ["--rules", "MOT20"], 100),
        ("mot20-02", ["--rules", "mot17"], 50),
    ],
)
def test_a_box_on_a_pram_is_forgiven_by_mot20_alone(sequence, tmp_path, capsys, name, options, mota):
    truth = sequence(name) / "gt/gt.txt"
    rows = np.loadtxt(truth, delimiter=",")
    np.savetxt(tmp_path / "results.txt", rows, "%d", ",")
    rows[rows[:, 1] == 1, 6:8] = 0, 6
    np.savetxt(truth, rows, "%d", ",")
    for given in (truth, truth.parents[1]):
        assert scores(capsys, tmp_path / "results.txt", given, *options)["combined"]["mota"] == mota
    moved = truth.parents[1].rename(tmp_path / "renamed")
    assert scores(capsys, tmp_path / "results.txt", moved, *options)["combined"]["mota"] == mota
