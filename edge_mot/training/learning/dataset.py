"""The frames that a student trains on, in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image, Size
from edge_mot.inference.models.letterbox import PADDING, letterbox
from edge_mot.kernels import iou_matrix
from edge_mot.offline.table import BOX, CLASS, FRAME, Table, by_frame, corners
from edge_mot.training.judging.split import ClipPortion, Numbers, Split, on_frames
from edge_mot.training.labels.clips import Clip
from edge_mot.video import open_source

_MOST_FRAMES = 10_000
_LONGEST_PAIR = 0.35
"""The most seconds between the frames of a pair, unless they are consecutive."""
_STANDING = 0.5
"""The IoU of an object's first and last box by which it is taken to be there before and after them too."""
_PAINTED_MARGIN = 0.05
_LEAST_UNPAINTED = 0.6
"""An object of which painting out another leaves less is neither taught nor held against the student."""


@dataclass(frozen=True)
class TrainingFrame:
    """One frame as the student takes it, with its boxes as corners in that picture."""

    jpeg: NDArray[np.uint8]
    content: Size
    """The part that is not padding."""
    boxes: NDArray[np.float64]
    classes: NDArray[np.int64]
    identities: NDArray[np.int64]
    ignored: NDArray[np.float64]
    earlier: int
    """How many of the examples before it can be its pair."""
    clip: int
    """Examples of one clip share this, and so their view and their light."""

    def image(self) -> Image:
        return cast(Image, cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR))


@dataclass(frozen=True)
class Dataset:
    """The frames that a student trains on, at its size."""

    examples: list[TrainingFrame]
    class_names: tuple[str, ...]
    """All that the labels name, whether or not these frames show them."""
    identities: int
    """Each example's are below this number."""
    size: Size
    longest: float
    """The side that all but the largest objects fit within."""
    whole_class: int
    """As `Clip.whole_class`."""

    @property
    def shown(self) -> Numbers:
        """The classes that there is an object of."""
        return np.unique(np.concatenate([example.classes for example in self.examples]))


def load_dataset(
    split: Split, class_names: Sequence[str], size: Size, advance: Callable[[], None] = lambda: None
) -> Dataset:
    """Read the frames to train on, with the objects that are to judge the student painted out."""
    step = math.ceil(sum(len(portion.clip.frames) for portion in split.trained) / _MOST_FRAMES)
    examples: list[TrainingFrame] = []
    for number, portion in enumerate(split.trained):
        filled = _with_gaps_filled(portion, split.unseen)
        for example in _examples(on_frames(filled, portion.clip.frames[::step]), split.unseen, size, number):
            examples.append(example)
            advance()
    if not any(len(example.boxes) for example in examples):
        raise EdgeMotError("every object to learn from is hidden by one to judge by; give more footage")
    identities = max(int(example.identities.max(initial=0)) for example in examples) + 1
    longest = np.percentile(object_sides([portion.clip for portion in split.trained], size).max(axis=1), 95)
    return Dataset(
        examples, tuple(class_names), identities, size, float(longest), split.trained[0].clip.whole_class
    )


def object_sides(clips: Sequence[Clip], size: Size) -> NDArray[np.float64]:
    """Every object's width and height, in an input of this size."""
    return np.concatenate([clip.objects[:, BOX][:, 2:] * min(np.divide(size, clip.size)) for clip in clips])


def _with_gaps_filled(portion: ClipPortion, unseen: Numbers) -> ClipPortion:
    """With rows for these objects where the labels lose them, or they would be taught as background."""
    clip, tables, objects = portion.clip, [portion.clip.table], [portion.objects]
    for number in np.intersect1d(unseen, portion.objects):
        rows = clip.table[portion.objects == number]
        rows = rows[np.argsort(rows[:, FRAME])]
        frames = np.setdiff1d(clip.frames, rows[:, FRAME])
        if iou_matrix(corners(rows[:1]), corners(rows[-1:]))[0, 0] < _STANDING:
            frames = frames[(frames > rows[0, FRAME]) & (frames < rows[-1, FRAME])]
        tables.append(added := np.column_stack([np.interp(frames, rows[:, FRAME], one) for one in rows.T]))
        added[:, FRAME] = frames
        objects.append(np.full(len(frames), number))
    return replace(portion, clip=replace(clip, table=np.vstack(tables)), objects=np.concatenate(objects))


def _labelled_frames(portion: ClipPortion) -> Iterator[tuple[Frame, Table]]:
    """Each labelled frame, and its rows, with the object's number in a last column."""
    clip = portion.clip
    rows_by_frame = by_frame(np.column_stack([clip.table, portion.objects]), clip.frames)
    wanted = dict(zip(clip.frames.tolist(), rows_by_frame, strict=True))
    with open_source(clip.pictures, fps=clip.fps) as source:
        for frame in source:
            if (rows := wanted.pop(frame.index + 1, None)) is not None:
                yield frame, rows
            if not wanted:
                return
    raise EdgeMotError(f"the labels go on to frame {max(wanted)}, but {clip.pictures} ends before it")


def _examples(portion: ClipPortion, unseen: Numbers, size: Size, clip: int) -> Iterator[TrainingFrame]:
    fps = portion.clip.fps
    times = (portion.clip.frames - 1) / fps
    for number, (frame, rows) in enumerate(_labelled_frames(portion)):
        prepared = letterbox(frame, size, "top-left")
        image, content = prepared.image.copy(), prepared.placement.content_size
        boxes = corners(rows) * np.tile(np.divide(content, frame.size), 2)
        classes, objects = rows[:, [CLASS, -1]].astype(np.int64).T
        taught = (objects >= 0) & _paint_out(image, boxes, np.isin(objects, unseen))
        earlier = number - int(np.searchsorted(times, times[number] - max(_LONGEST_PAIR, 1.5 / fps)))
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 97])[1]
        yield TrainingFrame(
            jpeg, content, boxes[taught], classes[taught], objects[taught], boxes[~taught], earlier, clip
        )


def _paint_out(image: Image, boxes: NDArray[np.float64], hidden: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Paint over the `hidden` boxes, and say which of the others can still be seen."""
    margins = _PAINTED_MARGIN * (boxes[:, 2:] - boxes[:, :2]) + 1
    edges = (boxes + np.hstack([-margins, margins])).round().clip(0).astype(int)
    areas = [np.s_[top:bottom, left:right] for left, top, right, bottom in edges]
    left_alone = np.ones(image.shape[:2], bool)
    for number in np.flatnonzero(hidden):
        image[areas[number]], left_alone[areas[number]] = PADDING, False
    shown = [left_alone[area].sum() >= _LEAST_UNPAINTED * left_alone[area].size for area in areas]
    return np.where(hidden, False, np.array(shown, bool))
