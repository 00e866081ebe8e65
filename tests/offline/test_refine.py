import tracemalloc

import numpy as np
import pytest

from edge_mot.cli.main import main
from edge_mot.offline.refining import refine


def walk(key, frames, x=0.0, speed=2.0):
    return np.array([[f, key, x + speed * f, 100, 40, 100, 0.9, -1, -1, -1] for f in frames], float)


BROKEN = np.vstack([walk(1, range(1, 40)), walk(2, range(60, 100))])


def test_a_gap_is_filled_and_marked():
    result = refine(walk(1, [*range(1, 20), *range(30, 50)]), 30)
    np.testing.assert_allclose(result[:, :6], walk(1, range(1, 50))[:, :6], atol=1e-6)
    assert result[result[:, 8] == 0, 0].tolist() == list(range(20, 30))


@pytest.mark.parametrize("columns", [9, 10])
def test_a_hypothesis_box_is_repaired(columns):
    table = walk(1, range(1, 50))[:, :columns]
    table[20:25, 2] += 30
    table[20:25, 8] = 0
    np.testing.assert_allclose(refine(table, 30)[:, 2], 2.0 * np.arange(1, 50), atol=1e-6)


def test_a_long_gap_stays_and_a_flicker_goes():
    table = np.vstack([walk(1, [*range(1, 20), *range(200, 220)]), walk(2, range(5, 8), x=500)])
    result = refine(table, 30)
    assert (set(result[:, 1]), len(result)) == ({1}, 39)


def test_jitter_is_smoothed():
    clean = walk(1, range(1, 200))
    noisy = clean.copy()
    noisy[:, 2] += np.random.default_rng(0).normal(0, 2, len(clean))
    assert np.std(refine(noisy, 30)[:, 2] - clean[:, 2]) < 1


def test_broken_tracks_are_merged_then_filled():
    np.testing.assert_allclose(refine(BROKEN, 30)[:, :3], walk(1, range(1, 100))[:, :3], atol=1e-6)


def test_somebody_going_the_other_way_is_not_merged():
    table = np.vstack([walk(1, range(1, 40), speed=4), walk(2, range(60, 100), x=480, speed=-4)])
    assert set(refine(table, 30)[:, 1]) == {1, 2}


def test_a_moving_camera_stops_merging_unless_its_motion_is_given():
    shake = np.random.default_rng(0).normal(0, 6, 100)
    table = np.vstack([BROKEN, *(walk(key, range(1, 100), x=200 * key) for key in (3, 4, 5))])
    table[:, 2] += shake.cumsum()[table[:, 0].astype(int) - 1]
    motion = np.tile(np.eye(2, 3), (100, 1, 1))
    motion[:, 0, 2] = shake
    assert 2 in refine(table, 30)[:, 1]
    merged = refine(table, 30, motion)
    np.testing.assert_allclose(
        merged[merged[:, 1] == 1, 2], 2 * np.arange(1, 100) + shake.cumsum()[:99], atol=1e-6
    )


def test_a_track_of_an_hour_needs_no_square_matrix():
    table = walk(1, range(1, 108_001), speed=0.01)
    tracemalloc.start()
    try:
        assert len(refine(table, 30)) == 108_000
        assert tracemalloc.get_traced_memory()[1] < 20 * table.nbytes
    finally:
        tracemalloc.stop()


def test_a_person_is_not_merged_into_a_car():
    table = BROKEN.copy()
    table[table[:, 1] == 2, 2:5] += (-60, 0, 120)
    assert set(refine(table, 30)[:, 1]) == {1, 2}


def test_results_for_every_sixth_frame_are_kept():
    assert len(refine(walk(1, range(1, 44, 6)), 30)) == 43


@pytest.mark.parametrize(("table", "lines"), [(BROKEN, 99), (BROKEN[:0], 0)])
def test_the_command(tmp_path, table, lines):
    np.savetxt(tmp_path / "in.txt", table, "%g", ",")
    assert main(["refine", str(tmp_path / "in.txt"), "-o", str(tmp_path / "out.txt")]) == 0
    assert len((tmp_path / "out.txt").read_text().splitlines()) == lines
    assert main(["refine", str(tmp_path / "in.txt"), "-o", str(tmp_path / "in.txt")]) == 1


@pytest.mark.parametrize("name", ["gt/gt.txt", "det/det.txt", "gmc.txt"])
def test_the_sequences_own_files_are_not_overwritten(sequence, tmp_path, capsys, name):
    np.savetxt(tmp_path / "in.txt", BROKEN, "%g", ",")
    folder = sequence("a")
    arguments = ["--sequence", str(folder), "--fps", "30000/1001", "-o", str(folder / name)]
    assert main(["refine", str(tmp_path / "in.txt"), *arguments]) == 1
    assert "would overwrite" in capsys.readouterr().err
