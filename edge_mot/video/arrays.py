"""A program's own images as a source."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image
from edge_mot.video.source import Source


def copy_frame(image: Image, index: int, time: float) -> Frame:
    """A frame with its own copy of a program's image, so that the program can reuse its buffer."""
    try:
        return Frame.from_image(image.copy() if isinstance(image, np.ndarray) else image, index, time)
    except ValueError as error:
        raise EdgeMotError(f"frame {index + 1}: {error}") from None


class ArraySource(Source):
    """Any iterable of BGR arrays, evenly spaced in time. Whatever the iterable raises is left as it is."""

    def __init__(self, images: Iterable[Image], fps: float | None) -> None:
        if isinstance(images, np.ndarray) and images.ndim < 4:
            raise EdgeMotError("the source is a single image; give a list of images, or use Pipeline.push")
        if not isinstance(images, Iterable):
            raise EdgeMotError(
                f"the source is a {type(images).__name__}; give a path, a URL or a list of images"
            )
        rest = iter(images)
        for first in rest:
            super().__init__("images", copy_frame(first, 0, 0).size, fps)
            self._images = chain([first], rest)
            return
        raise EdgeMotError("the source gave no images")

    def _frames(self) -> Iterator[Frame]:
        return (copy_frame(image, index, index / self.fps) for index, image in enumerate(self._images))
