"""One source tracked from start to end: what `edge-mot track` and `edge_mot.track` share."""

import dataclasses
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

from edge_mot.errors import EdgeMotError
from edge_mot.loop.every_frame import Detector, detect_every_frame
from edge_mot.loop.recorded import RecordedDetector
from edge_mot.loop.result import Result
from edge_mot.loop.step import FrameStep
from edge_mot.tracking import Tracker, load_settings
from edge_mot.video import Source, open_source
from edge_mot.video.frame import UNKNOWN_SIZE, Size
from edge_mot.video.opening import Location
from edge_mot.video.source import BlankSource

DEFAULT_MODEL = "yolox-s"
MIN_FPS, MAX_FPS = 0.001, 10_000


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


class Job:
    """An open source, and all that is needed to track it.

    Making one is quick, and checks the source and the files. The model is loaded only by `results`, so a
    caller can check its outputs before a download or an engine build. The arguments are those of `track`.
    """

    def __init__(
        self,
        source: Location | None = None,
        model: str | PathLike[str] | Detector | None = None,
        *,
        detections: str | PathLike[str] | None = None,
        classes: str | Sequence[str | int] | None = None,
        size: Size | None = None,
        backend: str | None = None,
        precision: str = "fp16",
        whole_bodies: bool = False,
        config: str | PathLike[str] | None = None,
        fps: float | None = None,
        pixels: bool = False,
        report: Callable[[str], None] = _to_stderr,
        **settings: Any,
    ) -> None:
        if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
            raise EdgeMotError(f"--fps must be from {MIN_FPS} to {MAX_FPS}, not {fps}")
        self._model = (
            os.fspath(model) if isinstance(model, PathLike) else DEFAULT_MODEL if model is None else model
        )
        self._model_options: dict[str, Any] = {"size": size, "backend": backend, "precision": precision}
        self._class_choice = _class_list(classes)
        self._report = report
        from_file = {} if config is None else dataclasses.asdict(load_settings(Path(config)))
        self._settings = from_file | settings | ({"whole_bodies": True} if whole_bodies else {})
        self._names_person = "person_class" in settings or bool(from_file.get("person_class"))
        self._recorded = None if detections is None else RecordedDetector(detections)
        self._unused_model = self._recorded is not None and bool(model or size or backend)

        self.source = self._open_source(source, fps, pixels)
        self.inputs = [
            *self.source.files,
            self._model if isinstance(self._model, str) else None,
            detections,
            config,
        ]
        """Every file that the job reads."""

    def results(self) -> Generator[Result, None, None]:
        """Track the source. Use the generator, and close it, on one thread."""
        if not self.source.states_fps:
            self._report(f"{self.source.name} states no frame rate: assuming {self.source.fps:g} (see --fps)")
        if self._unused_model:
            self._report("--detections replaces the detector, so no model is loaded")
        with self._open_detector() as detector:
            classes = self._class_indices(detector)
            step = FrameStep(self.source.name, self._tracker(detector.class_names), detector.class_names)
            self._report(detector.description)
            count, saturated = 0, False
            with closing(detect_every_frame(self.source, detector, classes)) as detected:
                for frame, detections in detected:
                    count += 1
                    if detections.saturated and not saturated:
                        saturated = True
                        self._report(
                            f"frame {count} has more candidates than the detector keeps, so objects may be "
                            "missed; choose fewer with --classes"
                        )
                    yield step(frame, detections)
        self._report_losses(count, step.tracker)

    def close(self) -> None:
        self.source.close()

    def _open_source(self, location: Location | None, fps: float | None, pixels: bool) -> Source:
        if location is not None:
            return open_source(location, fps=fps, pixels=pixels or self._recorded is None)
        if self._recorded is None:
            raise EdgeMotError(
                "give a SOURCE to track (a video, a folder, a camera or a URL), or --detections"
            )
        if pixels:
            raise EdgeMotError("a video output needs a SOURCE to draw on, as well as --detections")
        return BlankSource(self._recorded.name, UNKNOWN_SIZE, fps, self._recorded.last_frame)

    def _open_detector(self) -> AbstractContextManager[Detector]:
        if self._recorded is not None:
            return nullcontext(self._recorded)
        if not isinstance(self._model, str):
            return nullcontext(self._model)
        from edge_mot.inference import open_detector

        return open_detector(self._model, frame_size=self.source.size, **self._model_options)

    def _class_indices(self, detector: Detector) -> list[int] | None:
        if self._class_choice is None:
            return None
        if self._recorded is not None:
            return self._recorded.class_indices(self._class_choice)
        from edge_mot.inference import class_indices

        return class_indices(self._class_choice, detector.class_names)

    def _tracker(self, class_names: Sequence[str]) -> Tracker:
        settings = dict(self._settings)
        if settings.get("whole_bodies") and not self._names_person and self._recorded is None:
            settings["person_class"] = _person_class(class_names)
        size = None if self.source.size == UNKNOWN_SIZE else self.source.size
        if settings.get("whole_bodies") and size is None:
            raise EdgeMotError("--whole-bodies needs the frame's size: give the video or sequence as SOURCE")
        return Tracker(fps=self.source.fps, frame_size=size, **settings)

    def _report_losses(self, frames: int, tracker: Tracker) -> None:
        if tracker.dropped_rows:
            self._report(f"boxes dropped as empty, inverted or not finite: {tracker.dropped_rows}")
        if self.source.damaged_frames:
            self._report(f"damaged frames in {self.source.name}: {self.source.damaged_frames}")
        if self._recorded is not None and self._recorded.last_frame > frames:
            self._report(
                f"the detections go on to frame {self._recorded.last_frame}, but {self.source.name} ends at "
                f"frame {frames}; do they belong together?"
            )


