"""Files of detections in the place of a survey's model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector, Request
from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.mot import read_rows
from edge_mot.formats.sequence import INFO_FILE
from edge_mot.inference.detectors.recorded import RecordedDetector
from edge_mot.offline.survey.cache import file_digest
from edge_mot.offline.survey.recordings import Recording

_SUFFIXES = (".txt", ".csv")


class DetectionFiles(Detector):
    """A detector that reads files: one named after each recording, or one for all the recordings in turn."""

    def __init__(
        self, given: Sequence[Path], recordings: Sequence[Recording], classes: Sequence[str] | None
    ) -> None:
        files = [file for path in given for file in _files_in(path)]
        sound = [one.path for one in recordings if not one.fault]
        if not files:
            raise EdgeMotError(f"--detections: {given[0]} holds no .txt or .csv file")
        self.is_shared = len(files) == 1 and (
            len(sound) == 1 or all(path.stem != files[0].stem for path in sound)
        )
        self.files = {path: files[0] if self.is_shared else _file_for(path, files) for path in sound}
        self.digests = {file: file_digest(file) for file in set(self.files.values())}
        names: set[str] = set()
        for file in self.digests:  # One at a time, since a day's detections are large.
            self._load(file)
            names.update(self._recorded.class_names if self._recorded else ())
        if not names:
            raise EdgeMotError(f"{files[0]} is empty: it holds no detections")
        if "object" in names and len(names) > 1:
            raise EdgeMotError(
                "--detections: some files have classes in their eighth column, and some have none"
            )
        for name in set(classes or ()) - names:
            raise EdgeMotError(
                f"--detections has no class {name!r}; its classes are the numbers in its eighth column"
            )
        super().__init__(sorted(names, key=lambda name: (len(name), name)), "the given detections")
        self._before = 0

    @property
    def last_frame(self) -> int:
        return self._recorded.last_frame if self._recorded else 0

    def turn_to(self, recording: Path, frames_before: int) -> None:
        if self.files[recording] != self._file:
            self._load(self.files[recording])
        self._before = frames_before

    def _load(self, file: Path) -> None:
        """Read a file, which is empty if nothing passed in its recording."""
        is_empty = file.stat().st_size < 4096 and not len(read_rows(file))
        self._file, self._recorded = file, None if is_empty else RecordedDetector(file)

    def _finish(self, request: Request) -> Detections:
        index = self._before + request.prepared.index
        return Detections(self._recorded.rows(index) if self._recorded else np.empty((0, 6)))


def _files_in(path: Path) -> list[Path]:
    if not path.exists():
        raise EdgeMotError(f"--detections: there is no file or folder {path}")
    if (path / INFO_FILE).exists() and (path / "det/det.txt").exists():
        return [path / "det/det.txt"]
    return [file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES] if path.is_dir() else [path]


def _file_for(recording: Path, files: Sequence[Path]) -> Path:
    """A recording's file of detections. Among several of its name, the one with the most similar folders."""

    def shared(file: Path) -> int:
        pairs = zip(file.absolute().parents, recording.absolute().parents, strict=False)
        return next((n for n, (one, other) in enumerate(pairs) if one.name != other.name), len(file.parts))

    named = sorted((file for file in files if file.stem in (recording.stem, recording.name)), key=shared)
    if not named:
        raise EdgeMotError(f"--detections has no {recording.stem}.txt, for {recording}")
    if len(named) > 1 and shared(named[-1]) == shared(named[-2]):
        raise EdgeMotError(f"--detections: both {named[-2]} and {named[-1]} may be for {recording}")
    return named[-1]
