"""A file of detections in the place of a detector."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.classes import MAX_CLASSES
from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector, Request
from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.mot import check_frame_numbers, read_rows


class RecordedDetector(Detector):
    """A detector that answers each frame with its rows of `frame,id,x,y,w,h[,score[,class]]`."""

    def __init__(self, path: str | PathLike[str]) -> None:
        table = read_rows(path)
        if not len(table):
            raise EdgeMotError(f"{path} is empty: it holds no detections")
        check_frame_numbers(table, path)
        if (np.abs(table[:, 2:6]) <= 1.5).all():
            raise EdgeMotError(f"{path} gives its boxes as fractions of the frame; they must be in pixels")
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

        self.name = Path(path).stem
        self.last_frame = int(self._frame_numbers[-1])
        names = ["object"] if classes is None else [str(i) for i in range(int(classes.max()) + 1)]
        super().__init__(names, f"{len(table):,} detections from {path}")

    def check_classes(self, names: Sequence[str] | None) -> None:
        """Refuse a choice of classes, which in a file are numbers, that would leave nothing to track."""
        if names and not self._has_classes:
            raise EdgeMotError(f"{self._path} has no classes in its eighth column; leave out --classes")
        present = [str(int(number)) for number in np.unique(self._rows[:, 5])]
        for name in names or ():
            if name not in present:
                raise EdgeMotError(f"{self._path} has no class {name!r}; it has {', '.join(present[:80])}")

    def rows(self, index: int) -> NDArray[np.float64]:
        """The detections of a frame, which counts from 0."""
        return self._rows[slice(*np.searchsorted(self._frame_numbers, (index + 1, index + 2)))].copy()

    def _finish(self, request: Request) -> Detections:
        return Detections(self.rows(request.prepared.index))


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
    return column if ((column >= 0) & (column < MAX_CLASSES) & (column == column.round())).all() else None
