"""The interface for a program that has its own frames, or its own detections."""

import math
import numbers
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypeVar

from edge_mot.config import CameraConfig, Site, load_site, with_options
from edge_mot.config.schema import MAX_CAMERAS
from edge_mot.core.closing import Closing
from edge_mot.core.detections import DROPPED_ROWS, Detections
from edge_mot.core.detector import Detector
from edge_mot.core.errors import EdgeMotError, say
from edge_mot.core.event import Event, speed_text
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image, Size
from edge_mot.inference.detectors.function import DetectorFunction, own_detections
from edge_mot.pipeline.analysis import Analysis
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.models import Models, open_models
from edge_mot.pipeline.own_classes import own_detector
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.whole_site import AreaState, WholeSite
from edge_mot.tracking.inputs import as_size
from edge_mot.video.arrays import copy_frame
from edge_mot.video.source import ASSUMED_FPS

T = TypeVar("T")

_LONGEST_GAP = 10.0
_on_thread = threading.local()


@dataclass
class _Pushed:
    """One camera of a pipeline. It is built at its first frame."""

    site: Site
    number: int
    analysis: Analysis
    lock: threading.Lock = field(default_factory=threading.Lock)
    camera: Camera | None = None
    models: Models = field(init=False)
    uses_model: bool = False
    last: Frame | None = None
    unread: list[Event] = field(default_factory=list)
    """The events that were waiting when the pipeline was closed."""
    problem: str | None = None
    odd_gaps: int = 0
    said: set[str] = field(default_factory=lambda: {""})


