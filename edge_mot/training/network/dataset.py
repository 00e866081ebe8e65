"""From labels to what the student trains on: the footage held out, and the frames in memory."""

import math
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image, Size
from edge_mot.inference.models.letterbox import letterbox
from edge_mot.offline.table import CLASS, CONSIDER, FRAME, ID, Table, by_frame
from edge_mot.training.labels.clips import LEAST_FRAMES, Clip, Labels, corners
from edge_mot.training.network.sizing import choose_sizes
from edge_mot.video import open_source

_LEAST_BOXES = 50
_MOST_FRAMES = 10_000
_HELD_OUT = 0.1
_MOST_HELD_OUT = 300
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
    """The frames that a student trains on, the sizes that suit them, and the clips that are held out."""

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
    frames, boxes = labels.frame_count, labels.box_count
    if boxes < _LEAST_BOXES:
        names = textwrap.shorten(", ".join(labels.class_names), 80, placeholder=" …")
        raise EdgeMotError(
            f"there is too little to learn from: the labels hold {boxes} boxes of {names}, and training "
            f"needs {_LEAST_BOXES}; give footage in which they are in view"
        )
    if frames < LEAST_FRAMES:
        raise EdgeMotError(f"the labels cover {frames} frames, and training needs {LEAST_FRAMES}")
    trained, held_out = hold_out(labels.clips)
    step = math.ceil(frames / _MOST_FRAMES)
    trained = [_part(clip, clip.frames[::step]) for clip in trained]
    # A class that is never trained on would take memory and time, and promise what the student cannot do.
    seen = np.unique(np.concatenate([clip.objects[:, CLASS] for clip in trained]))
    if not len(seen):
        raise EdgeMotError("all the labelled objects are on the last frames, which are held out; label more")
    size, crop, coarsest = choose_sizes(_with_only(seen, labels.clips), size)
    shots: list[Shot] = []
    identities = 0
    for clip in _with_only(seen, trained):
        table = clip.table.copy()
        objects = table[:, CONSIDER] != 0
        own, numbers = np.unique(table[objects, ID], return_inverse=True)
        table[objects, ID] = identities + numbers
        identities += len(own)
        for shot in _shots(replace(clip, table=table), size):
            shots.append(shot)
            advance()
    class_names = tuple(labels.class_names[int(kind)] for kind in seen)
    return Dataset(shots, class_names, identities, size, crop, coarsest, _with_only(seen, held_out))


def hold_out(clips: list[Clip]) -> tuple[list[Clip], list[Clip]]:
    """The clips to train on, and those held out: from where the last tenth of each video's boxes begins."""
    trained, held = [], []
    for _, group in groupby(clips, lambda clip: clip.video):
        own = list(group)
        # The little that an empty frame counts for lets a video with no objects be split too.
        counts = np.concatenate([[len(rows) + 1e-3 for rows in by_frame(c.objects, c.frames)] for c in own])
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


def _with_only(classes: NDArray[np.float64], clips: list[Clip]) -> list[Clip]:
    """Without the objects of other classes, and with these numbered from 0."""
    tables = [c.table[np.isin(c.table[:, CLASS], classes) | (c.table[:, CONSIDER] == 0)] for c in clips]
    for table in tables:
        table[:, CLASS] = np.searchsorted(classes, table[:, CLASS])
    return [replace(clip, table=table) for clip, table in zip(clips, tables, strict=True)]


def _shots(clip: Clip, size: Size) -> Iterator[Shot]:
    times = (clip.frames - 1) / clip.fps
    for number, (frame, rows) in enumerate(labelled_frames(clip)):
        prepared = letterbox(frame, size, "top-left")
        content = prepared.placement.content_size
        boxes = corners(rows) * np.tile(np.divide(content, frame.size), 2)
        objects = rows[:, CONSIDER] != 0
        classes, identities = rows[objects][:, [CLASS, ID]].astype(np.int64).T
        earlier = number - int(np.searchsorted(times, times[number] - max(_LONGEST_PAIR, 1.5 / clip.fps)))
        jpeg = cv2.imencode(".jpg", prepared.image, [cv2.IMWRITE_JPEG_QUALITY, 97])[1]
        yield Shot(jpeg, content, boxes[objects], classes, identities, boxes[~objects], earlier)


def _part(clip: Clip, frames: NDArray[np.int64]) -> Clip:
    return replace(clip, frames=frames, table=clip.table[np.isin(clip.table[:, FRAME], frames)])
