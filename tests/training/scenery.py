"""Small labelled footage."""

import cv2
import numpy as np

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
