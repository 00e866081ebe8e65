"""One moment of a source: its place in time, and its picture at any size."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from time import monotonic
from typing import Literal, cast

import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter

from edge_mot.core.planes import Planes
from edge_mot.core.scaling import image_size, scale_image
from edge_mot.core.types import Image, Size, Window

_MOST_STRETCH = 8


def shown_size(stored: Size, pixel_aspect: float) -> Size:
    """A picture's size in square pixels. One side is stretched, so that no detail is lost.

    `pixel_aspect` is a stored pixel's width over its height. One that is 0, or past belief, counts as 1.
    """
    if not 1 / _MOST_STRETCH <= pixel_aspect <= _MOST_STRETCH:
        return stored
    return round(stored[0] * max(1, pixel_aspect)), round(stored[1] / min(1, pixel_aspect))


@dataclass(frozen=True)
class Orientation:
    """What turns a stored picture upright: a transpose, then mirrors."""

    transpose: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    def turn_size(self, size: Size) -> Size:
        """A stored size as seen upright, or the reverse."""
        return (size[1], size[0]) if self.transpose else size

    def view(self, plane: Image) -> Image:
        """A stored H×W plane as seen upright, with no copy."""
        turned = plane.T if self.transpose else plane
        return turned[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]

    def turn(self, image: Image) -> Image:
        """A stored image, upright."""
        if self == UPRIGHT:
            return image
        import cv2  # Several times quicker than copying NumPy's strided view.

        turned = cv2.transpose(image) if self.transpose else image
        if self.mirror_x or self.mirror_y:
            turned = cv2.flip(turned, -1 if self.mirror_x and self.mirror_y else int(self.mirror_x))
        return cast(Image, turned)


UPRIGHT = Orientation()


class _Scalers(threading.local):
    """A thread's scalers. One is costly to set up, and cannot be shared between threads."""

    def __init__(self) -> None:
        self._for_job = lru_cache(maxsize=32)(lambda *job: VideoReformatter())

    def scale(self, picture: VideoFrame, size: Size, pixel_format: str) -> VideoFrame:
        scaler = self._for_job(picture.width, picture.height, picture.format.name, size, pixel_format)
        return scaler.reformat(
            picture, *size, pixel_format, interpolation=Interpolation.AREA, dst_color_range="JPEG", threads=1
        )


_scalers = _Scalers()


class Frame:
    """A timestamped picture, kept as it was decoded until somebody asks for pixels.

    Every image that it returns is new, upright and contiguous. Any thread may ask for one.
    """

    time_is_assumed = False
    """Its time rests on a frame rate that nobody gave."""

    def __init__(
        self,
        index: int,
        time: float,
        size: Size,
        picture: VideoFrame | Image | None = None,
        orientation: Orientation = UPRIGHT,
    ) -> None:
        self.index = index
        """Counts from 0. The frame number in files is one more."""
        self.time = time
        """Seconds since the source's first frame."""
        self.size = size
        """Width and height, upright and in square pixels. It may change in mid-stream."""
        self.captured = monotonic()
        """When it was decoded, on the clock that all cameras share."""
        self.decode_seconds = 0.0
        self._picture = picture
        self._orientation = orientation
        self._planes: Planes | None = None
        self._lock = threading.Lock()

    @classmethod
    def from_image(cls, image: Image, index: int = 0, time: float = 0.0) -> "Frame":
        """Wrap an H×W×3 BGR image. It is not copied: leave it unchanged while the frame is in use."""
        return cls(index, time, image_size(image), image)

    def with_picture_of(self, other: "Frame") -> "Frame":
        """This frame, with the picture that another decoder made of it, at any size."""
        frame = Frame(self.index, self.time, self.size, other._picture, self._orientation)
        frame.time_is_assumed = self.time_is_assumed
        return frame

    @property
    def has_pixels(self) -> bool:
        """False when the source has no pictures, or was told that nothing needs them."""
        return self._picture is not None

    @property
    def planes(self) -> Planes | None:
        """The decoder's own memory, upright, if it holds 8-bit YUV in planes. Leave it unchanged."""
        if self._planes is None and isinstance(self._picture, VideoFrame):
            with self._lock:
                planes = Planes.of_yuv(self._picture)
            if planes and self._orientation is not UPRIGHT:
                planes = planes._replace(channels=tuple(map(self._orientation.view, planes.channels)))
            self._planes = planes
        return self._planes

    def bgr(self, size: Size | None = None, window: Window | None = None) -> Image:
        """The picture, or a window of it, as H×W×3, scaled to `size` (width, height)."""
        if window is None:
            return self._image(size or self.size, "bgr24")
        part = self.bgr()[window[1] : window[3], window[0] : window[2]]
        return scale_image(part, size or (part.shape[1], part.shape[0]))

    def gray(self, size: Size | None = None) -> Image:
        """The picture's luma as H×W, from 0 to 255, scaled to `size` (width, height)."""
        return self._image(size or self.size, "gray")

    def _image(self, size: Size, pixel_format: Literal["bgr24", "gray"]) -> Image:
        picture = self._picture
        if picture is None:
            raise ValueError(f"frame {self.index} has no pixels")
        if min(size) < 1:
            raise ValueError(f"size must be at least 1×1, not {size}")
        if isinstance(picture, np.ndarray):
            import cv2

            if pixel_format == "gray":
                picture = cast(Image, cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
            return scale_image(picture, size)
        with self._lock:  # PyAV rewrites the picture's colour tags while it scales.
            scaled = _scalers.scale(picture, self._orientation.turn_size(size), pixel_format)
        image = cast(Image, scaled.to_ndarray())
        return self._orientation.turn(image.copy() if scaled is picture else np.ascontiguousarray(image))
