"""Labelled sequences in MOTChallenge's layout, and replaying their detections through a tracker."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.camera_motion import MOTION_FILE, read_camera_motion
from edge_mot.formats.sequence import read_sequence_info
from edge_mot.inference.detectors.recorded import RecordedDetector
from edge_mot.offline.scoring import read_truth
from edge_mot.offline.table import FRAME, Table
from edge_mot.tracking import Tracker, Tracks

TRUTH_FILE = Path("gt", "gt.txt")


@dataclass(frozen=True)
class LabelledSequence:
    """A sequence with its ground truth. Frames count from 1, and the lists hold one entry for each."""

    name: str
    fps: float
    size: tuple[int, int]
    detections: list[NDArray[np.float64]]
    camera_motion: list[NDArray[np.float64] | None]
    truth: Table

    def part(self, start: int = 0, stop: int | None = None, step: int = 1) -> "LabelledSequence":
        """The frames of a slice, as a sequence of their own. The skipped camera motion is composed."""
        kept = range(len(self.detections))[start:stop:step]
        truth = self.truth[np.isin(self.truth[:, FRAME] - 1, kept)]
        truth[:, FRAME] = (truth[:, FRAME] - 1 - kept.start) // step + 1
        motion = [None, *(_composed(self.camera_motion[i - step + 1 : i + 1]) for i in kept[1:])]
        detections = [self.detections[i] for i in kept]
        return replace(self, fps=self.fps / step, detections=detections, camera_motion=motion, truth=truth)


def find_sequences(folder: Path) -> list[Path]:
    """`folder` if it is a sequence with ground truth, or else those in it."""
    if (folder / TRUTH_FILE).is_file():
        return [folder]
    if not folder.is_dir():
        raise EdgeMotError(f"{folder} is not a folder" if folder.exists() else f"{folder} does not exist")
    found = sorted(child for child in folder.iterdir() if (child / TRUTH_FILE).is_file())
    if not found:
        raise EdgeMotError(f"{folder} holds no {TRUTH_FILE}, and nor does any folder in it")
    return found


def load_sequence(folder: Path, detections: str = "det.txt") -> LabelledSequence:
    """Read `seqinfo.ini`, the ground truth, a file of `det/`, and `gmc.txt` if there is one."""
    info = read_sequence_info(folder)
    recorded = RecordedDetector(folder / "det" / detections)
    motion: list[NDArray[np.float64] | None] = [None] * info.length
    if (folder / MOTION_FILE).exists():
        motion = list(read_camera_motion(folder / MOTION_FILE, info.length)[: info.length])
    truth = read_truth(folder / TRUTH_FILE)
    if max(recorded.last_frame, truth[:, FRAME].max()) > info.length:
        raise EdgeMotError(f"{folder} has boxes past frame {info.length}, the seqLength in its seqinfo.ini")
    rows = [recorded.rows(index) for index in range(info.length)]
    return LabelledSequence(folder.resolve().name, info.fps, info.size, rows, motion, truth)


def replay(sequence: LabelledSequence, tracker: Tracker) -> Table:
    """Track the sequence's detections."""
    steps = zip(sequence.detections, sequence.camera_motion, strict=True)
    return to_table(tracker.update(rows, camera_motion=motion) for rows, motion in steps)


def to_table(frames: Iterable[Tracks]) -> Table:
    """Successive frames' tracks as the rows of a results file."""
    parts = [np.empty((0, 10))]
    for number, tracks in enumerate(frames, 1):
        rows = np.full((len(tracks), 10), -1.0)
        rows[:, 0], rows[:, 1], rows[:, 2:6], rows[:, 6] = number, tracks.ids, tracks.boxes, tracks.scores
        rows[:, 4:6] -= rows[:, 2:4]
        rows[tracks.hidden, 8] = 0
        parts.append(rows)
    return np.concatenate(parts)


def _composed(warps: list[NDArray[np.float64] | None]) -> NDArray[np.float64] | None:
    total = None
    for warp in warps:
        if warp is not None:
            total = warp if total is None else warp @ np.vstack([total, [0, 0, 1]])
    return total
