"""The detections of recordings, kept in a folder. No picture is among them."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from edge_mot.config import Site
from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import replacing, write_atomically
from edge_mot.core.types import Size
from edge_mot.formats.chunks import read_chunks, write_chunk
from edge_mot.inference.models.loading import describe_model
from edge_mot.offline.survey.recordings import Recording
from edge_mot.video.health import PATIENCE_SECONDS, Ailment

_VERSION = 1
_AILMENTS: list[Ailment | None] = [None, *PATIENCE_SECONDS]


@dataclass
class Summary:
    """What is known of a recording once it has been detected."""

    frames: int = 0
    seconds: float = 0.0
    fps: float = 0.0
    fault: str | None = None
    """Why it could not be read to its end."""
    class_names: list[str] = field(default_factory=list)
    high_score: float | None = None
    model: str = ""
    fallback_notice: str | None = None
    """The line that says why it was decoded in software, on a machine with a hardware decoder."""


class Detected(NamedTuple):
    """One frame, with no pixels."""

    time: float
    size: Size
    detections: Detections
    is_blind: bool
    ailment: Ailment | None


class Shelf:
    """A folder of recordings' detections. Each is there whole, or not at all."""

    def __init__(self, folder: Path, settings: Site) -> None:
        detector = settings.detector.model_dump(exclude={"backend"}) | {
            "model": Path(settings.detector.model).name
        }
        camera = settings.camera[0].model_dump(exclude_defaults=True)
        described = repr((_VERSION, detector, settings.tracker, camera, settings.pictures))
        self.folder, self._key, self.model = folder, digest_of(described), ""
        with suppress(EdgeMotError):  # A recount needs no model.
            self.model = digest_of(describe_model(settings.detector.model)[1])

    def path(self, recording: Recording, suffix: str = ".gz") -> Path:
        return self.folder / f"{recording.fingerprint}-{self._key}{suffix}"

    def summary(self, recording: Recording) -> Summary | None:
        with suppress(OSError, ValueError, TypeError):
            summary = Summary(**json.loads(self.path(recording, ".json").read_text()))
            if self.model in ("", summary.model) and self.path(recording).exists():
                return summary
        return None

    def keep(self, recording: Recording, detect: Callable[[IO[bytes]], Summary]) -> None:
        self.path(recording, ".json").unlink(missing_ok=True)
        with replacing(self.path(recording)) as file:
            summary = detect(file)
        write_atomically(
            self.path(recording, ".json"), json.dumps(asdict(summary) | {"model": self.model}).encode()
        )

    def frames(self, recording: Recording) -> Iterator[Detected]:
        with self.path(recording).open("rb") as file:
            for frames, rows, *looks in read_chunks(file):
                rows, looks, start = rows.astype(float), [kind.astype("f4") for kind in looks], 0
                for time, width, height, count, is_blind, ailment in frames.tolist():
                    own = slice(start, start := start + int(count))
                    found = Detections(rows[own], looks=[kind[own] if kind.size else None for kind in looks])
                    yield Detected(
                        time, (int(width), int(height)), found, bool(is_blind), _AILMENTS[int(ailment)]
                    )


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def write_frames(file: IO[bytes], chunk: list[Detected]) -> None:
    """Write some frames, and empty their list. A look that a frame lacks is zeros, which is not given."""
    if not chunk:
        return
    frames = [
        (d.time, *d.size, len(d.detections.rows), d.is_blind, _AILMENTS.index(d.ailment)) for d in chunk
    ]
    looks = []
    for kind in zip_longest(*(d.detections.looks for d in chunk)):
        width = max((own.shape[1] for own in kind if own is not None), default=0)
        parts = [
            np.zeros((len(d.detections.rows), width)) if own is None else own
            for d, own in zip(chunk, kind, strict=True)
        ]
        looks.append(np.concatenate(parts, dtype="f2"))
    write_chunk(
        file, [np.array(frames), np.concatenate([d.detections.rows for d in chunk], dtype="f4"), *looks]
    )
    chunk.clear()
