"""Choosing the few detections that are worth a re-ID network's time."""

import numpy as np
from numpy.typing import NDArray

from edge_mot.kernels import iou_matrix
from edge_mot.tracking import Tracks
from edge_mot.tracking.scores import confident

MOST_CROPS = 8
_OWN_OVERLAP, _RIVAL_SHARE, _CLEAR_OVERLAP = 0.5, 0.7, 0.2
_REFRESH_SECONDS = 2.0


class ReidChoice:
    """Picks returns and new objects, then ambiguous matches.

    Those need something to be compared with, so a track in clear view is also described every two seconds.
    """

    def __init__(self, high_score: float | None) -> None:
        self._high_score = high_score
        self._described_at: dict[int, float] = {}

    def __call__(self, rows: NDArray[np.float64], tracks: Tracks | None, time: float) -> NDArray[np.intp]:
        """Indices into `rows`, given the newest tracks."""
        sure = np.flatnonzero(confident(rows, self._high_score))
        if tracks is None or not len(tracks):
            return sure[:MOST_CROPS]
        overlaps = iou_matrix(rows[sure, :4], tracks.boxes)
        nearest = overlaps.argmax(axis=1)
        second, best = np.sort(np.pad(overlaps, ((0, 0), (1, 0))), axis=1)[:, -2:].T
        ids = tracks.ids[nearest].tolist()
        self._described_at = {
            key: at for key, at in self._described_at.items() if time - at < _REFRESH_SECONDS
        }
        returning = (best < _OWN_OVERLAP) | tracks.hidden[nearest]
        stale = (second < _CLEAR_OVERLAP) & np.array([key not in self._described_at for key in ids], bool)
        urgency = np.select([returning, second > _RIVAL_SHARE * best, stale], [3, 2, 1])
        chosen = np.argsort(-urgency, kind="stable")[: min(np.count_nonzero(urgency), MOST_CROPS)]
        self._described_at.update({ids[n]: time for n in chosen if urgency[n] == 1})
        return sure[chosen]
