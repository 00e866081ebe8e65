"""One source tracked from start to end: what `edge-mot track` and `edge_mot.track` share."""

import dataclasses
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from edge_mot.core.classes import PERSON_NAMES, class_indices
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import UNKNOWN_SIZE, Size
from edge_mot.cues.choice import CueChoice
from edge_mot.inference.detectors.recorded import RecordedDetector
from edge_mot.pipeline.camera import FrameStep
from edge_mot.pipeline.camera_detector import CameraDetector, Detector
from edge_mot.pipeline.models import DEFAULT_MODEL, Models
from edge_mot.pipeline.pace import Pace
from edge_mot.pipeline.region import EVERYWHERE, Region
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.every_frame import track_every_frame
from edge_mot.pipeline.schedules.following import Follower
from edge_mot.pipeline.schedules.live import LiveLoop, to_stderr
from edge_mot.pipeline.schedules.live_camera import Camera
from edge_mot.pipeline.schedules.simulated import simulate
from edge_mot.tracking import Tracker, load_settings
from edge_mot.video import CameraOptions, Source, open_source
from edge_mot.video.opening import Location, NoPixelsError
from edge_mot.video.source import BlankSource

MIN_FPS, MAX_FPS = 0.001, 10_000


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
        live: bool | None = None,
        budget_ms: float | None = None,
        detect_every: int = 1,
        simulate_delay_ms: float | None = None,
        cues: str | Sequence[str] | CueChoice | None = None,
        reid: str | PathLike[str] | None = None,
        region: Region = EVERYWHERE,
        capture_size: Size | None = None,
        capture_fps: float | None = None,
        ca_file: str | PathLike[str] | None = None,
        report: Callable[[str], None] = to_stderr,
        **settings: Any,
    ) -> None:
        if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
            raise EdgeMotError(f"--fps must be from {MIN_FPS} to {MAX_FPS}, not {fps}")
        self._pace = Pace(live, budget_ms, detect_every, simulate_delay_ms)
        self._region, self._fps = region, fps
        cues = cues if isinstance(cues, CueChoice) else CueChoice.parse(cues)
        self._class_choice = class_list(classes)
        self._report = report
        from_file = {} if config is None else dataclasses.asdict(load_settings(Path(config)))
        self._settings = from_file | settings | ({"whole_bodies": True} if whole_bodies else {})
        self._names_person = "person_class" in settings or bool(from_file.get("person_class"))
        self._recorded = None if detections is None else RecordedDetector(detections)
        self._unused_model = self._recorded is not None and bool(model or size or backend)

        options = CameraOptions(capture_size, capture_fps, ca_file)
        self.source = self._open_source(source, fps, pixels or reid is not None, cues, options)
        try:
            self.live = self._pace.is_live(self.source.live)
            """Whether frames are answered against the real clock."""
            if self.source.size == UNKNOWN_SIZE and not region.is_everything:
                raise EdgeMotError("a crop or a polygon needs the frame's size: give the video as SOURCE")
        except EdgeMotError:
            self.source.close()
            raise
        self._unused_cues = self._recorded is not None and cues.needs_features
        if not self.source.has_pixels:
            cues = CueChoice.parse("none")
        chosen = self._recorded or (DEFAULT_MODEL if model is None else model)
        self._models = Models(chosen, self.source.size, size, backend, precision, cues, reid)
        self.name = self.source.name
        """What results give as their camera."""
        model_file = model if isinstance(model, str | PathLike) else None
        self.inputs = [*self.source.files, model_file, detections, config, reid, ca_file]
        """Every file that the job reads."""

    def results(self, backlog: int = 4) -> Generator[Result, None, None]:
        """Track the source. Use the generator, and close it, on one thread.

        When live, up to `backlog` results wait for a slow caller, and older ones are dropped.
        """
        if not self.source.states_fps:
            self._report(f"{self.source.name} states no frame rate: assuming {self.source.fps:g} (see --fps)")
        if self.source.fallback_notice and not self.live:  # The live loop says so itself.
            self._report(self.source.fallback_notice)
        if self._unused_model:
            self._report("--detections replaces the detector, so no model is loaded")
        if self._unused_cues:
            self._report("the features and correlation cues need a model, so they are left out")
        count, saturated, tracked, best = 0, False, False, 0.0
        with closing(self._live_results(backlog) if self.live else self._file_results()) as results:
            for result in results:
                count = result.index + 1
                tracked = tracked or bool(result.tracks)
                if not tracked and result.detections is not None:
                    best = max(best, result.detections.rows[:, 4].max(initial=0))
                if result.detections is not None and result.detections.saturated and not saturated:
                    saturated = True
                    self._report(
                        f"frame {count} has more candidates than the detector keeps, so objects may be "
                        "missed; choose fewer with --classes"
                    )
                yield result
        if best and not tracked:
            self._report(
                f"nothing was tracked, and the best score was {best:.2f}; if those are real objects, "
                "give --config a file with a lower high_score under [tracker]"
            )
        if self._recorded is not None and self._recorded.last_frame > count:
            self._report(
                f"the detections go on to frame {self._recorded.last_frame}, but {self.source.name} ends at "
                f"frame {count}; do they belong together?"
            )

    def close(self) -> None:
        self.source.close()

    def _file_results(self) -> Generator[Result, None, None]:
        # Between sparse detections, decoding and flow keep the other cores busy.
        with self._models.opened(in_flight=2 if self._pace.detect_every == 1 else 1) as (detector, reid):
            names, pace, period = detector.class_names, self._pace, 1 / self.source.fps
            camera_detector = CameraDetector(detector, self._class_indices(names), self._region)
            step = FrameStep(self.name, self._tracker(names), names, self._models.cues, reid)
            self._report(detector.description)
            if (delay := pace.simulate_delay_ms) is None:
                yield from track_every_frame(self.source, step, camera_detector, pace.detect_every)
            else:
                yield from simulate(
                    self.source,
                    step,
                    camera_detector,
                    delay=lambda _: delay / 1000,
                    budget=pace.budget or period,
                    period=period,
                    stride=pace.detect_every,
                )
        self._report_losses(step.tracker)

    def _live_results(self, backlog: int) -> Generator[Result, None, None]:
        with LiveLoop(self._models, report=self._report) as loop:
            loop.wait_ready()
            follower, tracker = Follower(backlog), self._tracker(loop.class_names)
            camera = Camera(
                self.name,
                self.source,
                follower.put,
                tracker=lambda fps, size: tracker,
                budget=self._pace.budget,
                classes=self._class_indices(loop.class_names),
                region=self._region,
                detect_every=self._pace.detect_every,
                fps=self._fps,
            )
            self._report(loop.description)
            loop.add(camera)
            yield from follower.results(loop)
            if error := loop.status()[self.name].error:
                raise EdgeMotError(error)
        self._report_losses(tracker)

    def _open_source(
        self,
        location: Location | None,
        fps: float | None,
        pixels: bool,
        cues: CueChoice,
        options: CameraOptions,
    ) -> Source:
        if location is None:
            if self._recorded is None:
                raise EdgeMotError(
                    "give a SOURCE to track (a video, a folder, a camera or a URL), or --detections"
                )
            if pixels:
                raise EdgeMotError("a video output or --reid needs a SOURCE, as well as --detections")
            return BlankSource(self._recorded.name, UNKNOWN_SIZE, fps, self._recorded.last_frame)
        live = bool(self._pace.live)
        if pixels or self._recorded is None:
            return open_source(location, fps=fps, live=live, options=options)
        if cues.needs_pixels:
            with suppress(NoPixelsError):
                return open_source(location, fps=fps, live=live, options=options)
        return open_source(location, fps=fps, pixels=False, options=options)

    def _class_indices(self, class_names: Sequence[str]) -> list[int] | None:
        if self._class_choice is None:
            return None
        if self._recorded is not None:
            return self._recorded.class_indices(self._class_choice)
        return class_indices(self._class_choice, class_names)

    def _tracker(self, class_names: Sequence[str]) -> Tracker:
        settings: dict[str, Any] = dict(self._settings)
        if settings.get("whole_bodies") and not self._names_person and self._recorded is None:
            settings["person_class"] = find_person_class(class_names)
        size = None if self.source.size == UNKNOWN_SIZE else self.source.size
        if settings.get("whole_bodies") and size is None:
            raise EdgeMotError("--whole-bodies needs the frame's size: give the video or sequence as SOURCE")
        return Tracker(fps=self.source.fps, frame_size=size, **settings)

    def _report_losses(self, tracker: Tracker) -> None:
        if tracker.dropped_rows:
            self._report(f"boxes dropped as empty, inverted or not finite: {tracker.dropped_rows}")
        if self.source.damaged_frames:
            self._report(f"damaged frames in {self.source.name}: {self.source.damaged_frames}")


