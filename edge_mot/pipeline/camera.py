"""The frame step: all that happens to one frame of one camera, whichever schedule calls it."""

from collections.abc import Callable, Sequence
from time import perf_counter
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from edge_mot.config import CameraConfig
from edge_mot.core.classes import PERSON_NAMES, VEHICLE_NAMES, BoxNames, among, plain
from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector, Request
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import UNKNOWN_SIZE, Array, Size
from edge_mot.cues.view import View
from edge_mot.pipeline.mounts import Mounts
from edge_mot.pipeline.region import crop_window, in_region
from edge_mot.pipeline.result import Result
from edge_mot.tracking import Tracker
from edge_mot.video.health import PictureHealth


class Camera:
    """One camera's tracker, cues and analysers. `build_camera` makes one, and it knows nothing of schedules.

    A detected frame goes through `request`, the detector, `describe`, `track` and `analyse`. Any other goes
    through the last two alone. Frames may be skipped, and may have no pixels.
    """

    def __init__(
        self,
        config: CameraConfig,
        tracker: Tracker,
        analyse: Callable[[Result], None],
        class_names: Sequence[str],
        number: int,
    ) -> None:
        self.config, self.tracker = config, tracker
        self._analyse, self.class_names, self._number = analyse, class_names, number
        self._names, self.health = BoxNames(class_names), PictureHealth()
        self.doubt = ""
        """Why boxes must bring the names of their classes, if they must."""
        self.chosen: Sequence[str] | None = None
        """The classes that are tracked, as the config names them; None is all."""
        self.classes: Sequence[int] | None = None
        """Their numbers."""
        self.sought: Sequence[int] | None = None
        """Those that the detector looks for."""
        self.mount_classes: Sequence[int] = ()
        """The vehicles that are not tracked, but whose riders would be counted as people."""
        self._mounts: Mounts | None = None
        self._needs_pixels = tracker.cues.needs_pixels
        self.needs_classes = False
        """Whether rows with no class, which stand for class 0, could count for nothing."""
        self._views: WeakKeyDictionary[Frame, View] = WeakKeyDictionary()
        self._tracks: Tracks | None = None
        self._living: set[int] = set()
        self._detected_at: float | None = None

    def choose_mounts(self) -> None:
        """Call it when the classes or the shapes have changed."""
        names, tracked = self.class_names, set(self.classes or ())
        # One with a ground may be part of an area, which must leave out riders too.
        counts = self.config.line or self.config.zone or self.config.ground
        counts_people = counts and tracked & {*among(names, PERSON_NAMES)}
        self.mount_classes = sorted({*among(names, VEHICLE_NAMES)} - tracked) if counts_people else ()

    def view(self, frame: Frame) -> View:
        """A frame's small picture. Any thread may ask, to have it scaled ahead of time."""
        if (view := self._views.get(frame)) is None:
            view = self._views[frame] = View.of_frame(frame)
        return view

    def view_for_cues(self, frame: Frame) -> View | None:
        """The same, if there are pixels and a cue that reads them."""
        return self.view(frame) if frame.has_pixels and self._needs_pixels else None

    def request(self, detector: Detector, frame: Frame) -> Request:
        """What to ask the detector. Any thread may make it."""
        return Request(
            detector.prepare(frame, crop_window(self.config, frame.size)), self.sought, self._number
        )

    def describe(self, frame: Frame, found: Detections) -> Detections:
        """The wanted detections, with their looks. With a re-ID network, call it on the engines' thread."""
        rows, embeddings = found.rows, found.embeddings
        if found.names is not None:
            rows = self._numbered(rows, found.names)
        elif self.doubt and len(rows):
            raise EdgeMotError(self.doubt)
        if rows.shape[1] == 5:
            if len(rows) and self.needs_classes:
                raise EdgeMotError(
                    f"{self.config.name} counts chosen classes, so its rows need a sixth column"
                )
            rows = np.column_stack([rows, np.zeros(len(rows))])
        kept, unwanted = self.wanted(rows, frame.size), found.unwanted
        if kept is not None:
            rows, unwanted, embeddings = (
                rows[kept],
                rows[~kept],
                None if embeddings is None else embeddings[kept],
            )
        found = Detections(rows, found.saturated, found.features, embeddings, unwanted=unwanted)
        if not frame.has_pixels:
            return found
        return self.tracker.load_cues().describe(found, self.view_for_cues(frame), frame, self._tracks)

    def names_notice(self) -> str | None:
        """At the end: a chosen class that no box's name has matched may have been mistyped."""
        names = list(self._names.numbers)
        unmet = [name for name in self.chosen or () if not name.isdigit() and name not in map(plain, names)]
        if not names or not unmet:
            return None
        return f"no box was named {' or '.join(map(repr, unmet))}; their names were {', '.join(names[:12])}"

    def _numbered(self, rows: Array, names: Sequence[str]) -> Array:
        rows = self._names.number(rows, names)
        if (table := self._names.table) is not self.class_names:
            self.class_names = table
            if self.chosen is not None:
                chosen = set(map(plain, self.chosen))
                self.classes = [n for n, name in enumerate(table) if {plain(name), str(n)} & chosen]
                self.choose_mounts()
        return rows

    def wanted(self, rows: Array, size: Size) -> NDArray[np.bool_] | None:
        """Which rows are of the camera's region and classes. None is all."""
        config, classes = self.config, self.classes  # Once, since a reload may change them meanwhile.
        if not config.crop and not config.ignore and classes is None:
            return None
        kept = in_region(config, rows, size)
        return kept if classes is None else kept & (rows[:, 5:] == classes).any(axis=1)

    def detect(self, detector: Detector, frame: Frame) -> Detections:
        """Request, wait for and describe one frame's detections."""
        return self.describe(frame, *detector.detect([self.request(detector, frame)]))

    def track(
        self,
        frame: Frame,
        detections: Detections | None,
        detected_on: Frame | None = None,
        shed: bool = False,
    ) -> Result:
        """Bring the tracks to `frame`. With `shed`, flow and camera motion are left out.

        `detections` come from `describe`, or are None when none have arrived. Late ones name their own
        frame in `detected_on`, which need not have been through the step, but is later than the last such.
        Those from before a change of size, or from more than 600 frames ago, are of no use and are left out.
        """
        tracker, own, started = self.tracker, detected_on or frame, perf_counter()
        if frame.size != UNKNOWN_SIZE:
            tracker.resize(frame.size)
        elif tracker.settings.whole_bodies:
            raise EdgeMotError("--whole-bodies needs the frame's size: give the video or sequence as SOURCE")
        view, is_own = None if shed else self.view_for_cues(frame), detections is not None and own is frame
        if not is_own:
            self._tracks = tracker.predict(time=frame.time, frame=view)
            if own.size != frame.size or not tracker.accepts_late(own.time):
                detections = None
        carried = perf_counter()
        if detections is not None:
            try:
                if is_own:
                    self._tracks = tracker.update(detections, time=frame.time, frame=view)
                else:
                    self._tracks = tracker.update_late(detections, time=own.time)
            except ValueError as error:
                raise EdgeMotError(f"{self.config.name}, frame {own.index + 1}: {error}") from error
            self._detected_at = own.time
            self._follow_mounts(detections.unwanted, own)
        assert self._tracks is not None
        self._tracks.class_names = self.class_names
        before, self._living = self._living, self.tracker.living_ids()
        born = self._living - before
        return Result(
            *(self.config.name, frame.index, frame.time, frame.size),
            *(self._tracks, self.tracker.velocities(), sorted(before - self._living), self.class_names),
            detected=detections is not None,
            births=self.tracker.births(born),
            likenesses=self.tracker.likenesses(born),
            mounts=self._mounts.at(frame.time) if self._mounts else None,
            time_is_assumed=frame.time_is_assumed,
            frame=frame,
            detections=detections,
            detected_frame=None if detections is None else own,
            detection_age=None if self._detected_at is None else frame.time - self._detected_at,
            costs={"flow": carried - started, "tracker": perf_counter() - carried},
        )

    def _follow_mounts(self, unwanted: Array, frame: Frame) -> None:
        if not (classes := self.mount_classes) or frame.size == UNKNOWN_SIZE:
            self._mounts = None
            return
        self._mounts = self._mounts or Mounts(self.tracker.settings)
        rows = unwanted[(unwanted[:, 5:] == classes).any(axis=1)] if len(unwanted) else unwanted
        self._mounts.detect(rows, frame.time, frame.size)

    def analyse(self, result: Result) -> Result:
        """Give a result its events. The analysers move on, so the result must then be used."""
        self.health.watch(result.frame)
        self.health.mark(result)
        self._analyse(result)
        return result
