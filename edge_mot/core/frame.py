"""One moment of a source: its place in time, and its picture at any size."""

import threading
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Size = tuple[int, int]

UNKNOWN_SIZE: Size = (0, 0)
"""The size of a frame that is known only from a file of detections."""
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

    _LIMIT = 32

    def __init__(self) -> None:
        self._by_job: dict[tuple[object, ...], VideoReformatter] = {}

    def scale(self, picture: VideoFrame, size: Size, pixel_format: str) -> VideoFrame:
        job = (picture.width, picture.height, picture.format.name, size, pixel_format)
        if job not in self._by_job:
            if len(self._by_job) >= self._LIMIT:
                del self._by_job[next(iter(self._by_job))]
            self._by_job[job] = VideoReformatter()
        return self._by_job[job].reformat(
            picture, *size, pixel_format, interpolation=Interpolation.AREA, dst_color_range="JPEG", threads=1
        )


_scalers = _Scalers()


class Frame:
    """A timestamped picture, kept as it was decoded until somebody asks for pixels.

    Every image that it returns is new, upright and contiguous. Any thread may ask for one.
    """

    __slots__ = ("_lock", "_orientation", "_picture", "index", "size", "time")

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
        self._picture = picture
        self._orientation = orientation
        self._lock = threading.Lock()

    @classmethod
    def from_image(cls, image: Image, index: int = 0, time: float = 0.0) -> "Frame":
        """Wrap an H×W×3 BGR image. It is not copied: leave it unchanged while the frame is in use."""
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
            raise ValueError(f"image must be H×W×3 uint8 (BGR), not {image.dtype} of shape {image.shape}")
        return cls(index, time, (image.shape[1], image.shape[0]), image)

    @classmethod
    def from_decoded(
        cls, picture: VideoFrame, index: int, time: float, orientation: Orientation = UPRIGHT
    ) -> "Frame":
        """Wrap a decoder's picture."""
        return cls(index, time, orientation.turn_size((picture.width, picture.height)), picture, orientation)

    @property
    def has_pixels(self) -> bool:
        """False when the source has no pictures, or was told that nothing needs them."""
        return self._picture is not None

    def bgr(self, size: Size | None = None) -> Image:
        """The picture as H×W×3, scaled to `size` (width, height) in the same pass as its colour."""
        return self._image(size or self.size, "bgr24")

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

            from edge_mot.cues.view import scale_image

            if pixel_format == "gray":
                picture = cast(Image, cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
            return scale_image(picture, size)
        with self._lock:  # PyAV rewrites the picture's colour tags while it scales.
            scaled = _scalers.scale(picture, self._orientation.turn_size(size), pixel_format)
        image = cast(Image, scaled.to_ndarray())
        return self._orientation.turn(image.copy() if scaled is picture else np.ascontiguousarray(image))