def class_list(classes: str | Sequence[str | int] | None) -> list[str] | None:
    """`--classes` as a list of names or numbers."""
    if classes is None:
        return None
    parts = classes.replace(";", ",").split(",") if isinstance(classes, str) else map(str, classes)
    names = [name.strip() for name in parts if name.strip()]
    if not names:
        raise EdgeMotError("--classes names no class; write it like person,car")
    return names


def find_person_class(class_names: Sequence[str]) -> int:
    for index, name in enumerate(class_names):
        if name.lower() in PERSON_NAMES:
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
    live: bool | None = None,
    budget_ms: float | None = None,
    detect_every: int = 1,
    simulate_delay_ms: float | None = None,
    cues: str | Sequence[str] | CueChoice | None = None,
    reid: str | PathLike[str] | None = None,
    region: Region = EVERYWHERE,
    capture_size: Size | None = None,
    capture_fps: float | None = None,
    ca_file: str | PathLike[str] | None = None,
    report: Callable[[str], None] = to_stderr,
    **settings: Any,
) -> Generator[Result, None, None]:
    """Track a source, and yield a `Result` for every frame. Nothing is opened until the first is asked for.

    Args:
        source: A video file, an image folder, a MOTChallenge folder, a camera number, a URL or a
            GStreamer pipeline. It may be left out when `detections` is given.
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
        pixels: Decode pictures for `Result.frame` even when no detector or cue needs them.
        live: Answer each frame within a budget, however slow the detector; a file plays at its own pace.
            It is the default for a camera. Frames may then be dropped, and `Result.dropped` counts them.
        budget_ms: That budget, from decoding to the answer. The default is one frame period.
        detect_every: Detect one frame in this many, and carry the boxes through the others.
        simulate_delay_ms: Replay a file as if live, on a simulated clock, with a detector this slow.
        cues: What is read from the pixels, as a list or as "flow,colour"; "none" is boxes alone.
        reid: A re-identification network's ONNX file.
        region: A crop to detect in, and polygons to ignore.
        capture_size: The (width, height) to ask of a USB camera. The default is up to 1280×720.
        capture_fps: The rate to ask of a USB camera. The default is its full rate, up to 60.
        ca_file: The certificate by which a TLS camera is trusted: its own, or its issuer's.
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
        live=live,
        budget_ms=budget_ms,
        detect_every=detect_every,
        simulate_delay_ms=simulate_delay_ms,
        cues=cues,
        reid=reid,
        region=region,
        capture_size=capture_size,
        capture_fps=capture_fps,
        ca_file=ca_file,
        report=report,
        **settings,
    )
    with closing(job):
        yield from job.results()
