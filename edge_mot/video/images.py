"""A folder of images as a source."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image
from edge_mot.video.source import Source

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})


def list_images(folder: Path) -> list[Path]:
    """A folder's images in natural order: 2.jpg before 10.jpg. Hidden files are left out."""
    images = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted((path for path in images if not path.name.startswith(".")), key=natural_key)


def natural_key(path: Path) -> tuple[list[str | float], str]:
    if re.fullmatch(r"\d+\.\d+", path.stem):  # A time in seconds, where 1.25 comes before 1.5.
        return ["", float(path.stem), ""], path.name
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name


class ImageSource(Source):
    """Images at an even rate. Without `pixels`, only the first is read, and its size stands for all."""

    decoder = "OpenCV"

    def __init__(self, name: str, images: list[Path], *, fps: float | None, pixels: bool = True) -> None:
        height, width = _read_image(images[0]).shape[:2]
        super().__init__(name, (width, height), fps, len(images))
        self.files = self._images = images
        self._has_pixels = pixels

    def _frames(self) -> Iterator[Frame]:
        for index, path in enumerate(self._images):
            if self._has_pixels:
                yield Frame.from_image(_read_image(path), index, index / self.fps)
            else:
                yield Frame(index, index / self.fps, self.size)


def _read_image(path: Path) -> Image:
    import cv2

    try:
        data = path.read_bytes()
    except OSError as error:
        raise EdgeMotError(f"cannot read {path}: {error.strerror}") from error
    image = None if _is_cut_short(data) else cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise EdgeMotError(f"{path} is not an image, or is cut short")
    return cast(Image, image)


def _is_cut_short(data: bytes) -> bool:
    """libpng would print a line of its own about a missing end, and OpenCV 4 would fill a JPEG's in."""
    if data.startswith(b"\xff\xd8"):
        place = 2
        while b"\xff\xe0" <= data[place : place + 2] <= b"\xff\xef":  # A thumbnail has an end mark too.
            place += 2 + int.from_bytes(data[place + 2 : place + 4], "big")
        return data.find(b"\xff\xd9", place) < 0
    return not data or (data.startswith(b"\x89PNG") and b"IEND" not in data)
