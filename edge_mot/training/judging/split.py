"""Setting frames and whole objects aside before training, or refusing footage that has too few."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.table import FRAME, by_frame
from edge_mot.training.judging.objects import number_objects
from edge_mot.training.labels.clips import LEAST_FRAMES, Clip, Labels

LEAST_TAUGHT, LEAST_JUDGED = 5, 4
"""The fewest different objects to learn from, and to judge by."""
_LEAST_SECONDS = 0.5
"""A briefer object does not count towards those."""
_JUDGED_SHARE = 0.4
"""Of the objects. A verdict needs many, and a student that knows its classes already needs few."""
_LATE_SHARE = 0.2
"""Of each video's boxes, on the frames that are held out."""
_MOST_HELD_OUT, _MOST_JUDGED = 600, 3000
"""Frames of each video."""
_MOST_NAMED = 5

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class ClipPortion:
    """Some frames of a clip."""

    clip: Clip
    objects: Numbers
    """The object that each row of its table shows, or -1 for a row not to consider."""
    held_out: Numbers
    """Those of its frames that are not trained on. False boxes are counted on these alone."""


@dataclass(frozen=True)
class Split:
    """What a student is trained on, and what it is judged by."""

    trained: list[ClipPortion]
    judged: list[ClipPortion]
    """The frames that are held out, and those before them."""
    unseen: Numbers
    """The objects to judge by. They must be painted out of the frames that are trained on."""
    taught: int
    """How many other objects those frames have."""


def split_labels(labels: Labels) -> Split:
    """The same labels always give the same split, so that runs with other options can be compared."""
    if labels.frame_count < LEAST_FRAMES:
        raise EdgeMotError(f"the labels cover {labels.frame_count} frames, and training needs {LEAST_FRAMES}")
    numbers = number_objects(labels.clips)
    whole = [ClipPortion(clip, own, clip.frames[:0]) for clip, own in zip(labels.clips, numbers, strict=True)]
    count = max(int(own.max(initial=-1)) for own in numbers) + 1
    trained, judged = _by_time(whole)
    can_teach, can_judge = _lasting(trained, count), _lasting(judged, count)
    # Those that come too late to teach cost nothing. The others are taken evenly from first to last.
    late, either = np.flatnonzero(can_judge & ~can_teach), np.flatnonzero(can_judge & can_teach)
    wanted = max(LEAST_JUDGED, int(_JUDGED_SHARE * can_judge.sum())) - len(late)
    wanted = max(0, min(wanted, len(either), int(can_teach.sum()) - LEAST_TAUGHT))
    unseen = np.union1d(late, either[((np.arange(wanted) + 0.5) * len(either) / max(wanted, 1)).astype(int)])
    taught = int(np.delete(can_teach, unseen).sum())
    if len(unseen) < LEAST_JUDGED or taught < LEAST_TAUGHT:
        raise EdgeMotError(_too_few(labels, int((can_teach | can_judge).sum())))
    return Split(trained, judged, unseen, taught)


def _by_time(whole: Sequence[ClipPortion]) -> tuple[list[ClipPortion], list[ClipPortion]]:
    """The frames to train on, and to judge on. They are held out from where a video's last boxes begin."""
    trained, judged = [], []
    for _, group in groupby(whole, lambda portion: portion.clip.video):
        own = list(group)
        # The little that an empty frame counts for lets a video with no objects be split too.
        counts = np.array([len(rows) + 1e-3 for p in own for rows in by_frame(p.clip.objects, p.clip.frames)])
        cut = int(np.searchsorted(counts.cumsum(), (1 - _LATE_SHARE) * counts.sum())) + 1
        cut, start = min(cut, len(counts) - 1), 0
        end = min(cut + _MOST_HELD_OUT, len(counts))
        for portion in own:
            frames = portion.clip.frames
            earliest, first, last = (max(0, place - start) for place in (end - _MOST_JUDGED, cut, end))
            trained.append(on_frames(portion, np.r_[frames[:first], frames[last:]]))
            judged.append(replace(on_frames(portion, frames[earliest:last]), held_out=frames[first:last]))
            start += len(frames)
    return [p for p in trained if len(p.clip.frames)], [p for p in judged if len(p.clip.frames)]


def on_frames(portion: ClipPortion, frames: Numbers) -> ClipPortion:
    kept = np.isin(portion.clip.table[:, FRAME], frames)
    clip = replace(portion.clip, frames=frames, table=portion.clip.table[kept])
    return ClipPortion(clip, portion.objects[kept], np.intersect1d(portion.held_out, frames))


def _lasting(portions: Sequence[ClipPortion], count: int) -> NDArray[np.bool_]:
    """Which objects are labelled for long enough to count."""
    seconds = np.zeros(count)
    for portion in portions:
        seconds += np.bincount(portion.objects[portion.objects >= 0], minlength=count) * portion.clip.interval
    return seconds >= _LEAST_SECONDS


def _too_few(labels: Labels, found: int) -> str:
    names = labels.class_names
    kinds = ", ".join(names) if len(names) <= _MOST_NAMED else f"any of {len(names)} classes"
    seconds = sum(len(clip.frames) * clip.interval for clip in labels.clips)
    needed = LEAST_TAUGHT + LEAST_JUDGED
    text = f"too few different objects: {seconds:.0f} s of labelled footage show {found} ({kinds})"
    if not found:
        return f"{text}; give footage in which they are in view, and large enough to find"
    text += f", and adapting needs {LEAST_TAUGHT} to learn from and {LEAST_JUDGED} others to judge by"
    text += f", each in view for {_LEAST_SECONDS} s"
    if found >= needed:
        return f"{text}, but nearly all come together, at one end. Give footage with others at other times"
    # Twice the bare need, as some of those who are there at the start say nothing of how often others come.
    longer = math.ceil(2 * needed / found)
    if any(clip.start for clip in labels.clips):
        frames = longer * labels.frame_count
        return f"{text}. Only clips were labelled: give --frames {frames}, and a new --output"
    return (
        f"{text}. To be safe, give {longer} times as much ({math.ceil(longer * seconds)} s), or a busier time"
    )
