"""Cameras that OpenCV reads."""

import time
from collections.abc import Iterator
from itertools import count
from typing import Any, cast

from edge_mot.errors import EdgeMotError
from edge_mot.video.frame import Frame, Image
from edge_mot.video.source import Source
from edge_mot.video.timing import Timeline


class CaptureSource(Source):
    """An OpenCV capture. Unless it is `stamped`, a frame's time is the moment at which it was read."""

    def __init__(
        self,
        capture: Any,
        name: str,
        decoder: str,
        advice: str,
        *,
        fps: float | None,
        stamped: bool = False,
        live: bool = True,
    ) -> None:
        import cv2

        self._capture, self._stamped = capture, stamped
        image = self._read()
        if image is None:
            capture.release()
            raise EdgeMotError(f"cannot read {name}: {advice}")
        rate = capture.get(cv2.CAP_PROP_FPS)
        super().__init__(name, (image.shape[1], image.shape[0]), fps or (rate if 0 < rate <= 1000 else None))
        self.decoder, self.live = decoder, live
        # A camera's first frame is not used: building an engine may take minutes.
        self._first = None if live else image

    def _frames(self) -> Iterator[Frame]:
        import cv2

        timeline = Timeline(self.fps)
        for index in count():
            image, self._first = self._read() if self._first is None else self._first, None
            if image is None:
                if not self.live:
                    return
                raise EdgeMotError(f"{self.name} stopped after {index} frames; is it still connected?")
            stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self._stamped else time.monotonic()
            # OpenCV gives the pipeline's position, which in a file runs ahead of the frame that was read.
            yield Frame.from_image(image, index, timeline.place(stamp if self.live else None))

    def _read(self) -> Image | None:
        import cv2

        try:
            found, image = self._capture.read()
            if found and image.shape[2:] != (3,):
                image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_BGRA2BGR)
        except cv2.error:  # A USB camera's broken JPEG.
            return None
        return cast(Image, image) if found else None

    def _release(self) -> None:
        self._capture.release()


def open_camera(device: int | str, *, fps: float | None = None) -> CaptureSource:
    """A camera by number or device file."""
    import cv2

    advice = "check that it is plugged in and not in use, and that you are in the video group"
    return CaptureSource(cv2.VideoCapture(device), f"camera {device}", "OpenCV", advice, fps=fps)
