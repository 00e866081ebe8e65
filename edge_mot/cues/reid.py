"""The cue of a re-identification network, and the few detections that are worth its time."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Array, Image, Vectors
from edge_mot.cues.cue import Cue, DetectedFrame
from edge_mot.kernels import iou_matrix

MOST_CROPS = 8
_OWN_OVERLAP, _RIVAL_SHARE, _CLEAR_OVERLAP = 0.5, 0.7, 0.2
_REFRESH_SECONDS = 2.0


class Embedder(Protocol):
    """A network that describes the boxes in an image."""

    def embed(self, image: Image, boxes: Array, /) -> Vectors: ...


class Reidentification(Cue):
    """A network's descriptors of returns and new objects, then of ambiguous matches.

    Those need something to be compared with, so a track in clear view is also described every two seconds.
    """

    def __init__(self, network: Embedder) -> None:
        self._network = network
        self._described_at: dict[int, float] = {}

    def describe(self, seen: DetectedFrame) -> Vectors | None:
        rows, frame = seen.detections.rows, seen.frame
        if frame is None or not frame.has_pixels:
            return None
        chosen = self.choose(rows, np.flatnonzero(seen.confident), seen.tracks, frame.time)
        if not len(chosen):
            return None
        vectors = self._network.embed(frame.bgr(), rows[chosen, :4])
        described = np.zeros((len(rows), vectors.shape[1]), np.float32)
        described[chosen] = vectors
        return described

    def choose(
        self, rows: Array, sure: NDArray[np.intp], tracks: Tracks | None, time: float
    ) -> NDArray[np.intp]:
        """Some of `sure`, which are indices into `rows`, given the newest tracks."""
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
