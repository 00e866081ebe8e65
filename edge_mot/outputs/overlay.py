"""Lines, zones and running totals, drawn on a picture so that a count can be audited."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.analytics.counter import Counter
from edge_mot.analytics.shapes import Shape

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_COLOURS = {"line": (0, 215, 255), "zone": (255, 220, 60)}


def draw_counts(image: NDArray[np.uint8], counter: Counter) -> None:
    """Draw on a BGR image of any size. A line's arrow points the way that counts as `in`."""
    size = np.array(image.shape[1::-1])
    thickness, scale = max(2, round(size.max() / 500)), max(0.45, size.max() / 2400)
    names = _drawn_names(counter.shapes)
    for shape, name in zip(counter.shapes, names, strict=True):
        colour, points = _COLOURS[shape.kind], np.multiply(shape.points, size - 1)
        cv2.polylines(image, [points.round().astype(np.int32)], shape.kind == "zone", colour, thickness)
        middle = points.mean(axis=0)
        if shape.kind == "line":
            x, y = (points[1] - points[0]) / np.hypot(*(points[1] - points[0]))
            tail, tip = (middle + 12 * thickness * np.array([[0, 0], [y, -x]])).astype(int).tolist()
            cv2.arrowedLine(image, tail, tip, colour, thickness, cv2.LINE_AA, tipLength=0.4)
        x, y = middle if shape.kind == "line" else points[0]
        _write(image, name, (int(x) + 4, int(y) + 4 * thickness), scale, colour)
    top = 0
    for shape, name in zip(counter.shapes, names, strict=True):
        text = name + counter.totals.describe(shape).removeprefix(shape.name)
        top += _write(image, text, (0, top), scale, _COLOURS[shape.kind])


def _drawn_names(shapes: Sequence[Shape]) -> list[str]:
    """The font has only ASCII, so any other name gives way to its place in the config, as in "line 1"."""
    kinds = [shape.kind for shape in shapes]
    return [
        shape.name if shape.name.isascii() else f"{shape.kind} {kinds[: index + 1].count(shape.kind)}"
        for index, shape in enumerate(shapes)
    ]


def _write(
    image: NDArray[np.uint8], text: str, corner: tuple[int, int], scale: float, colour: tuple[int, int, int]
) -> int:
    """Write on a dark label, and return its height."""
    (width, height), below = cv2.getTextSize(text, _FONT, scale, 1)
    x, y = max(0, min(corner[0], image.shape[1] - width - 8)), corner[1]
    cv2.rectangle(image, (x, y), (x + width + 8, y + height + below + 6), (30, 30, 30), cv2.FILLED)
    cv2.putText(image, text, (x + 4, y + height + 3), _FONT, scale, colour, 1, cv2.LINE_AA)
    return height + below + 6
