"""The tracker's public face."""

import dataclasses
import numbers
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edge_mot._core import Core, checked_motion
from edge_mot.core.classes import BoxNames
from edge_mot.core.detections import Detections, as_rows, names_of
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Array, Image
from edge_mot.cues import CueChoice
from edge_mot.cues.view import View
from edge_mot.tracking.cue_set import CueSet
from edge_mot.tracking.inputs import as_size, seconds_between
from edge_mot.tracking.settings import Settings
from edge_mot.tracking.timeline import Step, Timeline
from edge_mot.tracking.tuning import Tuning

_RECENT_SECONDS = 3.0


class Tracker:
    """Tracks one camera's objects from their detections. Call it for every frame, from one thread at a time.

    A call that raises `ValueError` has changed nothing.

    Args:
        fps: The frame rate. It sets the step when a call gives no `time`.
        frame_size: Width and height. Give it: it tells which boxes the frame cuts, and who has left.
        first_id: The first ID to give.
        cues: What is read from a `frame`: some of "flow", "camera" and "colour". The default is all three.
        **settings: Any of the fields of `Settings`.
    """

    tuning = Tuning()

    def __init__(
        self,
        fps: float = 30.0,
        frame_size: tuple[int, int] | None = None,
        *,
        first_id: int = 1,
        cues: CueChoice | str | Iterable[str] | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(fps, float | numbers.Real) or not 1e-6 <= float(fps) <= 1e6:
            raise ValueError(f"fps is {fps!r}; it must be a number of frames a second, above 0")
        if not isinstance(first_id, int | numbers.Integral) or not 1 <= first_id < 2**62:
            raise ValueError(f"first_id is {first_id!r}; it must be a whole number, 1 or more")
        self.settings: Settings = Settings.of(settings)
        self.cues: CueChoice = cues if isinstance(cues, CueChoice) else CueChoice.parse(cues)
        self._period: float = 1 / float(fps)
        self._first_id: int = first_id
        self._first_size: tuple[int, int] | None = None if frame_size is None else as_size(frame_size)
        self.reset()

    def reset(self) -> None:
        """Start afresh, as for a new video. IDs and time start again."""
        constants = dataclasses.asdict(self.tuning) | dataclasses.asdict(self.settings)
        if self.settings.high_score is None:
            constants["high_score"] = -1
        self._core, spare = (Core(constants, self._period, self._first_id - 1) for _ in range(2))
        self._timeline = Timeline(spare)
        self._time: float | None = None
        self._size: tuple[int, int] | None = None
        self._cue_set: CueSet | None = None
        self._names = BoxNames()
        if self._first_size is not None:
            self.resize(self._first_size)

    @property
    def dropped_rows(self) -> int:
        """How many detections so far were empty, inverted or not finite."""
        return self._core.dropped_rows

    def update(
        self,
        detections: Any,
        *,
        time: float | None = None,
        camera_motion: ArrayLike | None = None,
        embeddings: ArrayLike | None = None,
        frame: Image | View | None = None,
    ) -> Tracks:
        """Advance to a frame on which the detector ran.

        Args:
            detections: N×5 or N×6 (x1, y1, x2, y2, score[, class]), or supervision's `Detections`. Include
                the weak ones, down to a score of 0.1.
            time: In seconds, never less than the last. The default is 1/fps after it.
            camera_motion: The 2×3 warp from the previous frame to this one.
            embeddings: N×D descriptors, of any length; they are compared by cosine.
            frame: The BGR image, for optical flow, colours and, unless it is given, the camera's motion.
        """
        is_plain = type(detections) is not Detections
        rows = as_rows(detections) if type(detections) is np.ndarray else self._rows_of(detections)
        time, seconds = self._next(time, frame)
        core = self._core
        if is_plain and frame is None and embeddings is None and self._cue_set is None:
            core.advance(seconds, camera_motion)
            core.detect(rows)
        else:
            view = _view_of(frame)
            found = self._described(detections, rows, embeddings, view)
            step = self._step(time, seconds, camera_motion, view)
            if self._timeline.steps:  # Over one frame, the detector knows better than flow.
                step.measure(core)
            step.take(core)
            self._detect(found, time)
        self._time = time
        self._timeline.steps.clear()
        return self._shown() if self._names.table else Tracks(*core.shown())  # A keyword takes time.

    def predict(
        self,
        *,
        time: float | None = None,
        camera_motion: ArrayLike | None = None,
        frame: Image | View | None = None,
    ) -> Tracks:
        """Advance to a frame on which the detector did not run, or has not finished. See `update`."""
        time, seconds = self._next(time, frame)
        step = self._step(time, seconds, camera_motion, _view_of(frame))
        step.measure(self._core)
        self._timeline.take(self._core, step)
        self._time = time
        return self._shown()

    def update_late(
        self,
        detections: Any,
        *,
        time: float,
        embeddings: ArrayLike | None = None,
        frame: Image | View | None = None,
    ) -> Tracks:
        """Take the detections of a frame that `predict` has passed, and return the newest frame's tracks.

        They are matched at their own `time`, and carried to the present along the motion measured since.
        Those that `accepts_late` refuses are an error. `frame` is their own, for its colours.
        """
        rows = self._rows_of(detections)
        core = self._core
        if not self.accepts_late(time):
            raise ValueError(
                f"time is {time}; it must be that of a frame predicted since the last detections"
            )
        found = self._described(detections, rows, embeddings, _view_of(frame))
        later = self._timeline.rewind(core, time)
        self._detect(found, time)
        for step in later:
            step.measure(core)
            self._timeline.take(core, step)
        return self._shown()

    def velocities(self) -> Array:
        """N×2, in pixels a second, for the tracks that the last call returned."""
        return self._core.velocities()

    def births(self, ids: set[int]) -> dict[int, tuple[float, tuple[float, ...]]]:
        """The time and box of these tracks' first detections, where those were on a recent, earlier frame."""
        now, ages = self._time or 0.0, self._core.births(ids) if ids else {}
        return {key: (now - age, box) for key, (age, box) in ages.items() if age <= _RECENT_SECONDS}

    def likenesses(self, ids: set[int]) -> dict[int, dict[int, float]]:
        """For each of these tracks, how like it in looks are the lost ones and the last 64 that ended, by ID.

        1 is the same looks, -1 a stranger's, and 0 no telling. Tracks with no looks are left out.
        """
        return self._core.likenesses(ids) if ids else {}

    def living_ids(self) -> set[int]:
        """The IDs that may be shown again, also after late detections."""
        return self._core.living_ids() | (
            self._timeline.saved.living_ids() if self._timeline.steps else set()
        )

    def accepts_late(self, time: float) -> bool:
        """Whether `time` is after the last detections and `resize`, and within the last 600 frames."""
        return self._time is not None and time <= self._time and self._timeline.reaches(time)

    def resize(self, size: tuple[int, int]) -> None:
        """Say that the same picture now comes at another size. A `frame` does this by itself."""
        size = as_size(size)
        if size == self._size:
            return
        if self._size is not None:
            self._core.advance(0, [[size[0] / self._size[0], 0, 0], [0, size[1] / self._size[1], 0]])
        self._size = size
        self._core.set_frame_size(*size)
        self._timeline.steps.clear()

    def load_cues(self) -> CueSet:
        """The cues. The first call loads them."""
        if self._cue_set is None:
            self._cue_set = CueSet(self.cues, self.settings.high_score, self.tuning)
        return self._cue_set

    def _shown(self) -> Tracks:
        return Tracks(*self._core.shown(), class_names=self._names.table)

    def _rows_of(self, detections: Any) -> Array:
        if type(detections) is Detections:
            return as_rows(detections.rows)
        rows, names = as_rows(detections), names_of(detections)
        return self._names.number(rows, names) if names else rows

    def _next(self, time: float | None, frame: object) -> tuple[float, float]:
        if self.settings.whole_bodies and self._size is None and frame is None:
            raise ValueError("whole_bodies needs the frame's size: give frame_size, or frame")
        if time is not None:
            return float(time), seconds_between(self._time, float(time))
        return (0.0, 0.0) if self._time is None else (self._time + self._period, self._period)

    def _described(
        self, detections: Any, rows: Array, embeddings: ArrayLike | None, view: View | None
    ) -> Detections:
        """With looks: the caller's descriptors, and then the cues'."""
        found = detections if type(detections) is Detections else Detections(rows)
        looks = found.looks
        if view is not None and not looks:
            looks = self.load_cues().describe(dataclasses.replace(found, rows=rows), view).looks
        looks = [None if embeddings is None else np.asarray(embeddings, np.float32), *looks]
        self._core.check_looks(looks, len(rows))
        return Detections(rows, features=found.features, looks=looks)

    def _detect(self, found: Detections, time: float) -> None:
        if self._cue_set:
            self._cue_set.locate(self._core, found)
        self._core.detect(found.rows, found.looks)
        if self._cue_set:
            self._cue_set.mark(self._core, time)

    def _step(self, time: float, seconds: float, camera_motion: ArrayLike | None, view: View | None) -> Step:
        camera: Array | None = None if camera_motion is None else checked_motion(camera_motion).copy()
        if view is None:
            if camera is not None and self._cue_set is not None:
                self._cue_set.forget()
            return Step(time, seconds, camera)
        self.resize(view.size)
        if (pair := self.load_cues().advance(view, time, seconds)) is None:
            return Step(time, seconds, camera)
        if camera is None:
            camera = self.load_cues().camera_motion(pair, self._core.followed())
        return Step(time, seconds, camera, partial(self.load_cues().box_motion, pair, camera))


def _view_of(frame: Image | View | None) -> View | None:
    return frame if frame is None or isinstance(frame, View) else View.of_image(frame)
