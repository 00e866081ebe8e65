"""A worker's part in keeping what each camera has shown, so that a move is noticed across a restart."""

import hashlib
import logging
import random
import time
from collections.abc import Callable

from edge_mot.config import CameraConfig
from edge_mot.video.health import PictureHealth
from edge_mot.workers.report import Reference

log = logging.getLogger(__name__)


def shapes_digest(camera: CameraConfig) -> str:
    """It changes with anything that is drawn on the camera's view."""
    drawn = [line.points for line in camera.line], [zone.points for zone in camera.zone]
    ground = camera.ground and camera.ground.points
    return hashlib.sha256(repr((drawn, ground, camera.crop, camera.ignore)).encode()).hexdigest()[:16]


class WatchedView:
    """One camera's `health`, whose reference goes to the site by `send` whenever it has changed.

    A reference belongs to the shapes that were drawn on its view: whoever draws others accepts the new view.
    """

    def __init__(
        self, camera: CameraConfig, kept: Reference | None, send: Callable[[Reference], object]
    ) -> None:
        self.health = PictureHealth(phase=random.random())
        self._name, self._shapes, self._send = camera.name, shapes_digest(camera), send
        if kept and kept.shapes == self._shapes:
            try:
                self.health.restore(kept.text)
            except ValueError as error:
                log.warning(
                    "camera %s: its reference view is damaged, and is made again: %s", self._name, error
                )
        self._sent, self._is_accepted = self.health.revision, False

    def configure(self, camera: CameraConfig) -> None:
        before, self._shapes = self._shapes, shapes_digest(camera)
        if self._shapes != before:
            self.accept()

    def accept(self) -> None:
        """Take the present view for the right one. The site is told now, since the camera may be down."""
        self._is_accepted = True
        self._send(Reference(time.monotonic(), self._name, "", ""))

    def tend(self) -> None:
        """Call it after each frame, on the thread that judges them."""
        if self._is_accepted:
            self._is_accepted = False
            self.health.forget()
        elif self.health.revision != self._sent:
            self._sent = self.health.revision
            self._send(Reference(time.monotonic(), self._name, self._shapes, self.health.reference()))
