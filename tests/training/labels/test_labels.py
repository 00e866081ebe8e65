"""Reading the labels that a user gives."""

import numpy as np
import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.training.labels.certainty import ROUGH
from edge_mot.training.labels.clips import read_labels, write_labels
from edge_mot.training.labels.matching import Agreement, agreement
from edge_mot.training.labels.provenance import Provenance, write_provenance
from tests.footage import write_video
from tests.training.scenery import square_rows, write_sequence, write_truth


def test_what_is_written_is_read_back(tmp_path):
    folder = write_sequence(tmp_path / "walk", 3)
    table = np.array([[1, 4, 1.5, 2, 30, 40, 1, 1], [1, 5, 50, 2, 30, 40, 0, 0], [3, 6, 9, 9, 9, 9, 1, 0]])
    write_labels(folder, table, ["person", "traffic light"])
    labels = read_labels(tmp_path)
    assert labels.class_names == ("person", "traffic light") and not labels.model_labelled
    assert labels.clips[0].table.tolist() == table.tolist()
    assert labels.clips[0].frames.tolist() == [1, 3]  # Frame 2 may be full of unlabelled people.


def test_classes_are_matched_by_name_across_sequences(tmp_path):
    write_sequence(tmp_path / "a", 2, names="\ufeffCar \r\nperson\r\n\r\n")
    write_sequence(tmp_path / "b", 2, names="Person\ncar\n")
    labels = read_labels(tmp_path, ["PERSON", "car"])
    assert [clip.table[:, 7].tolist() for clip in labels.clips] == [[1, 1], [0, 0]]
    assert [len(clip.table) for clip in read_labels(tmp_path, ["car"]).clips] == [2, 0]


@pytest.mark.parametrize(
    ("ends", "names", "classes"),
    [
        ([[1, -1, -1], [2, -1, -1]], "person\ncar", [0, 1]),
        ([[2.0, 3.5, 0], [-4.5, 3.5, 0]], None, [0, 0]),  # MOT15's places in the world.
        ([[-1, -1, -1]] * 2, "person", [0, 0]),
        ([[-1, -1, -1]] * 2, "person\ncar", None),
        ([[], []], "person\ncar", None),
    ],
)
def test_classes_are_read_from_ten_columns_and_never_guessed(tmp_path, ends, names, classes):
    folder = write_sequence(tmp_path / "walk", 2, np.hstack([square_rows(2)[:, :7], ends]), names)
    if classes is None:
        with pytest.raises(EdgeMotError, match="names several classes"):
            read_labels(folder)
    else:
        assert read_labels(folder).clips[0].table[:, 7].tolist() == classes


def test_labels_are_not_given_to_one_of_two_videos_of_their_name(tmp_path):
    videos = [write_video(tmp_path / name) for name in ("gate.mp4", "gate.mkv")]
    with pytest.raises(EdgeMotError, match="could label"):
        read_labels(write_truth(tmp_path / "gate", square_rows(5)), footage=videos)


def test_pictures_may_come_from_the_footage(tmp_path):
    folder, video = write_truth(tmp_path / "labels", square_rows(5)[:, :6]), write_video(tmp_path / "a.mp4")
    labels = read_labels(folder, ["cart"], [video])
    assert (labels.clips[0].pictures, labels.class_names) == (video, ("cart",))
    with pytest.raises(EdgeMotError, match="no pictures"):
        read_labels(folder)


@pytest.mark.parametrize(
    ("scale", "message"),
    [
        ([1, 1, 1, 1, 1, 1, 1, 0, 1], "has class 0.*count from 1"),
        ([1, 1, 1, 1, -1, 1, 1, 1, 1], "ID 7 on frame 1 has no width"),
        ([1, 1, 0.01, 0.01, 0.01, 0.01, 1, 1, 1], "fractions"),
        ([1, 1, 9, 9, 9, 9, 1, 1, 1], "belong together"),
    ],
)
def test_wrong_labels_are_named(tmp_path, scale, message):
    with pytest.raises(EdgeMotError, match=message):
        read_labels(write_sequence(tmp_path / "walk", 3, square_rows(3) * scale))


def test_agreement_counts_misses_and_inventions():
    labels = np.array([[f, 1, 0, 0, 9, 9, 1, 0] for f in range(1, 6)] + [[1, 2, 50, 0, 9, 9, 0, 0]], float)
    found = labels[[0, 1, 2, 3, 5, 5]].copy()
    found[2, 1], found[3, 7], found[5, 2] = 9, 1, 80  # A switch, another class, and a box on nothing.
    assert agreement(found, labels, np.arange(1, 6)) == Agreement(labelled=5, found=5, matched=3)


@pytest.mark.parametrize(("high", "low", "rough"), [(0.9, 0.4, 21), (0.9, 0.7, 1), (0.3, 0.3, 1)])
def test_labels_that_the_teachers_were_unsure_of_are_rough_but_never_most(tmp_path, high, low, rough):
    folder, found = write_sequence(tmp_path / "walk"), square_rows()[1:]  # The first was filled in.
    found[:, 6], found[:20, 6] = high, low
    (folder / "det").mkdir()
    np.savetxt(folder / "det/det.txt", found, "%g", ",")
    assert (read_labels(folder).clips[0].table[:, 6] == 1).all()  # A person's labels are exact.
    write_provenance(folder, Provenance("walk", 1, ""))
    assert read_labels(folder).clips[0].table[:, 6].tolist() == [ROUGH] * rough + [1] * (60 - rough)
