"""A file of detections in the place of a detector."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.mot import read_rows
from edge_mot.video import Frame

MAX_FRAMES = 10_000_000
_MAX_CLASSES = 10_000


class RecordedDetector:
    """Answers each frame with its rows of `frame,id,x,y,w,h[,score[,class]]`."""

    def __init__(self, path: str | PathLike[str]) -> None:
        table = read_rows(path)
        _check(table, path)
        table = table[np.argsort(table[:, 0], kind="stable")]
        classes = _classes(table)
        self._frame_numbers = table[:, 0].astype(np.int64)
        self._rows = np.zeros((len(table), 6))
        self._rows[:, :2] = table[:, 2:4]
        with np.errstate(invalid="ignore", over="ignore"):  # The tracker drops and counts such rows.
            self._rows[:, 2:4] = table[:, 2:4] + table[:, 4:6]
        self._rows[:, 4] = _scores(table, path)
        self._rows[:, 5] = 0 if classes is None else classes
        self._path = path
        self._has_classes = classes is not None
        self._answer = Detections(self._rows[:0])

        self.name = Path(path).stem
        self.last_frame = int(self._frame_numbers[-1])
        self.class_names = ["object"] if classes is None else [str(i) for i in range(int(classes.max()) + 1)]
        self.description = f"{len(table):,} detections from {path}"

    def class_indices(self, names: Sequence[str]) -> list[int]:
        """The classes that `--classes` names, which in a file are numbers."""
        if not self._has_classes:
            raise EdgeMotError(f"{self._path} has no classes in its eighth column; leave out --classes")
        present = [str(int(number)) for number in np.unique(self._rows[:, 5])]
        for name in names:
            if name not in present:
                raise EdgeMotError(f"{self._path} has no class {name!r}; it has {', '.join(present[:80])}")
        return [int(name) for name in names]

    def prepare(self, frame: Frame) -> int:
        return frame.index + 1

    def submit(self, prepared: int, classes: Sequence[int] | None = None) -> None:
        start, stop = np.searchsorted(self._frame_numbers, (prepared, prepared + 1))
        rows = self._rows[start:stop]
        self._answer = Detections(rows if classes is None else rows[np.isin(rows[:, 5], classes)])

    def collect(self) -> Detections:
        return self._answer


def _check(table: NDArray[np.float64], path: str | PathLike[str]) -> None:
    if not len(table):
        raise EdgeMotError(f"{path} is empty: it holds no detections")
    if table[:, 0].min() < 1:
        raise EdgeMotError(f"{path} has a frame 0, but frames count from 1; add 1 to its first column")
    if table[:, 0].max() > MAX_FRAMES:
        raise EdgeMotError(f"{path} has frame {table[:, 0].max():.0f}; the limit is {MAX_FRAMES:,} frames")
    if (np.abs(table[:, 2:6]) <= 1.5).all():
        raise EdgeMotError(f"{path} gives its boxes as fractions of the frame; they must be in pixels")


def _scores(table: NDArray[np.float64], path: str | PathLike[str]) -> NDArray[np.float64]:
    if table.shape[1] < 7 or (table[:, 6] == -1).all():  # The format's mark for a value that is not given.
        return np.ones(len(table))
    scores = table[:, 6]
    # MOTChallenge's own DPM scores stray a little outside 0 to 1; per cents would all count as certain.
    if 2 * np.count_nonzero(scores > 5) > len(scores):
        raise EdgeMotError(f"{path}: scores (the seventh column) must run from 0 to 1, not in per cent")
    return scores


def _classes(table: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """The eighth column, unless it is unused (-1) or holds MOT15's positions in the world."""
    if table.shape[1] < 8:
        return None
    column = table[:, 7]
    return column if ((column >= 0) & (column < _MAX_CLASSES) & (column == column.round())).all() else None
