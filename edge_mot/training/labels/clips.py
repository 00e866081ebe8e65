"""Labels as MOTChallenge sequence folders, whether a model or a person made them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.classes import class_indices, plain
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically
from edge_mot.offline.sequences import TRUTH_FILE, find_sequences
from edge_mot.offline.table import BOX, CLASS, CONSIDER, FRAME, ID, Table, as_labelled, corners, read_tracks
from edge_mot.training.labels.certainty import mark_rough
from edge_mot.training.labels.edges import past_edge
from edge_mot.training.labels.provenance import PROVENANCE_FILE, read_provenance, video_name
from edge_mot.video import open_source
from edge_mot.video.images import IMAGE_SUFFIXES

LEAST_FRAMES = 50
"""The fewest that a network can be trained on."""
NAMES_FILE = Path("gt", "labels.txt")
"""A class's name on each line; the first is class 1."""


@dataclass(frozen=True)
class Clip:
    """Consecutive frames of one video, and their labels."""

    pictures: Path
    video: str
    """Clips of one video share this, and are in order of time."""
    start: int
    """How many of that video's frames come before it."""
    size: tuple[int, int]
    fps: float
    frames: NDArray[np.int64]
    """The frames that are labelled, counting from 1. Nothing is known of the others."""
    table: Table
    """Frame, id, x, y, w, h, consider, and the class's number from 0. A row not to consider marks a place
    that is neither an object nor background, and a `ROUGH` one an object whose box is inexact."""
    whole_class: int = -1
    """The class, if any, whose boxes are to go on past the frame's edge, where its labels may stop."""

    @property
    def picture(self) -> NDArray[np.float64]:
        """The frame's corners."""
        return np.array([0.0, 0.0, *self.size])

    @property
    def interval(self) -> float:
        """The seconds from one labelled frame to the next."""
        return float(np.median(np.diff(self.frames)) if len(self.frames) > 1 else 1) / self.fps

    @property
    def objects(self) -> Table:
        """The rows to consider."""
        return np.asarray(self.table[self.table[:, CONSIDER] != 0])


@dataclass(frozen=True)
class Labels:
    """A set of labelled clips, and the names of their classes."""

    clips: list[Clip]
    class_names: tuple[str, ...]
    model_labelled: bool

    @property
    def frame_count(self) -> int:
        return sum(len(clip.frames) for clip in self.clips)

    @property
    def busiest(self) -> Clip:
        """The clip with the most boxes."""
        return max(self.clips, key=lambda clip: len(clip.objects))

    @property
    def frame_size(self) -> tuple[int, int]:
        return self.busiest.size

    @property
    def box_count(self) -> int:
        return sum(len(clip.objects) for clip in self.clips)


def write_labels(folder: Path, table: Table, class_names: Sequence[str]) -> None:
    """Write a `Clip.table` as a sequence's ground truth."""
    (folder / TRUTH_FILE).parent.mkdir(exist_ok=True)
    write_atomically(folder / NAMES_FILE, "".join(f"{name}\n" for name in class_names).encode())
    lines = (
        f"{frame:.0f},{identity:.0f},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{consider:.0f},{kind + 1:.0f},1\n"
        for frame, identity, x, y, w, h, consider, kind in table[np.lexsort(table.T[[ID, FRAME]])].tolist()
    )
    write_atomically(folder / TRUTH_FILE, "".join(lines).encode())


def read_labels(
    folder: Path,
    classes: Sequence[str] | None = None,
    footage: Sequence[Path] = (),
    fps: float | None = None,
    keep_all: bool = False,
) -> Labels:
    """Read a sequence, or a folder of them. One with no pictures of its own takes them from `footage`.

    Where the labels have no names, `classes` names their classes 1, 2, …. Unless `keep_all`, it chooses too.
    """
    folders = find_sequences(folder)
    tables = [_read_table(one) for one in folders]
    names = [_class_names(one, table, classes) for one, table in zip(folders, tables, strict=True)]
    known = list({plain(name): name for own in names for name in own}.values())
    chosen = tuple(known)
    if classes and not keep_all:
        chosen = tuple(known[number] for number in class_indices(classes, known))
    clips = []
    for one, table, own in zip(folders, tables, names, strict=True):
        frames = np.unique(table[:, FRAME]).astype(np.int64)
        objects = table[:, CONSIDER] != 0
        table[objects, CLASS] = class_numbers(own, chosen)[table[objects, CLASS].astype(int) - 1]
        table[~objects, CLASS] = 0
        pictures = _pictures(one, footage, alone=len(folders) == 1)
        clips.append(_clip(one, pictures, frames, table[table[:, CLASS] >= 0], fps))
    model_labelled = all((one / PROVENANCE_FILE).exists() for one in folders)
    whole = _whole_class(clips, chosen, model_labelled)
    return Labels([replace(clip, whole_class=whole) for clip in clips], chosen, model_labelled)


