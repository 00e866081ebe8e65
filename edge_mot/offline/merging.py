"""Joining tracks that are one object's, broken by an occlusion."""

import bisect
from dataclasses import dataclass

import numpy as np

from edge_mot.core.types import Array
from edge_mot.offline.paths import TrackPath, joined, steadied

_LONGEST_BREAK = 3.0
_VELOCITY_SECONDS = 1.0
_MAX_MISS = 0.6
"""How far each track's straight continuation may miss the other, in box sizes."""
_SIZE_WEIGHT = 1.5
_GAP_COST = 0.1
"""Box sizes for each second of the gap."""
_MAX_SHARED_JOLT = 0.25


@dataclass(frozen=True)
class _End:
    frame: int
    box: Array
    velocity: Array
    """Of the centre, per frame, without the camera's share."""


def merge(paths: list[TrackPath], fps: float, motion: Array | None) -> list[TrackPath]:
    """Join each track's end to a later start where both, carried across the gap, arrive at the other."""
    paths = sorted(paths, key=lambda path: path.frames[0])
    window = max(round(_VELOCITY_SECONDS * fps), 2)
    starts = [_end(path.rows(path.frames <= path.frames[0] + window), 0, motion) for path in paths]
    start_frames = [start.frame for start in starts]
    links = []
    for i, path in enumerate(paths):
        end = _end(path.rows(path.frames >= path.frames[-1] - window), -1, motion)
        first, last = (bisect.bisect(start_frames, end.frame + gap) for gap in (0, _LONGEST_BREAK * fps))
        if first < last:
            misses = _misses(end, starts[first:last], fps, motion)
            links += [(misses[j], i, first + int(j)) for j in np.flatnonzero(misses < _MAX_MISS)]

    successor: dict[int, int] = {}
    continued = set()
    for _, earlier, later in sorted(links):
        if earlier not in successor and later not in continued:
            successor[earlier] = later
            continued.add(later)
    chains = [[i] for i in range(len(paths)) if i not in continued]
    for chain in chains:
        while chain[-1] in successor:
            chain.append(successor[chain[-1]])
    return [joined([paths[i] for i in chain]) for chain in chains]


def camera_is_still(paths: list[TrackPath], fps: float) -> bool:
    """Judged from the tracks: a moving camera jolts them all at once, and objects seldom do."""
    lag = max(round(0.2 * fps), 1)
    frames, jolts = [np.empty(0, np.int64)], [np.empty((0, 2))]
    for path in paths:
        middle = np.flatnonzero(
            np.isin(path.frames - lag, path.frames) & np.isin(path.frames + lag, path.frames)
        )
        before, after = (np.searchsorted(path.frames, path.frames[middle] + step) for step in (-lag, lag))
        jolt = (path.boxes[before] + path.boxes[after] - 2 * path.boxes[middle])[:, :2]
        frames.append(path.frames[middle])
        jolts.append(jolt / (np.linalg.norm(jolt, axis=1, keepdims=True) + 0.02 * path.boxes[middle, 3:]))
    frame, jolt = np.concatenate(frames), np.concatenate(jolts)
    together = sum(np.bincount(frame, column) ** 2 for column in jolt.T)
    alone, others = np.bincount(frame, (jolt**2).sum(axis=1)), np.bincount(frame) - 1
    # The correlation between the accelerations of tracks that are in view together.
    return float((together - alone).sum() / ((alone * others).sum() + 1)) < _MAX_SHARED_JOLT


def _end(piece: TrackPath, side: int, motion: Array | None) -> _End:
    frames, boxes, drift = steadied(piece, motion)
    time = frames - frames.mean()
    velocity = time @ boxes[:, :2] / max(time @ time, 1e-9)
    # Boxes are at their worst where a track breaks, so the fitted line stands in for the last one.
    box = boxes.mean(axis=0) + drift[side]
    box[:2] += velocity * time[side]
    box[2:] = np.maximum(box[2:], piece.boxes[side, 2:] / 2)
    return _End(int(frames[side]), box, velocity)


def _misses(end: _End, starts: list[_End], fps: float, motion: Array | None) -> Array:
    gaps = np.array([start.frame - end.frame for start in starts])
    boxes = np.array([start.box for start in starts])
    velocities = np.array([start.velocity for start in starts])
    carried = np.tile(end.box, (gaps.max() + 1, 1))
    if motion is not None:
        for step, warp in enumerate(motion[end.frame : end.frame + gaps.max()]):
            carried[step + 1, :2] = warp[:, :2] @ carried[step, :2] + warp[:, 2]
            carried[step + 1, 2:] = carried[step, 2:] * np.linalg.norm(warp[:, :2], axis=0)
    origin = carried[gaps]
    size = (origin[:, 2:] + boxes[:, 2:]) / 2
    # Objects keep to their height in the picture.
    scale = np.sqrt(size.prod(axis=1, keepdims=True)) * [1, 0.5]
    travel = boxes[:, :2] - origin[:, :2]
    forward, backward = (
        np.linalg.norm((travel - velocity * gaps[:, None]) / scale, axis=1)
        for velocity in (end.velocity, velocities)
    )
    wider, taller = np.abs(np.log(boxes[:, 2:] / origin[:, 2:])).T
    resize = taller + np.maximum(wider - 0.4, 0)  # A stride or an occluder changes the width by less.
    misses: Array = (forward + backward) / 2 + _SIZE_WEIGHT * resize + _GAP_COST * gaps / fps
    return misses
