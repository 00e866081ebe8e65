"""A plaza seen from a pole: people cross it, and pass behind each other, a tree, a column and a kiosk."""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.core.types import Image
from edge_mot.outputs.encoder import VideoEncoder
from edge_mot.outputs.file import OutputFile

_SIZE = (960, 540)
_FPS = 25
_SECONDS = 12


@dataclass(frozen=True)
class Truth:
    """Who is in the frame, where, and how much of each can be seen."""

    ids: NDArray[np.int64]
    boxes: NDArray[np.float64]
    visibility: NDArray[np.float64]


def stature_at(feet_y: float) -> float:
    """A person's height in pixels: nearer people are taller."""
    return 38 + 0.12 * feet_y


@dataclass(frozen=True)
class _Walker:
    enters: float
    speed: float
    """Pixels a second; negative from right to left."""
    first_y: float
    last_y: float
    """Where the feet are at the two edges of the frame."""
    coat: tuple[int, int, int]

    def box(self, time: float) -> tuple[float, float, float, float]:
        walked = abs(self.speed) * (time - self.enters) - 20
        x = walked if self.speed > 0 else _SIZE[0] - walked
        y = self.first_y + (self.last_y - self.first_y) * walked / _SIZE[0]
        height = stature_at(y)
        return x - 0.18 * height, y - height, x + 0.18 * height, y


_WALKERS = (
    _Walker(-1.0, 95, 150, 175, (40, 40, 200)),
    _Walker(-0.5, -110, 275, 250, (190, 80, 20)),
    _Walker(0.0, 125, 365, 385, (30, 170, 20)),
    _Walker(-1.0, -135, 510, 495, (150, 30, 140)),
    _Walker(0.3, -105, 160, 180, (10, 130, 245)),
    _Walker(2.0, 115, 265, 280, (20, 215, 225)),
    _Walker(2.8, -130, 375, 395, (170, 170, 0)),
    _Walker(3.4, 140, 490, 515, (170, 70, 250)),
)
COATS = tuple(walker.coat for walker in _WALKERS)
COAT_CENTRE, COAT_AREA = 0.4, 0.125
"""How far down a person a coat's centre is, and its area, for a person of height 1."""


class Scene:
    """The same film on every run."""

    size = _SIZE
    fps = _FPS
    length = _SECONDS * _FPS

    def __init__(self) -> None:
        random = np.random.default_rng(0)
        self._ground = _draw_ground(random)
        self._props, self._covered = _draw_props()
        self._grain = [random.integers(0, 5, self._ground.shape, np.uint8) for _ in range(7)]

    def render(self, index: int) -> Image:
        """Frame `index`, as BGR."""
        image = self._ground.copy()
        time = index / self.fps
        for walker in sorted(_WALKERS, key=lambda walker: walker.box(time)[3]):
            _draw_walker(image, walker, time)
        cv2.copyTo(self._props, self._covered, image)
        cv2.add(image, self._grain[index % len(self._grain)], image)
        return image

    def truth(self, index: int) -> Truth:
        """Everyone whose box is wholly inside frame `index`."""
        boxes = np.array([walker.box(index / self.fps) for walker in _WALKERS])
        inside = np.flatnonzero((boxes[:, 0] >= 0) & (boxes[:, 2] <= self.size[0]))
        covered, visibility = self._covered.copy(), np.zeros(len(boxes))
        for person in inside[np.argsort(-boxes[inside, 3])]:  # Nearest first: each covers those behind.
            x1, y1, x2, y2 = boxes[person].round().astype(int)
            visibility[person] = 1 - covered[y1:y2, x1:x2].mean()
            covered[y1:y2, x1:x2] = 1
        return Truth(inside + 1, boxes[inside], visibility[inside])

    def write_video(self, path: Path) -> None:
        """Save the film, with nothing drawn on it."""
        with closing(OutputFile(path)) as file, closing(VideoEncoder(file, self.size, self.fps)) as encoder:
            for index in range(self.length):
                encoder.write(self.render(index), index / self.fps)


def _draw_ground(random: np.random.Generator) -> Image:
    width, height = _SIZE
    ground = np.full((height, width, 3), (178, 186, 192), np.uint8)
    for row, y in enumerate(range(60, height, 40)):
        for x in range(-40 * (row % 2), width, 80):
            shade = int(random.integers(-7, 8))
            cv2.rectangle(ground, (x + 1, y + 1), (x + 78, y + 38), [c + shade for c in (192, 200, 206)], -1)
    ground[:60] = (96, 150, 112)
    return ground


def _draw_props() -> tuple[Image, Image]:
    """What stands in front of the walkers, and a mask of it."""
    props = np.zeros((_SIZE[1], _SIZE[0], 3), np.uint8)
    cv2.rectangle(props, (296, 190), (352, 410), (150, 160, 170), -1)
    cv2.ellipse(props, (324, 190), (34, 12), 0, 180, 360, (70, 90, 60), -1)
    for top, colour in ((205, (160, 215, 235)), (272, (215, 190, 150)), (339, (165, 165, 220))):
        cv2.rectangle(props, (302, top), (346, top + 58), colour, -1)
    cv2.rectangle(props, (634, 170), (646, 290), (50, 75, 105), -1)
    for x, y, radius in ((640, 112, 32), (630, 146, 27), (652, 148, 27)):
        cv2.circle(props, (x, y), radius, (60, 115 + radius % 5 * 6, 70), -1)
    cv2.rectangle(props, (560, 396), (624, 526), (110, 95, 85), -1)
    cv2.rectangle(props, (567, 404), (617, 470), (225, 228, 230), -1)
    return props, np.asarray(props.any(axis=2), np.uint8)


def _draw_walker(image: Image, walker: _Walker, time: float) -> None:
    x1, top, x2, bottom = walker.box(time)
    centre, height = (x1 + x2) / 2, bottom - top

    def point(across: float, down: float) -> tuple[int, int]:
        return round((centre + across * height) * 16), round((top + down * height) * 16)

    def limb(start: tuple[int, int], end: tuple[int, int], colour: tuple[int, ...], width: float) -> None:
        cv2.line(image, start, end, colour, round(width * height), cv2.LINE_AA, shift=4)

    swing = math.sin(2 * math.pi * 1.1 * (time - walker.enters))
    for side in (-1, 1):
        limb(point(0.04 * side, 0.55), point(0.11 * side * swing, 0.94), (70, 50, 40), 0.11)
        limb(point(0.11 * side, 0.25), point(side * (0.12 + 0.02 * swing), 0.54), walker.coat, 0.08)
    limb(point(0, 0.29), point(0, 0.5), walker.coat, 0.24)
    limb(point(0, 0.08), point(0, 0.11), (70, 100, 150), 0.15)