class Pipeline(Closing):
    """A site whose frames come from your program. `push` gives each one's tracks and events.

    Different cameras may be pushed from different threads. Nothing is stored or published.

    Args:
        config: A site's TOML file. If it has no cameras, or is left out, any name makes a new camera.
        detector: A function from a BGR image to its boxes, in place of the config's model. It is called on
            the thread that pushes, one call at a time.
        class_names: The names of the classes in your own boxes, by their numbers.
        on_event: Takes each event, on the thread that pushes. At `close` it takes those that were waiting.
        report: Takes each notice. The default prints to stderr.
        **options: As for `track`. A camera's key applies to every camera.
    """

    def __init__(
        self,
        config: str | PathLike[str] | None = None,
        *,
        detector: DetectorFunction | None = None,
        class_names: Sequence[str] | None = None,
        on_event: Callable[[Event], None] | None = None,
        report: Callable[[str], None] = say,
        **options: Any,
    ) -> None:
        if callable(options.get("model")):  # As `track` calls it.
            detector = options.pop("model")
        if detector is not None and not callable(detector):
            raise EdgeMotError(
                "detector must be a function of an image; a model's name or file goes in model="
            )
        self._site, self._options = Site() if config is None else load_site(config), options
        self._cameras: dict[str, _Pushed] = {}
        for camera in self._site.camera:
            self._add(camera)
        sites = [pushed.site for pushed in self._cameras.values()]
        sites = sites or [with_options(self._site, _ANY, options)]
        self._shared = sites[0].model_copy(update={"camera": [site.camera[0] for site in sites]})
        spanning = {"area": self._site.area, "headcount": self._site.headcount}
        self._whole_site = WholeSite(self._shared.model_copy(update=spanning))
        self._class_names, self._function, self._report = class_names, detector, report
        self._lock, self._calling = threading.Lock(), threading.Lock()
        self._on_event, self._held = on_event, ExitStack()
        self._engine_thread = ThreadPoolExecutor(1, "edge-mot engine", _close_with_thread, (self._held,))
        self._models: dict[tuple[bool, bool], Models] = {}
        self._closed = False

    def push(
        self,
        camera: str,
        image: Image | None = None,
        *,
        detections: Any = None,
        frame_size: Size | None = None,
        time: float | None = None,
    ) -> Result:
        """Track one frame of a camera, and return when it is done. Bad input changes nothing.

        The result's events include those of areas and headcounts that this frame completes.

        Args:
            image: An H×W×3 BGR array. It is copied, so its buffer can be reused.
            detections: The frame's boxes, as N×5 or N×6 rows or supervision's `Detections`, in place of the
                detector's. Once a camera with no detector function has begun with boxes, None is a frame
                that was not detected. With no `image`, the tracker has boxes alone.
            frame_size: The width and height, where there is no `image`. The default is the last frame's.
            time: In seconds, on any clock that never goes back. The default is one frame period after the
                last, at the camera's `fps`. With neither, 30 a second are assumed, and there are no speeds.
                The cameras of an area or a headcount share one clock.
        """
        pushed = self._find(camera)
        with pushed.lock:
            config, first = pushed.site.camera[0], pushed.camera is None
            uses_model = detections is None and self._function is None if first else pushed.uses_model
            detects = detections is None and (uses_model or self._function is not None)
            try:
                if detects and image is None:
                    raise ValueError("give an image, or detections; a frame with no objects is detections=[]")
                frame = _next_frame(pushed.last, config, image, frame_size, time)
                found = None if detections is None else own_detections(detections)
            except ValueError as error:
                raise EdgeMotError(f"{camera}: {error}") from None
            if pushed.camera is None:
                pushed.models, pushed.uses_model = self._load(uses_model, frame), uses_model
                fps = config.fps or ASSUMED_FPS
                pushed.camera = build_camera(
                    pushed.site, config, pushed.models, fps, number=pushed.number, analysis=pushed.analysis
                )
            detector, cues = pushed.models
            if detects and frame.index % config.detect_every == 0:
                found = self._detect(detector, pushed.camera, frame)
            if found is not None:
                describe = pushed.camera.describe
                found = self._on_engine(describe, frame, found) if cues.reid else describe(frame, found)
            result = pushed.camera.analyse(pushed.camera.track(frame, found))
            rows, looks = (found.rows, found.looks) if found is not None else (None, ())
            result.events += self._whole_site.add(result, result.events, result.problem, rows, looks)
            self._warn(pushed, frame, pushed.camera.tracker.dropped_rows)
            if (notice := result.picture_notice(pushed.problem)) and config.shape_tables():
                self._report(f"{camera}: {notice}")
            pushed.last, pushed.problem = frame, result.problem
        self._hand_over(result.events)
        return result

    def finish(self, camera: str) -> list[Event]:
        """After a camera's last frame: the events that were waiting for more, as one with a speed does.

        It may be called after `close` too.
        """
        pushed = self._cameras.get(camera) or self._find(camera)
        with pushed.lock:
            unread, pushed.unread, events = pushed.unread, [], self._last_events(camera)
        self._hand_over(events)
        return unread + events

    def area(self, name: str) -> AreaState:
        """An `[[area]]`'s objects, from all that has been pushed: their `ids`, `positions` and `members`."""
        return self._whole_site.area(name)

    def headcount(self, name: str) -> int | None:
        """How many a `[[headcount]]` has inside, or None while that is unknown."""
        return self._whole_site.headcount(name)

    def correct_headcount(self, name: str, value: int) -> None:
        """Say how many are inside as of the latest frame."""
        self._hand_over(self._whole_site.correct(name, value))

    def close(self) -> None:
        """Free the models. Events that were waiting go to `on_event`, or else are named to `report`."""
        with self._lock:
            if self._closed:
                return
            self._closed = True
            self._engine_thread.submit(self._held.close).result()
            self._engine_thread.shutdown()
        for name, pushed in self._cameras.items():
            if pushed.camera and (unmet := pushed.camera.names_notice()):
                self._report(f"{name}: {unmet}")
            pushed.unread = self._last_events(name)
            self._hand_over(pushed.unread)
            if pushed.unread and self._on_event is None:
                self._report(
                    f"{name}: finish({name!r}) returns the events that were waiting for more frames: "
                    + "; ".join(map(_in_words, pushed.unread))
                )

    def _last_events(self, camera: str) -> list[Event]:
        events = self._cameras[camera].analysis.finish()
        return events + self._whole_site.finish(camera, events)

    def _hand_over(self, events: Sequence[Event]) -> None:
        if self._on_event is not None:
            for event in events:
                self._on_event(event)

    def _add(self, camera: CameraConfig) -> None:
        site = with_options(self._site, camera, self._options)
        self._cameras[camera.name] = _Pushed(site, len(self._cameras), Analysis.of(site, site.camera[0]))

    def _find(self, name: str) -> _Pushed:
        with self._lock:
            if self._closed:
                raise EdgeMotError("the pipeline is closed")
            if not isinstance(name, str):
                raise EdgeMotError('give push the camera\'s name first, as in push("gate", image)')
            if name not in self._cameras:
                if self._site.camera:
                    raise EdgeMotError(
                        f"there is no camera {name!r}; the config has {', '.join(self._cameras)}"
                    )
                if len(self._cameras) >= MAX_CAMERAS:
                    raise EdgeMotError(f"a pipeline may have {MAX_CAMERAS} cameras")
                self._add(_ANY.model_copy(update={"name": name}))
            return self._cameras[name]

    def _load(self, needs_model: bool, frame: Frame) -> Models:
        """The config's model, or else the program's own detector. Each is loaded when it is first needed."""
        key = needs_model, frame.has_pixels

        def load() -> None:
            if key not in self._models:
                config = self._shared.detector.model_copy(update={} if frame.has_pixels else {"reid": None})
                function = self._function or (lambda _: [])
                own = None if needs_model else own_detector(function, self._shared, self._class_names)
                opened = open_models(config, own, frame.size, cameras=len(self._site.camera) or MAX_CAMERAS)
                self._models[key] = self._held.enter_context(opened)

        self._on_engine(load)
        return self._models[key]

    def _warn(self, pushed: _Pushed, frame: Frame, dropped_rows: int) -> None:
        """Say, once each, what would keep a camera from counting with no error."""
        gap = frame.time - pushed.last.time if pushed.last else 1
        pushed.odd_gaps = 0 if 0 < gap < _LONGEST_GAP else pushed.odd_gaps + 1
        odd_times = "its frames' times are equal, or far apart; time must be in seconds"
        no_speeds = "there are no speeds without each frame's time, or the camera's fps"
        notices = {
            DROPPED_ROWS * bool(dropped_rows),
            odd_times * (pushed.odd_gaps > 2),
            no_speeds * (frame.time_is_assumed and pushed.site.camera[0].ground is not None),
        }
        for notice in notices - pushed.said:
            pushed.said.add(notice)
            self._report(f"{pushed.site.camera[0].name}: {notice}")

    def _detect(self, detector: Detector, camera: Camera, frame: Frame) -> Detections:
        requests = [camera.request(detector, frame)]
        if self._function is None:
            return self._on_engine(detector.detect, requests)[0]
        with self._calling:
            return detector.detect(requests)[0]

    def _on_engine(self, work: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            if self._closed:
                raise EdgeMotError("the pipeline is closed")
            done = self._engine_thread.submit(work, *arguments)
        return done.result()


_ANY = CameraConfig(name="camera")


def _in_words(event: Event) -> str:
    words = f"{event.kind} {event.name}, {event.class_name} {event.direction} at {event.time:.1f} s"
    return words if event.speed_kmh is None else f"{words}, {speed_text(event.speed_kmh)} km/h"


def _close_with_thread(held: ExitStack) -> None:
    """A GPU belongs to one thread, which must free it before it ends, even if `close` is never called."""
    _on_thread.alive = threading.Event()
    weakref.finalize(_on_thread.alive, held.close)


def _next_frame(
    last: Frame | None, config: CameraConfig, image: Image | None, size: Size | None, time: float | None
) -> Frame:
    is_assumed = time is None and config.fps is None
    if time is None:
        time = 0.0 if last is None else last.time + 1 / (config.fps or ASSUMED_FPS)
    if not isinstance(time, numbers.Real) or not math.isfinite(time):
        raise ValueError(f"time is {time!r}; it must be a number of seconds")
    if last is not None and time < last.time:
        raise ValueError(f"time went back, from {last.time} to {time}; give each camera's frames in order")
    index = 0 if last is None else last.index + 1
    if image is not None:
        frame = copy_frame(image, index, float(time))
    elif size is not None:
        frame = Frame(index, float(time), as_size(size))
    elif last is not None:
        frame = Frame(index, float(time), last.size)
    else:
        raise ValueError("with no image, give frame_size=(width, height)")
    frame.time_is_assumed = is_assumed
    return frame
