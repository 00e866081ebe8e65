"""A camera attached to this machine, through OpenCV."""

import time
from collections.abc import Iterator
from itertools import count
from typing import cast

from edge_mot.errors import EdgeMotError
from edge_mot.video.frame import Frame, Image
from edge_mot.video.source import Source


class CameraSource(Source):
    """A camera by number or device file. A frame's time is the moment at which it was read."""

    def __init__(self, device: int | str, *, fps: float | None = None) -> None:
        import cv2

        self._capture = cv2.VideoCapture(device)
        name = f"camera {device}"
        found, image = self._capture.read()
        if not found:
            self._capture.release()
            raise EdgeMotError(
                f"cannot read {name}: check that it is plugged in and not in use, "
                "and that you are in the video group"
            )
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        super().__init__(name, (image.shape[1], image.shape[0]), fps or (rate if rate > 0 else None))

    def _frames(self) -> Iterator[Frame]:
        # The frame that proved the camera is not used: building an engine may have taken minutes since.
        start = None
        for index in count():
            found, image = self._capture.read()
            if not found:
                raise EdgeMotError(f"{self.name} stopped after {index} frames; is it still plugged in?")
            now = time.monotonic()
            start = now if start is None else start
            yield Frame.from_image(cast(Image, image), index, now - start)

    def _release(self) -> None:
        self._capture.release()
