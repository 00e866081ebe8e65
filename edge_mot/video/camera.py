"""USB and other V4L2 cameras, which OpenCV reads."""

import os
import sys
import time
from collections.abc import Iterator
from itertools import count
from typing import cast

from edge_mot.errors import EdgeMotError
from edge_mot.video import v4l2
from edge_mot.video.frame import Frame, Image, Size
from edge_mot.video.options import CameraOptions
from edge_mot.video.source import Source
from edge_mot.video.timing import Timeline

_ADVICE = "check that it is plugged in and not in use, and that you are in the video group"


class CaptureSource(Source):
    """A camera by number or device file. OpenCV's V4L2 reader gives up on a silent one after 10 seconds."""

    live = True
    decoder = "OpenCV"

    def __init__(self, device: int | str, options: CameraOptions, *, fps: float | None = None) -> None:
        import cv2

        name = f"camera {device}"
        size = options.capture_size and (options.capture_size[0], options.capture_size[1])
        rate, api, mode = options.capture_fps, cv2.CAP_ANY, None
        if sys.platform == "linux":
            # Left to choose, OpenCV tries GStreamer first, and takes a mode that may give 5 fps.
            device = f"/dev/video{device}" if isinstance(device, int) else os.path.realpath(device)
            api, mode = cv2.CAP_V4L2, _choose_mode(device, name, size, rate)
            self.decoder = "V4L2" + (f" {mode.format.strip()}" if mode else "")
        self._capture = cv2.VideoCapture(device, api)
        try:
            self._ask(*((mode.format, mode.size, mode.fps) if mode else (None, size, rate)))
            # A camera's first frame is not used: building an engine may take minutes.
            if (image := self._read()) is None:
                raise EdgeMotError(f"cannot read {name}: {_ADVICE}")
            given, stated = (image.shape[1], image.shape[0]), self._capture.get(cv2.CAP_PROP_FPS)
            given_rate = stated if 0 < stated <= 1000 else None
            if size not in (None, given) or (rate and given_rate and not v4l2.same_rate(given_rate, rate)):
                raise EdgeMotError(
                    f"cannot read {name} in {v4l2.describe(size, rate)}: it gives "
                    f"{v4l2.describe(given, given_rate)}; v4l2-ctl --list-formats-ext lists its modes"
                )
        except BaseException:
            self._capture.release()
            raise
        super().__init__(name, given, fps or given_rate)

    def _ask(self, pixel_format: str | None, size: Size | None, fps: float | None) -> None:
        """In this order: the format decides which sizes there are, and both decide the rates."""
        import cv2

        if pixel_format:
            self._capture.set(cv2.CAP_PROP_FOURCC, int.from_bytes(pixel_format.encode(), "little"))
        if size:
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        if fps:
            self._capture.set(cv2.CAP_PROP_FPS, round(fps))

    def _frames(self) -> Iterator[Frame]:
        import cv2

        timeline = Timeline(self.fps)
        for index in count():
            if (image := self._read()) is None:
                raise EdgeMotError(f"{self.name} stopped after {index} frames; is it still connected?")
            # The driver stamps a frame as it is captured, however long it then waits to be read.
            stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Frame.from_image(image, index, timeline.place(stamp if stamp > 0 else time.monotonic()))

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


def _choose_mode(device: str, name: str, size: Size | None, fps: float | None) -> v4l2.Mode | None:
    """None where the driver lists no modes, as a capture card's may not."""
    try:
        modes = v4l2.list_modes(device, size, fps)
        return v4l2.choose_mode(modes, size, fps) if modes else None
    except OSError as error:
        raise EdgeMotError(f"cannot read {name}: {error.strerror}; {_ADVICE}") from None
    except EdgeMotError as error:
        raise EdgeMotError(f"cannot read {name}: {error}") from None
