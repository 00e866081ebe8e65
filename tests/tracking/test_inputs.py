import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mot import Tracker
from edge_mot.core.detections import MAX_DETECTIONS
from tests.boxes import person


@pytest.mark.parametrize("empty", [[], None, [[]], np.empty(0), np.empty((0, 6)), np.empty((1, 0))])
def test_an_empty_frame_advances_time(empty):
    tracker = Tracker(fps=10)
    tracker.update([person(100)])
    for _ in range(100):
        tracks = tracker.update(empty)
    assert tracks.boxes.shape == (0, 4)
    assert tracker.update([person(100)]).ids.tolist() == [2]


@pytest.mark.parametrize(
    "bad",
    [
        [5, 5, 5, 50, 0.9, 0],
        [50, 50, 5, 5, 0.9, 0],
        [np.nan, 0, 9, 9, 0.9, 0],
        [0, 0, 9, np.nan, 0.9, 0],
        [0, 0, np.inf, 9, 0.9, 0],
        [0, 0, 9, 9, np.nan, 0],
        [0, 0, 9, 9, 0.9, np.nan],
        [-1e300, 0, 1e300, 9, 0.9, 0],
    ],
)
def test_a_bad_row_is_dropped_and_counted(bad):
    clean, dirty = Tracker(), Tracker()
    for x in range(5):
        expected, tracks = clean.update([person(x)]), dirty.update([bad, person(x)])
        assert np.array_equal(tracks.boxes, expected.boxes)
        assert tracks.detection_index.tolist() == [1]
    assert (dirty.dropped_rows, clean.dropped_rows) == (5, 0)


@given(st.randoms(use_true_random=False))
def test_detection_index_names_the_callers_row(random):
    tracker = Tracker()
    for step in range(4):
        rows = [person(200 * k + step, score=0.3 if step and k == 2 else 0.9) for k in range(4)]
        rows += [person(900, score=0.05), person(np.nan)]
        random.shuffle(rows)
        tracks = tracker.update(rows)
        assert len(tracks) == 4
        np.testing.assert_allclose(np.array(rows)[tracks.detection_index, :4], tracks.boxes, atol=4)


@given(st.integers(0, 2**32 - 1), st.booleans())
def test_wild_input_gives_sound_boxes(seed, whole_bodies):
    random = np.random.default_rng(seed)
    tracker, time = Tracker(frame_size=(640, 480), whole_bodies=whole_bodies, low_score=0, high_score=0), 0
    for _ in range(40):
        count = random.integers(0, 90)
        corners = random.uniform(-100, 700, (count, 2))
        sizes = (
            10 ** random.uniform(-7, 4, (count, 2)) if seed % 3 == 0 else random.uniform(20, 200, (count, 2))
        )
        rows = np.c_[
            corners, corners + sizes, random.choice([0, 0.2, 0.9, 7], count), random.integers(0, 9, count)
        ]
        time += random.choice([0, 1e-9, 0.03, 0.03, 1, 1e9], p=[0.1, 0.1, 0.4, 0.3, 0.08, 0.02])
        looks = random.choice([0, 1, -1, 1e30, np.nan], (count, 17), p=[0.3, 0.34, 0.34, 0.01, 0.01])
        tracks = tracker.update(rows, time=time, embeddings=looks if seed % 2 else None)
        assert np.isfinite(tracks.boxes).all()
        assert (tracks.boxes[:, 2:] > tracks.boxes[:, :2]).all()
        assert len(set(tracks.ids)) == len(tracks)


def test_any_array_type_gives_the_same_tracks():
    rows = np.array([person(10, score=1), person(200, score=1)])
    expected = Tracker().update(rows).boxes
    frozen = rows.astype(float)
    frozen.flags.writeable = False
    for form in (rows.astype(np.float32), np.asfortranarray(rows), rows[:, :5], rows.tolist(), frozen):
        assert np.array_equal(Tracker().update(form).boxes, expected)


def test_the_caller_owns_the_arrays():
    tracker = Tracker()
    first = tracker.update([person(10)])
    first.boxes[:] = first.ids[:] = 0
    assert tracker.update([person(10)]).ids.tolist() == [1]
    assert not first.boxes.any()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"detections": [[1, 2, 3, 4]]}, "N×5 or N×6"),
        ({"detections": person(1)}, "N×5 or N×6"),
        ({"detections": [["a"] * 5]}, "must be rows"),
        ({"detections": np.ones((MAX_DETECTIONS + 1, 5))}, "limit is 10,000"),
        ({"detections": [person(0, score=0, label=0.9)]}, "class of 0.9"),
        ({"detections": [person(0, score=90)]}, "score of 90"),
        ({"time": -1}, "went back"),
        ({"time": np.nan}, "finite"),
        ({"camera_motion": np.eye(3)}, "2×3"),
        ({"camera_motion": np.zeros((2, 3))}, "flatten"),
        ({"camera_motion": [[1, 0, np.nan], [0, 1, 0]]}, "finite"),
        ({"embeddings": np.ones((2, 8))}, "a row for each"),
        ({"embeddings": np.ones((1, 9))}, "had 8 before"),
        ({"frame": np.zeros((9, 9), np.uint8)}, "H×W×3"),
    ],
)
def test_a_refused_call_changes_nothing(arguments, words):
    tracker, twin = Tracker(), Tracker()
    for one in (tracker, twin):
        one.update([person(0)], embeddings=np.ones((1, 8)))
    with pytest.raises(ValueError, match=words):
        tracker.update(**{"detections": [person(2)], **arguments})
    assert np.array_equal(tracker.update([person(3)]).boxes, twin.update([person(3)]).boxes)


@pytest.mark.parametrize(
    "arguments",
    [
        {"fps": 0},
        {"fps": np.nan},
        {"frame_size": (480, 640, 3)},
        {"high_score": 50},
        {"hihg_score": 1},
        {"first_id": 0},
    ],
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        Tracker(**arguments)


def test_supervision_goes_in_and_comes_back():
    supervision = pytest.importorskip("supervision")
    rows = np.array([person(10, label=2), person(200)])
    tracker = Tracker()
    found = supervision.Detections(rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int))
    back = tracker.update(found).to_supervision()
    order = back.data["detection_index"]
    assert sorted(back.tracker_id) == [1, 2]
    assert np.array_equal(back.xyxy, found.xyxy[order])
    assert np.array_equal(back.class_id, found.class_id[order])
    assert (tracker.update(supervision.Detections.empty()).detection_index == -1).all()


def test_boxes_alone_load_no_heavy_library():
    code = "import sys, edge_mot; edge_mot.Tracker().update([]); print({'cv2', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_second_thread_is_refused():
    crowd = np.array([person(k % 100, k // 100) for k in range(600)], float)
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(one.update, crowd) for one in [Tracker() for _ in range(30)] for _ in range(3)]
    errors = {str(call.exception()) for call in calls if call.exception()}
    assert errors == {"one tracker was called from two threads at once"}
