"""Small labelled footage."""

from pathlib import Path

import cv2
import numpy as np

from edge_mot.training.judging.objects import number_objects
from edge_mot.training.judging.split import ClipPortion, Split
from edge_mot.training.labels.clips import Clip, Labels
from edge_mot.training.learning.dataset import load_dataset
from tests.footage import picture, square_at, write_sequence_info


def square_rows(frames=60):
    return np.array([(index + 1, 7, *square_at(index), 1, 1, 1) for index in range(frames)], float)


def write_truth(folder, rows, names=None):
    (folder / "gt").mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / "gt/gt.txt", rows, "%g", ",")
    if names is not None:
        (folder / "gt/labels.txt").write_text(names)
    return folder


def write_frames(folder, images):
    folder.mkdir(parents=True)
    for number, image in enumerate(images, 1):
        cv2.imwrite(str(folder / f"{number:06}.bmp"), image)
    return folder


def write_sequence(folder, frames=60, rows=None, names=None):
    """The moving square, labelled."""
    write_frames(folder / "img1", map(picture, range(frames)))
    write_sequence_info(folder, frames)
    return write_truth(folder, square_rows(frames) if rows is None else rows, names)


def parade_rows(count=10, frames=8):
    """Squares that cross one after another, each for some frames."""
    return np.array(
        [
            (frames * one + step + 1, one + 1, 20 + 8 * step, 8 + 28 * (one % 3), 24, 24, 1, 1, 1)
            for one in range(count)
            for step in range(frames)
        ],
        float,
    )


def write_parade(folder, count=10, names=None):
    rows = parade_rows(count)
    images = np.full((len(rows), 96, 160, 3), 40, np.uint8)
    for image, (x, y, w, h) in zip(images, rows[:, 2:6].astype(int), strict=True):
        image[y : y + h, x : x + w] = (0, 0, 255)
    write_frames(folder / "img1", images)
    write_sequence_info(folder, len(rows))
    return write_truth(folder, rows, names)


def clip_of(rows, video="gate", start=0, length=None):
    """At 10 fps, with no pictures. The rows count classes from 1, as a file does."""
    frames = np.arange(1, (length or int(rows[:, 0].max())) + 1)
    return Clip(Path(video), video, start, (1920, 1080), 10.0, frames, rows[:, :8] - np.eye(8)[7])


def labels_of(*clips):
    return Labels(list(clips), ("person", "car"), model_labelled=True)


def portions_of(clips):
    """With every frame held out."""
    return [
        ClipPortion(clip, own, clip.frames) for clip, own in zip(clips, number_objects(clips), strict=True)
    ]


def whole_dataset(labels, size=(160, 96), unseen=()):
    """With no frame set aside."""
    split = Split(portions_of(labels.clips), [], np.array(unseen, int), 1)
    return load_dataset(split, labels.class_names, size)
