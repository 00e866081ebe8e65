"""The tracker of an area."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from edge_mot._areas import AreaCamera, AreaCore
from edge_mot.areas.calibration import Calibration
from edge_mot.areas.classes import AreaClasses
from edge_mot.areas.coverage import region_map
from edge_mot.areas.ordering import FrameOrder
from edge_mot.areas.records import CameraFit, CameraView, Moment
from edge_mot.areas.tuning import AreaTuning
from edge_mot.config import CameraConfig
from edge_mot.config.shapes import ANCHORS

_CALIBRATE_SECONDS = 1.0
_STICKINESS = 0.6
"""The frames by which a learnt delay must differ from its rounded value, before that is changed."""


class AreaTracker:
    """Joins the objects of cameras whose grounds are on the same axes. It is for one thread at a time.

    Give it every camera's frames, about in order of time. It gathers them into moments, each of which holds
    one frame of a camera at most.
    """

    def __init__(
        self, cameras: Sequence[CameraConfig], first_id: int = 1, tuning: AreaTuning | None = None
    ) -> None:
        self._core, self._classes = AreaCore(asdict(tuning or AreaTuning()), first_id), AreaClasses()
        self._cameras: dict[str, AreaCamera] = {}
        self._configs: dict[str, CameraConfig] = {}
        self._order = FrameOrder()
        self._shifts: dict[str, float] = {}
        """Learnt delays in whole frames, so that cameras whose frames come together stay in one moment."""
        self._calibrated_at = -math.inf
        self._latest: Moment | None = None
        self._set_cameras(cameras)

    def configure(self, cameras: Sequence[CameraConfig]) -> None:
        """Take the cameras of a reloaded config. Objects keep their IDs.

        Delays and offsets are learnt again if a camera has come, gone or changed its geometry.
        """
        if list(map(_geometry, cameras)) != list(map(_geometry, self._configs.values())):
            self._set_cameras(cameras)

    def add(self, view: CameraView) -> list[Moment]:
        """Take one camera's frame. Returns the moments that it completes, in order.

        A moment is complete when every running camera has a frame in it, or when a later frame comes. A
        camera that is always a little late is waited for.
        """
        turn = view.time - self._configs[view.camera].delay - self._shifts[view.camera]
        return self._work_in(self._order.add(turn, view, self._cameras[view.camera].period))

    def now(self) -> Moment:
        """The area from all that has been added. Calling it changes no later result.

        While a moment waits for a camera, a newcomer in it has no ID yet, and is left out.
        """
        moment = self._latest or self._moment(self._core.preview())
        if not self._order or (ahead := self._order.newest - moment.time) <= 0:
            return moment
        return replace(
            moment, time=self._order.newest, positions=moment.positions + ahead * moment.velocities
        )

    def finish(self) -> list[Moment]:
        """The moments that were waiting for more cameras. More frames may follow."""
        return self._work_in(self._order.take()) + self._complete()

    def fits(self) -> dict[str, CameraFit]:
        """How each camera agrees with the others."""
        estimates, problems = self._calibration.estimates.tolist(), self._calibration.problems()
        return {
            camera.name: CameraFit(camera.delay + delay, (x, y), problem)
            for camera, (x, y, delay), problem in zip(
                self._configs.values(), estimates, problems, strict=True
            )
        }

    def _work_in(self, frames: list[tuple[float, CameraView]]) -> list[Moment]:
        moments = []
        for turn, view in frames:
            camera, stamp = self._cameras[view.camera], view.time - self._configs[view.camera].delay
            if self._core.is_of_next_moment(camera, turn):
                moments += self._complete()
            self._latest = None
            if self._core.add(camera, view, stamp, turn, self._classes.table(view.camera, view.class_names)):
                moments += self._complete()
        return moments

    def _complete(self) -> list[Moment]:
        if not self._core.has_frames:
            return []
        self._latest = moment = self._moment(self._core.complete())
        if moment.time - self._calibrated_at >= _CALIBRATE_SECONDS:
            self._calibrated_at = moment.time
            self._calibrate()
        return [moment]

    def _set_cameras(self, configs: Sequence[CameraConfig]) -> None:
        cameras = {}
        for config in configs:
            if config.ground is None:
                raise ValueError(f"{config.key} has no ground, so it cannot be in an area")
            before = self._configs.get(config.name)
            cameras[config.name] = camera = self._cameras.get(config.name) or AreaCamera()
            if before is None or _geometry(before) != _geometry(config):
                projection, anchor = config.ground.ground().projection, ANCHORS[config.anchor][1]
                camera.configure(projection, anchor, config.crop or (0, 0, 1, 1), region_map(config))
        self._cameras, self._configs = cameras, {config.name: config for config in configs}
        self._order.keep(cameras)
        self._shifts = dict.fromkeys(cameras, 0.0)
        self._core.set_cameras(list(cameras.values()))
        self._calibration, self._latest = Calibration(list(cameras), self._core.agreement), None
        self._calibrate()

    def _calibrate(self) -> None:
        self._calibration.update()
        estimates, shared = self._calibration.estimates.tolist(), self._core.agreement.shared.tolist()
        for (name, camera), (x, y, delay), seconds in zip(
            self._cameras.items(), estimates, shared, strict=True
        ):
            camera.calibrate(x, y, delay, seconds)
            if camera.period and abs(delay - self._shifts[name]) > _STICKINESS * camera.period:
                self._shifts[name] = round(delay / camera.period) * camera.period

    def _moment(self, fields: tuple[Any, ...]) -> Moment:
        time, ids, positions, velocities, widths, classes, hidden, ended, members, births, unmoved = fields
        return Moment(
            *(time, ids, positions, velocities, widths, classes, self._classes.names, hidden, ended),
            members=dict(zip(self._cameras, members, strict=True)),
            births=births,
            unmoved=unmoved,
        )


def _geometry(camera: CameraConfig) -> tuple[object, ...]:
    return camera.name, camera.ground, camera.anchor, camera.crop, camera.ignore, camera.delay
