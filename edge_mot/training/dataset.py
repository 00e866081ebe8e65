"""From labels to what the student trains on: its size, the footage held out, and the frames in memory."""

import math
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.errors import EdgeMotError
from edge_mot.inference.letterbox import Size, letterbox
from edge_mot.offline.table import BOX, CLASS, CONSIDER, FRAME, ID, Table, by_frame
from edge_mot.training.labels import Clip, Labels, corners
from edge_mot.video import Frame, open_source
from edge_mot.video.frame import Image

LEAST_FRAMES = 50
_LEAST_BOXES = 50
_MOST_FRAMES = 10_000
_HELD_OUT = 0.1
_MOST_HELD_OUT = 300

_USUAL_SIDE, _SMALL_SIDE = 32, 20
"""The student sees the median object, and at least nine in ten, as large as a square of these sides."""
_USUAL_GAP = 28
"""And the median object at least this far from the next: in a crowd, peaks would run together."""
_MOST_PIXELS = 1280 * 736
_REACH_AT_16 = 160
"""The longest object that a backbone sees whole at a stride of 16."""
_LONGEST_PAIR = 0.35
"""The most seconds between the frames of a pair, unless they are consecutive."""


@dataclass(frozen=True)
class Shot:
    """One frame as the student takes it, with its boxes as corners in that picture."""

    jpeg: NDArray[np.uint8]
    content: Size
    """The part that is not padding."""
    boxes: NDArray[np.float64]
    classes: NDArray[np.int64]
    identities: NDArray[np.int64]
    ignored: NDArray[np.float64]
    earlier: int
    """How many of the shots before it can be its pair."""

    def image(self) -> Image:
        return cast(Image, cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR))


@dataclass(frozen=True)
class Dataset:
    shots: list[Shot]
    class_names: tuple[str, ...]
    identities: int
    size: Size
    crop: int
    """The side of the squares that are trained on."""
    coarsest: int
    """The coarsest stride that these objects need."""
    held_out: list[Clip]


def load_dataset(
    labels: Labels, size: Size | None = None, advance: Callable[[], None] = lambda: None
) -> Dataset:
    """Check that there is enough to learn from, set the end of each video aside, and read the rest."""
    frames = sum(len(clip.frames) for clip in labels.clips)
    boxes = sum(len(_objects(clip)) for clip in labels.clips)
    if boxes < _LEAST_BOXES:
        names = textwrap.shorten(", ".join(labels.class_names), 80, placeholder=" …")
        raise EdgeMotError(
            f"there is too little to learn from: the labels hold {boxes} boxes of {names}, and training "
            f"needs {_LEAST_BOXES}; give footage in which they are in view"
        )
    if frames < LEAST_FRAMES:
        raise EdgeMotError(f"the labels cover {frames} frames, and training needs {LEAST_FRAMES}")
    labels = _without_unseen_classes(labels)
    size = _input_size(labels.clips, size)
    longest = np.percentile(_sides(labels.clips, size).max(axis=1), 95)
    crop = min(max(192, _multiple(1.6 * longest)), 512)
    trained, held_out = hold_out(labels.clips)
    if not any(len(_objects(clip)) for clip in trained):
        raise EdgeMotError("all the labelled objects are on the last frames, which are held out; label more")
    step = math.ceil(frames / _MOST_FRAMES)
    shots: list[Shot] = []
    identities = 0
    for clip in trained:
        table = clip.table.copy()
        objects = table[:, CONSIDER] != 0
        own, numbers = np.unique(table[objects, ID], return_inverse=True)
        table[objects, ID] = identities + numbers
        identities += len(own)
        for shot in _shots(replace(clip, table=table, frames=clip.frames[::step]), size):
            shots.append(shot)
            advance()
    coarsest = 16 if longest <= _REACH_AT_16 else 32
    return Dataset(shots, labels.class_names, identities, size, crop, coarsest, held_out)


def hold_out(clips: list[Clip]) -> tuple[list[Clip], list[Clip]]:
    """The clips to train on, and those held out: from where the last tenth of each video's boxes begins."""
    trained, held = [], []
    for _, group in groupby(clips, lambda clip: clip.video):
        own = list(group)
        # The little that an empty frame counts for lets a video with no objects be split too.
        counts = np.concatenate([[len(rows) + 1e-3 for rows in by_frame(_objects(c), c.frames)] for c in own])
        cut = int(np.searchsorted(counts.cumsum(), (1 - _HELD_OUT) * counts.sum())) + 1
        cut, start = min(cut, len(counts) - 1), 0
        for clip in own:
            first, last = (max(0, end - start) for end in (cut, cut + _MOST_HELD_OUT))
            trained.append(_part(clip, np.r_[clip.frames[:first], clip.frames[last:]]))
            held.append(_part(clip, clip.frames[first:last]))
            start += len(clip.frames)
    return [clip for clip in trained if len(clip.frames)], [clip for clip in held if len(clip.frames)]


