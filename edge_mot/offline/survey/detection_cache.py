"""The detections of recordings, kept in a folder. No picture is among them."""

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
from edge_mot.core.types import Size
from edge_mot.formats.chunks import read_chunks, write_chunk
from edge_mot.inference.models.loading import describe_model
from edge_mot.offline.survey import cache
from edge_mot.offline.survey.cache import digest_of
from edge_mot.offline.survey.recordings import Recording
from edge_mot.video.samples import SAMPLE_BYTES


@dataclass
class RecordingSummary:
    """The length, rate and faults of a recording that has been detected."""

    frames: int = 0
    seconds: float = 0.0
    fps: float = 0.0
    fault: str | None = None
    """Why it could not be read to its end."""
    skips: list[tuple[float, float]] = field(default_factory=list)
    """Where its timestamps leave a gap: when the next frame was due, and when it came."""
    class_names: list[str] = field(default_factory=list)
    high_score: float | None = None
    model: str = ""
    fallback_notice: str | None = None
    """The line that says why it was decoded in software, on a machine with a hardware decoder."""


class CachedFrame(NamedTuple):
    """One frame's detections, with no pixels."""

    time: float
    size: Size
    detections: Detections
    sample: bytes | None
    """What its picture is judged by. About one frame a second has one."""


class DetectionCache:
    """A folder of recordings' detections. Each is there whole, or not at all."""

    def __init__(self, folder: Path, settings: Site, has_model: bool) -> None:
        detector = settings.detector.model_dump(exclude={"backend"}) | {
            "model": Path(settings.detector.model).name
        }
        camera = settings.camera[0].model_dump(exclude_defaults=True)
        described = repr((detector, settings.tracker, camera, settings.pictures))
        self.folder, self._key, self.model = folder, digest_of(described), ""
        self._known: dict[Path, RecordingSummary] = {}
        with suppress(EdgeMotError):  # A recount needs no model.
            self.model = digest_of(describe_model(settings.detector.model)[1]) if has_model else ""

    def path(self, recording: Recording) -> Path:
        return self.folder / f"{recording.fingerprint}-{self._key}.gz"

    def summary(self, recording: Recording) -> RecordingSummary | None:
        path = self.path(recording)
        if path not in self._known and (facts := cache.recall(path)) and self.model in ("", facts["model"]):
            self._known[path] = RecordingSummary(**facts)
        return self._known.get(path)

    def keep(self, recording: Recording, detect: Callable[[IO[bytes]], RecordingSummary]) -> RecordingSummary:
        path = self.path(recording)
        self._known[path] = RecordingSummary(
            **cache.keep(path, lambda file: asdict(detect(file)) | {"model": self.model})
        )
        return self._known[path]

    def frames(self, recording: Recording) -> Iterator[CachedFrame]:
        with self.path(recording).open("rb") as file:
            for frames, samples, rows, *looks in read_chunks(file):
                rows, looks, start = rows.astype(float), [kind.astype("f4") for kind in looks], 0
                waiting = iter(samples)
                for time, width, height, count, has_sample in frames.tolist():
                    own = slice(start, start := start + int(count))
                    found = Detections(rows[own], looks=[kind[own] if kind.size else None for kind in looks])
                    sample = next(waiting).tobytes() if has_sample else None
                    yield CachedFrame(time, (int(width), int(height)), found, sample)


def write_frames(file: IO[bytes], chunk: list[CachedFrame]) -> None:
    """Write some frames, and empty their list. A missing look is written as zeros, which means none."""
    if not chunk:
        return
    frames = [(d.time, *d.size, len(d.detections.rows), d.sample is not None) for d in chunk]
    samples = np.frombuffer(b"".join(d.sample or b"" for d in chunk), np.uint8).reshape(-1, SAMPLE_BYTES)
    looks = []
    for kind in zip_longest(*(d.detections.looks for d in chunk)):
        width = max((own.shape[1] for own in kind if own is not None), default=0)
        parts = [
            np.zeros((len(d.detections.rows), width)) if own is None else own
            for d, own in zip(chunk, kind, strict=True)
        ]
        looks.append(np.concatenate(parts, dtype="f2"))
    write_chunk(
        file,
        [np.array(frames), samples, np.concatenate([d.detections.rows for d in chunk], dtype="f4"), *looks],
    )
    chunk.clear()
