"""Detecting one recording, and keeping what was found."""

import base64
import hashlib
import json
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import IO, NamedTuple

import cv2
import numpy as np

from edge_mot.config import Site
from edge_mot.core.closing import Closing
from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import replacing, write_atomically
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image, Size
from edge_mot.formats.chunks import CHUNK_FRAMES, read_chunks, write_chunk
from edge_mot.inference.models.loading import describe_model
from edge_mot.offline.survey.recordings import Recording
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models, open_models
from edge_mot.pipeline.schedules.every_frame import track_every_frame
from edge_mot.video import open_source
from edge_mot.video.health import PATIENCE_SECONDS, Ailment, PictureHealth

_VERSION = 1
_AILMENTS: list[Ailment | None] = [None, *PATIENCE_SECONDS]
_BACKDROP_WIDTH, _BACKDROP_FRAMES = 960, 9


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
    backdrop: str = ""
    """The scene without what moves in it: a JPEG, in Base64."""


class Detected(NamedTuple):
    """One frame, with no pixels."""

    time: float
    size: Size
    detections: Detections
    is_blind: bool
    ailment: Ailment | None


def detection_settings(site: Site) -> Site:
    """Only what a site's detections depend on. Flow and camera motion would tie a file to the one before."""
    camera = site.camera[0]
    cues = tuple(name for name in site.detector.cues if name not in ("flow", "camera"))
    kept = {"name": "camera", "crop": camera.crop, "fps": camera.fps, "classes": site.classes(camera)}
    return Site.model_construct(
        device="",
        detector=site.detector.model_copy(update={"cues": cues, "classes": None}),
        tracker={key: value for key, value in site.tracker.items() if key in ("high_score", "low_score")},
        camera=[type(camera).model_construct(**kept)],  # type: ignore[arg-type]
    )


class Shelf:
    """A folder of recordings' detections. Each is there whole, or not at all."""

    def __init__(self, folder: Path, settings: Site) -> None:
        detector = settings.detector.model_dump(exclude={"backend"}) | {
            "model": Path(settings.detector.model).name
        }
        described = repr(
            (_VERSION, detector, settings.tracker, settings.camera[0].model_dump(exclude_defaults=True))
        )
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


class Detecting(Closing):
    """A detector for one recording after another. It is loaded at the first, and again for another size."""

    def __init__(self, settings: Site) -> None:
        self._settings, self._held = settings, ExitStack()
        self._loaded: tuple[Size, Models] | None = None
        self._elapsed = 0.0

    def detect(
        self, path: Path, file: IO[bytes], advance: Callable[[float], None] = lambda _: None
    ) -> Summary:
        """Write a recording's detections to a file. `advance` is given each frame's time."""
        config, health, summary = self._settings.camera[0], PictureHealth(), Summary()
        try:
            source = open_source(path, fps=config.fps)
        except EdgeMotError as error:
            return Summary(fault=str(error))
        times: deque[float] = deque()

        def frames() -> Iterator[Frame]:
            try:
                for frame in source:
                    times.append(frame.time)
                    frame.time += self._elapsed  # So that `motion` keeps its background from file to file.
                    yield frame
            except EdgeMotError as error:
                summary.fault = str(error)

        with source:
            models, chunk, samples = self._models(source.size), list[Detected](), list[Image]()
            camera = build_camera(self._settings, config, models, source.fps)
            stride = max(1, math.ceil((source.length or 0) / _BACKDROP_FRAMES))
            with closing(track_every_frame(frames(), camera, models.detector)) as results:
                for result in results:
                    health.watch(result.frame)
                    assert result.detections is not None
                    found = Detections(result.detections.rows, looks=result.detections.looks)
                    chunk.append(
                        Detected(time := times.popleft(), result.size, found, health.is_blind, health.ailment)
                    )
                    if len(chunk) == CHUNK_FRAMES:
                        _write(file, chunk)
                    if result.index % stride == 0 and len(samples) < _BACKDROP_FRAMES:
                        samples.append(result.frame.bgr(_backdrop_size(source.size)))
                    summary.frames, summary.seconds = summary.frames + 1, time + 1 / source.fps
                    advance(time)
        _write(file, chunk)
        self._elapsed += summary.seconds
        summary.fps, summary.high_score = source.fps, models.detector.high_score
        summary.class_names, summary.backdrop = list(models.detector.class_names), _backdrop(samples)
        return summary

    def close(self) -> None:
        self._held.close()

    def _models(self, size: Size) -> Models:
        if self._loaded is None or self._loaded[0] != size:
            self._held.close()
            self._loaded = (
                size,
                self._held.enter_context(open_models(self._settings.detector, None, size, in_flight=2)),
            )
        return self._loaded[1]


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def _write(file: IO[bytes], chunk: list[Detected]) -> None:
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


def _backdrop_size(size: Size) -> Size:
    return _BACKDROP_WIDTH, max(1, round(_BACKDROP_WIDTH * size[1] / size[0]))


def _backdrop(samples: list[Image]) -> str:
    if not samples:
        return ""
    median = np.sort(samples, axis=0)[len(samples) // 2]
    return base64.b64encode(
        cv2.imencode(".jpg", median, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
    ).decode()