def labelled_frames(clip: Clip) -> Iterator[tuple[Frame, Table]]:
    """Each labelled frame of a clip, and its rows."""
    wanted = dict(zip(clip.frames.tolist(), by_frame(clip.table, clip.frames), strict=True))
    with open_source(clip.pictures, fps=clip.fps) as source:
        for frame in source:
            if (rows := wanted.pop(frame.index + 1, None)) is not None:
                yield frame, rows
            if not wanted:
                return
    raise EdgeMotError(f"the labels go on to frame {max(wanted)}, but {clip.pictures} ends before it")


def _without_unseen_classes(labels: Labels) -> Labels:
    """A class that is never seen would take memory and time, and promise what the student cannot do."""
    seen = np.unique(np.concatenate([_objects(clip)[:, CLASS] for clip in labels.clips]))
    clips = [replace(clip, table=clip.table.copy()) for clip in labels.clips]
    for clip in clips:
        clip.table[:, CLASS] = np.searchsorted(seen, clip.table[:, CLASS])
    return replace(labels, clips=clips, class_names=tuple(labels.class_names[int(kind)] for kind in seen))


def _shots(clip: Clip, size: Size) -> Iterator[Shot]:
    times = (clip.frames - 1) / clip.fps
    for number, (frame, rows) in enumerate(labelled_frames(clip)):
        prepared = letterbox(frame, size, "top-left")
        boxes = corners(rows) * np.tile(np.divide(prepared.content_size, frame.size), 2)
        objects = rows[:, CONSIDER] != 0
        classes, identities = rows[objects][:, [CLASS, ID]].astype(np.int64).T
        earlier = number - int(np.searchsorted(times, times[number] - max(_LONGEST_PAIR, 1.5 / clip.fps)))
        jpeg = cv2.imencode(".jpg", prepared.image, [cv2.IMWRITE_JPEG_QUALITY, 97])[1]
        yield Shot(jpeg, prepared.content_size, boxes[objects], classes, identities, boxes[~objects], earlier)


def _objects(clip: Clip) -> Table:
    return np.asarray(clip.table[clip.table[:, CONSIDER] != 0])


def _part(clip: Clip, frames: NDArray[np.int64]) -> Clip:
    return replace(clip, frames=frames, table=clip.table[np.isin(clip.table[:, FRAME], frames)])


def _sides(clips: list[Clip], size: Size) -> NDArray[np.float64]:
    """Every object's width and height, in an input of this size."""
    return np.concatenate([_objects(clip)[:, BOX][:, 2:] * min(np.divide(size, clip.size)) for clip in clips])


def _input_size(clips: list[Clip], asked: Size | None) -> Size:
    if asked is not None:
        return _multiple(asked[0]), _multiple(asked[1])
    busiest = max(clips, key=lambda clip: len(_objects(clip)))
    frame = busiest.size
    small, usual = np.percentile(np.sqrt(_sides(clips, frame).prod(axis=1)), [10, 50])
    needed = max(_USUAL_SIDE / usual, _SMALL_SIDE / small, _USUAL_GAP / _median_gap(busiest))
    scale = min(needed, 1, math.sqrt(_MOST_PIXELS / math.prod(frame)))
    width = max(160, 32 * round(scale * frame[0] / 32))
    return width, _multiple(width * frame[1] / frame[0] - 4)  # A sliver less is better than a row of padding.


def _median_gap(clip: Clip) -> float:
    """From an object's centre to the nearest other's."""
    gaps = []
    for rows in by_frame(_objects(clip), clip.frames):
        centres = rows[:, 2:4] + rows[:, 4:6] / 2
        distances = np.linalg.norm(centres[:, None] - centres, axis=2)
        gaps += distances.min(axis=1, where=distances > 0, initial=math.inf).tolist()
    return float(np.median(gaps))


def _multiple(side: float) -> int:
    return 32 * max(1, math.ceil(side / 32))
