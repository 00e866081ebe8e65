"""Which labelled tracks are of one object.

A track breaks when its object is hidden, and a parked car gets another in each clip. Counting those as
different objects would let a student be judged on what it was trained on. In doubt, tracks are joined.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Array
from edge_mot.kernels import iou_matrix
from edge_mot.offline.table import CLASS, CONSIDER, FRAME, ID, Table, by_track, corners
from edge_mot.training.labels.clips import Clip

_HIDDEN_SECONDS = 3.0
"""A track that starts this soon after another ended, where that one was or was heading, continues it."""
_STRAYING = 0.5
"""How many of its own sizes an object may stray from its heading in a second, beyond the first."""
_STILL_SECONDS = 2.0
_SAME_PLACE = 0.5
"""The IoU by which a box has stayed for that long, and by which it is in the same place after any gap."""


class _TrackEndpoint(NamedTuple):
    """A track's first or last sighting."""

    video: int
    time: float
    kind: float
    still: bool
    box: Array
    velocity: Array


def number_objects(clips: Sequence[Clip]) -> list[NDArray[np.int64]]:
    """For each clip, the object that each row of its table shows, or -1 for a row not to consider."""
    videos = list(dict.fromkeys(clip.video for clip in clips))
    starts: list[_TrackEndpoint] = []
    ends, track_of_rows = [], []
    for clip in clips:
        if (clip.objects[:, ID] < 0).any():
            raise EdgeMotError(
                f"the labels of {clip.pictures} have an ID of -1; give each object an ID of its own, "
                "so that some can be set aside to judge the student by"
            )
        tracks = sorted(by_track(clip.objects), key=lambda rows: rows[0, ID])
        numbers = len(starts) + np.searchsorted([rows[0, ID] for rows in tracks], clip.table[:, ID])
        track_of_rows.append(np.where(clip.table[:, CONSIDER] != 0, numbers, -1))
        starts += [_end(rows, clip, videos.index(clip.video)) for rows in tracks]
        ends += [_end(rows[::-1], clip, videos.index(clip.video)) for rows in tracks]
    objects = np.unique(_first_tracks(starts, ends), return_inverse=True)[1]
    return [np.append(objects, -1)[tracks] for tracks in track_of_rows]


def _end(rows: Table, clip: Clip, video: int) -> _TrackEndpoint:
    """A track's endpoint, at the first of these rows."""
    rows = rows[abs(rows[:, FRAME] - rows[0, FRAME]) <= _STILL_SECONDS * clip.fps]
    boxes, frames = corners(rows), rows[-1, FRAME] - rows[0, FRAME]
    velocity = (boxes[-1] - boxes[0]).reshape(2, 2).mean(axis=0) * clip.fps / (frames or 1)
    still = bool(iou_matrix(boxes[:1], boxes).min() >= _SAME_PLACE)
    return _TrackEndpoint(
        video, (clip.start + rows[0, FRAME]) / clip.fps, rows[0, CLASS], still, boxes[0], velocity
    )


def _first_tracks(starts: list[_TrackEndpoint], ends: list[_TrackEndpoint]) -> NDArray[np.int64]:
    """For each track, the earliest of those that it continues. Each is continued once, by the best."""
    firsts, free = np.arange(len(starts)), np.ones(len(ends), bool)
    if not ends:
        return firsts
    videos, times, kinds, still, boxes, velocities = map(np.array, zip(*ends, strict=True))
    for track in sorted(range(len(starts)), key=lambda track: starts[track][:2]):
        start = starts[track]
        gaps = np.where(videos == start.video, start.time - times, np.where(videos < start.video, np.inf, 0))
        steps = (boxes[:, :2] + boxes[:, 2:] - start.box[:2] - start.box[2:]) / 2
        lapse = gaps.clip(0, _HIDDEN_SECONDS)
        strayed = np.linalg.norm(steps + velocities * lapse[:, None], axis=1) / (1 + _STRAYING * lapse)
        size = np.sqrt(np.prod(start.box[2:] - start.box[:2]))
        distances = np.minimum(np.linalg.norm(steps, axis=1), strayed) / size
        stayed = still & start.still & (iou_matrix(start.box[None], boxes)[0] >= _SAME_PLACE)
        hidden = (gaps <= _HIDDEN_SECONDS) & (distances <= 1)
        if len(choices := np.flatnonzero(free & (gaps > 0) & (kinds == start.kind) & (stayed | hidden))):
            before = choices[distances[choices].argmin()]
            firsts[track], free[before] = firsts[before], False
    return firsts