def _whole_class(clips: Sequence[Clip], names: Sequence[str], model_labelled: bool) -> int:
    """A person's height can be told from a part, as a vehicle's length cannot. A user's own labels decide."""
    (person,) = class_numbers(["person"], names).tolist()
    people = ((clip, clip.objects[clip.objects[:, CLASS] == person]) for clip in clips)
    wanted = model_labelled or any(past_edge(corners(rows), clip.picture).any() for clip, rows in people)
    return person if wanted else -1


def class_numbers(names: Sequence[str], among: Sequence[str]) -> NDArray[np.int64]:
    """Each name's place in another list of names, or -1."""
    places = {plain(name): place for place, name in enumerate(among)}
    return np.array([places.get(plain(name), -1) for name in names], np.int64)


def shows(clip: Clip, footage: Path, name: str) -> bool:
    """Whether a clip's pictures are this footage, or were cut from the video of this name."""
    own = (
        path for path in (clip.pictures, clip.pictures / "video.mp4", clip.pictures / "img1") if path.exists()
    )
    return any(path.samefile(footage) for path in own) or clip.video == name


def count_frames(footage: Path) -> int:
    """A container's own count may be a guess from its duration. This decodes next to nothing."""
    with open_source(footage, pixels=False) as source:
        return sum(1 for _ in source)


def _pictures(sequence: Path, footage: Sequence[Path], alone: bool) -> Path:
    """What a sequence's frames are: the footage of its name, its own pictures, or the only one."""
    named = [one for one in footage if video_name(one).casefold() == video_name(sequence).casefold()]
    named = [one for one in named if one.samefile(sequence)] or named
    if named and not (sequence / PROVENANCE_FILE).exists():
        if len(named) > 1:
            raise EdgeMotError(f"{sequence} could label {named[0]} or {named[1]}; rename the other")
        return named[0]
    images = (path for pattern in ("*", "*/*") for path in sequence.glob(pattern))
    if (sequence / "video.mp4").exists() or any(path.suffix.lower() in IMAGE_SUFFIXES for path in images):
        return sequence
    if alone and len(footage) == 1:
        return footage[0]
    raise EdgeMotError(
        f"{sequence} has no pictures (no img1/ or video.mp4): give its video too, under the folder's name"
    )


def _clip(folder: Path, pictures: Path, frames: NDArray[np.int64], table: Table, fps: float | None) -> Clip:
    source = open_source(pictures, fps=fps)
    source.close()
    if frames.max(initial=0) > (length := count_frames(pictures)):
        raise EdgeMotError(
            f"{folder / TRUTH_FILE} goes on to frame {frames.max()}, but {pictures} has {length}"
        )
    video, start = str(folder.resolve()), 0
    if provenance := read_provenance(folder):  # The teacher saw every frame, so one with no rows is empty.
        frames = np.union1d(frames, np.arange(1, length + 1))
        video, start = provenance.video, provenance.first_frame - 1
        mark_rough(table, folder)
    if len(table) and ((table[:, 2:4] < source.size).all(axis=1).mean() < 0.9):
        raise EdgeMotError(
            f"many boxes in {folder / TRUTH_FILE} lie outside the {source.size[0]}x{source.size[1]} frames "
            f"of {pictures}; do they belong together?"
        )
    return Clip(pictures, video, start, source.size, source.fps, frames, table)


def _read_table(folder: Path) -> Table:
    rows = read_tracks(path := folder / TRUTH_FILE)
    if rows.shape[1] > 9 and (rows[:, 9] == -1).all():  # Then the eighth is no place in the world.
        rows = rows[:, :9]
    classless = rows.shape[1] not in (8, 9) or (rows[:, CLASS] == -1).all()
    if classless and len(rows) and len(_written_names(folder) or ()) > 1:
        raise EdgeMotError(
            f"{folder / NAMES_FILE} names several classes, but {path} gives none; "
            "write its rows as frame,id,x,y,w,h,1,class,1"
        )
    table = as_labelled(rows)
    if len(table) and (abs(table[:, BOX]) <= 1.5).all():
        raise EdgeMotError(f"{path} gives its boxes as fractions of the frame; they must be in pixels")
    if (empty := (table[:, 4:6] <= 0).any(axis=1)).any():
        frame, identity = table[empty][0, :2]
        raise EdgeMotError(
            f"{path}: the box of ID {identity:.0f} on frame {frame:.0f} has no width or height"
        )
    return table


def _written_names(folder: Path) -> list[str] | None:
    if not (folder / NAMES_FILE).exists():
        return None
    text = (folder / NAMES_FILE).read_text(encoding="utf-8-sig", errors="replace")
    return [line.strip() for line in text.splitlines() if line.strip()]


def _class_names(folder: Path, table: Table, classes: Sequence[str] | None) -> list[str]:
    if (names := _written_names(folder)) is None:
        names = list(classes or ["person"])  # MOTChallenge's class 1.
    used = table[table[:, CONSIDER] != 0, CLASS]
    for number in used[~np.isin(used, np.arange(1, len(names) + 1))][:1]:
        raise EdgeMotError(
            f"{folder / TRUTH_FILE} has class {number:g} in its eighth column, but the names are "
            f"{', '.join(names) or 'missing'}; classes count from 1, a name on each line of {NAMES_FILE}"
        )
    return names
