"""Detecting one recording."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import islice
from pathlib import Path
from typing import IO

from edge_mot.config import Site
from edge_mot.core.closing import Closing
from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Size
from edge_mot.formats.chunks import CHUNK_FRAMES
from edge_mot.offline.survey.detection_cache import CachedFrame, RecordingSummary, write_frames
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models, open_models
from edge_mot.pipeline.schedules.every_frame import track_every_frame
from edge_mot.video import open_source
from edge_mot.video.opening import NoPixelsError, in_hardware
from edge_mot.video.samples import Sampler
from edge_mot.video.source import Source
from edge_mot.video.timing import is_gap


def detection_settings(site: Site) -> Site:
    """A copy of a site with only the settings that its first camera's detections depend on.

    Flow and camera motion are left out, since they would tie a file to the one before.
    """
    camera = site.camera[0]
    cues = tuple(name for name in site.detector.cues if name not in ("flow", "camera"))
    kept = {"name": "camera", "crop": camera.crop, "fps": camera.fps, "classes": site.classes(camera)}
    return Site.model_construct(
        device="",
        pictures="blurred",  # So that people and vehicles are found, and kept out of the report's scene.
        detector=site.detector.model_copy(update={"cues": cues, "classes": None}),
        tracker={key: value for key, value in site.tracker.items() if key in ("high_score", "low_score")},
        camera=[type(camera).model_construct(**kept)],  # type: ignore[arg-type]
    )


def is_complete(path: Path, summary: RecordingSummary, fps: float | None) -> bool:
    """Whether all of a recording's frames were detected. A read error may have been a passing one."""
    frames = 0
    if summary.fault:
        with suppress(EdgeMotError), open_source(path, fps=fps) as source:
            for _ in islice(source, summary.frames + 1):
                frames += not source.has_lost_time
    return frames <= summary.frames


class DetectionRunner(Closing):
    """A detector for one recording after another. It is loaded at the first, and again for another size."""

    def __init__(self, settings: Site, detector: Detector | None = None) -> None:
        self._settings, self._detector, self._held = settings, detector, ExitStack()
        self._loaded: tuple[Size, Models] | None = None
        self._elapsed = 0.0

    def detect(
        self, path: Path, file: IO[bytes], advance: Callable[[float], None] = lambda _: None
    ) -> RecordingSummary:
        """Write a recording's detections to a file. `advance` is given each frame's time."""
        config, sampler, summary = self._settings.camera[0], Sampler(), RecordingSummary()
        try:
            source = self._open(path, config.fps)
        except EdgeMotError as error:
            return RecordingSummary(fault=str(error))
        times: deque[float] = deque()

        def frames() -> Iterator[Frame]:
            last, period = None, 1 / source.fps
            try:
                for frame in source:
                    if source.has_lost_time:
                        raise EdgeMotError(
                            f"{path} is damaged after frame {frame.index}, and nothing in it gives the time "
                            "of what follows"
                        )
                    step = period if last is None else frame.time - last
                    if last is not None and is_gap(step, period):
                        summary.skips.append((last + period, frame.time))
                        step = period
                    times.append(last := frame.time)
                    # So that `motion` keeps its background from file to file, and across a leap.
                    frame.time = self._elapsed = self._elapsed + step
                    yield frame
            except EdgeMotError as error:
                summary.fault = str(error)

        with ExitStack() as opened:
            models, chunk = self._models(opened.enter_context(source).size), list[CachedFrame]()
            decoding = models.decoding(config, keep_detail=False)
            try:
                source = opened.enter_context(in_hardware(source, decoding, config.fps))
            except EdgeMotError as error:
                return RecordingSummary(fault=str(error))
            camera = build_camera(self._settings, config, models, source.fps)
            camera.classes = camera.sought  # Tracking will choose among them.
            with closing(track_every_frame(frames(), camera, models.detector)) as results:
                for result in results:
                    assert result.detections is not None
                    found = Detections(result.detections.rows, looks=result.detections.looks)
                    time, sample = times.popleft(), sampler.take(result.frame)
                    chunk.append(CachedFrame(time, result.size, found, sample))
                    if len(chunk) == CHUNK_FRAMES:
                        write_frames(file, chunk)
                    summary.frames, summary.seconds = summary.frames + 1, time + 1 / source.fps
                    advance(time)
        write_frames(file, chunk)
        summary.fps, summary.high_score = source.fps, models.detector.high_score
        summary.class_names = list(models.detector.class_names)
        summary.fallback_notice = source.fallback_notice
        return summary

    def close(self) -> None:
        self._held.close()

    def _open(self, path: Path, fps: float | None) -> Source:
        try:
            return open_source(path, fps=fps)
        except NoPixelsError:
            if self._detector is None:
                raise EdgeMotError(f"{path} has no pictures to detect in; give --detections") from None
            return open_source(path, fps=fps, pixels=False)

    def _models(self, size: Size) -> Models:
        if self._loaded is None or self._loaded[0] != size:
            self._held.close()
            self._loaded = (
                size,
                self._held.enter_context(
                    open_models(self._settings.detector, self._detector, size, in_flight=2)
                ),
            )
        return self._loaded[1]
