"""USB and other V4L2 cameras, which OpenCV reads."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import cast

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image, Size
from edge_mot.video import stream, v4l2
from edge_mot.video.options import CameraOptions
from edge_mot.video.source import Source
from edge_mot.video.timing import StreamClock

_ADVICE = "check that it is plugged in and not in use, and that you are in the video group"


class CaptureSource(Source):
    """A camera by number or device file. OpenCV's V4L2 reader gives up on a silent one after 10 seconds."""

    live = True

    def __init__(self, device: int | str, options: CameraOptions, *, fps: float | None = None) -> None:
        import cv2

        name = f"camera {device}"
        size = options.capture_size and (options.capture_size[0], options.capture_size[1])
        device = f"/dev/video{device}" if isinstance(device, int) else os.path.realpath(device)
        rate = options.capture_fps
        # Left to choose, OpenCV tries GStreamer first, and takes a mode that may give 5 fps.
        mode = _choose_mode(device, name, size, rate)
        self.decoder = "V4L2" + (f" {mode.format.strip()}" if mode else "")
        self._capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
        self._broken = 0
        try:
            self._ask(*((mode.format, mode.size, mode.fps) if mode else (None, size, rate)))
            # A camera's first frame is not used: building an engine may take minutes.
            if (image := self._read()) is None:
                cause = (
                    "its frames cannot be decoded; try another --capture-size" if self._broken else _ADVICE
                )
                raise EdgeMotError(f"cannot read {name}: {cause}")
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
        self.held.callback(self._capture.release)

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

        timeline = StreamClock(self.fps)
        for index in count():
            if (image := self._read()) is None:
                raise EdgeMotError(f"{self.name} stopped after {index} frames; is it still connected?")
            self.damaged_frames = self._broken
            # The driver stamps a frame as it is captured, however long it then waits to be read.
            stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Frame.from_image(image, index, timeline.place(stamp if stamp > 0 else time.monotonic()))

    def _read(self) -> Image | None:
        """The next picture, past any broken JPEGs. None if the camera is silent, or gives only those."""
        import cv2

        deadline = time.monotonic() + stream.TIMEOUT_SECONDS
        while time.monotonic() < deadline and self._capture.grab():
            with suppress(cv2.error):
                found, image = self._capture.retrieve()
                if found and image.shape[2:] != (3,):
                    image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_BGRA2BGR)
                if found:
                    return cast(Image, image)
            self._broken += 1
        return None


def _choose_mode(device: str, name: str, size: Size | None, fps: float | None) -> v4l2.Mode | None:
    """None where the driver lists no modes, as a capture card's may not."""
    try:
        modes = v4l2.list_modes(device, size, fps)
        return v4l2.choose_mode(modes, size, fps) if modes else None
    except OSError as error:
        raise EdgeMotError(f"cannot read {name}: {error.strerror}; {_ADVICE}") from None
    except EdgeMotError as error:
        raise EdgeMotError(f"cannot read {name}: {error}") from None