def _class_list(classes: str | Sequence[str | int] | None) -> list[str] | None:
    if classes is None:
        return None
    parts = classes.replace(";", ",").split(",") if isinstance(classes, str) else map(str, classes)
    names = [name.strip() for name in parts if name.strip()]
    if not names:
        raise EdgeMotError("--classes names no class; write it like person,car")
    return names


def _person_class(class_names: Sequence[str]) -> int:
    for index, name in enumerate(class_names):
        if name.lower() in {"person", "pedestrian", "people", "human"}:
            return index
    if len(class_names) == 1:
        return 0
    raise EdgeMotError(
        "--whole-bodies needs a class named person, or person_class under [tracker] in --config"
    )


def track(
    source: Location | None = None,
    model: str | PathLike[str] | Detector | None = None,
    *,
    detections: str | PathLike[str] | None = None,
    classes: str | Sequence[str | int] | None = None,
    size: Size | None = None,
    backend: str | None = None,
    precision: str = "fp16",
    whole_bodies: bool = False,
    config: str | PathLike[str] | None = None,
    fps: float | None = None,
    pixels: bool = False,
    report: Callable[[str], None] = _to_stderr,
    **settings: Any,
) -> Iterator[Result]:
    """Track a source, and yield a `Result` for every frame. Nothing is opened until the first is asked for.

    Args:
        source: A video file, an image folder, a MOTChallenge folder, a camera number or a URL. It may be
            left out when `detections` is given.
        model: A model's name, an ONNX file, a recipe, "motion", or a detector that is already open, and
            stays so. The default is "yolox-s".
        detections: A MOTChallenge file of boxes, which replaces the model.
        classes: The classes to track, as a list or as "person,car". The default is all of them.
        size: The network's input (width, height). The default suits the frame's shape.
        backend: "tensorrt" or "onnxruntime". The default is TensorRT where there is an NVIDIA GPU.
        precision: "fp16" or "fp32", for TensorRT.
        whole_bodies: Extend people's boxes past the frame's edge, as MOTChallenge labels them.
        config: A TOML file whose [tracker] table holds the tracker's settings.
        fps: The frame rate, in place of the source's own timing.
        pixels: Decode pictures for `Result.frame` even when `detections` is given.
        report: Takes each line meant for the user, such as which back end runs. The default prints to stderr.
        **settings: The tracker's settings, which win over `config`.

    Raises:
        EdgeMotError: For bad input. A video that is cut short raises after its last good frame.
    """
    job = Job(
        source,
        model,
        detections=detections,
        classes=classes,
        size=size,
        backend=backend,
        precision=precision,
        whole_bodies=whole_bodies,
        config=config,
        fps=fps,
        pixels=pixels,
        report=report,
        **settings,
    )
    with closing(job):
        yield from job.results()
