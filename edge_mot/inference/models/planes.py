"""The start of a GPU's graph: the decoder's planes in, and the scaled, padded, BGR picture out.

The graph knows no camera. Each picture comes with small tables that say which bytes every pixel blends, so
one engine, and one batch, takes pictures of any size, shape and colour space.
"""

import math
from functools import lru_cache

import numpy as np
from onnx import TensorProto

from edge_mot._vision import shrink
from edge_mot.core.frame import Frame
from edge_mot.core.planes import Planes
from edge_mot.core.types import Size, Window
from edge_mot.inference.graph.editing import Dims, Graph, Tensor, floats
from edge_mot.inference.models.letterbox import PADDING, Fit, LetterboxGeometry, Prepared, lay_out

PLANES = "edge_mot/planes"
"""Input: up to `most_bytes` of uint8, which are three planes one after another."""
PLACES = "edge_mot/places"
"""Input: 2×3×(H+W) int32. For each plane, the two rows that each of the H rows blends, as offsets into
`PLANES`, and then the two columns that each of the W columns does."""
WEIGHTS = "edge_mot/weights"
"""Input: the same shape, of their shares. Those of the padding are 0."""
COLOURS = "edge_mot/colours"
"""Input: 4×3. What a step in each plane adds to blue, green and red; then the planes' values for grey 114."""

_MOST_SCALING = 2
"""Blending two pixels skips some beyond this, so a larger picture is averaged down as it is copied."""
_Span = tuple[float, float, int]
"""Where a window starts and ends in a plane's pixels, along one axis, and how many of those there are."""


def most_bytes(size: Size) -> int:
    """Room for luma at twice the network's size and chroma at its size."""
    return (_MOST_SCALING**2 + 2) * math.prod(size)


def add_planes_input(graph: Graph, size: Size) -> str:
    """Add the inputs, and return the 1×3×H×W floats of BGR that are made of them."""
    width, height = size
    values = graph.add("Cast", graph.add_input(PLANES, TensorProto.UINT8, ("bytes",)), to=TensorProto.FLOAT)
    colours = graph.add_input(COLOURS, TensorProto.FLOAT, (4, 3))
    *steps, grey = (graph.reshape(graph.slice(colours, k, k + 1, 0), 3, 1, 1) for k in range(4))

    def taps(name: str, element_type: int) -> tuple[list[str], list[str]]:
        graph.add_input(name, element_type, (2, 3, height + width))
        pair = [graph.slice(name, k, k + 1, 0) for k in range(2)]
        rows = [graph.reshape(graph.slice(tap, 0, height, 2), 3, height, 1) for tap in pair]
        return rows, [graph.reshape(graph.slice(tap, height, height + width, 2), 3, 1, width) for tap in pair]

    def blend(parts: list[str], shares: list[str]) -> str:
        return graph.add("Add", *(graph.add("Mul", *pair) for pair in zip(parts, shares, strict=True)))

    def read(row: str, column: str) -> str:
        picked = graph.add("GatherElements", values, graph.reshape(graph.add("Add", row, column), -1))
        return graph.add("Sub", graph.reshape(picked, 3, height, width), grey)

    (rows, columns), (down, across) = taps(PLACES, TensorProto.INT32), taps(WEIGHTS, TensorProto.FLOAT)
    scaled = blend([blend([read(row, column) for column in columns], across) for row in rows], down)
    image: str | Tensor = floats(PADDING)
    for k, step in enumerate(steps):
        image = graph.add("Add", graph.add("Mul", graph.slice(scaled, k, k + 1, 0), step), image)
    return graph.reshape(graph.add("Clip", image, floats(0), floats(255)), 1, 3, height, width)


def pack_planes(frame: Frame, size: Size, fit: Fit, window: Window | None = None) -> Prepared:
    """A frame, or a window of it, as those inputs. One that has no planes is scaled here, as for the CPU."""
    layout = lay_out(frame.size, size, fit, window)
    if (planes := frame.planes) is None:
        planes, window = Planes.of_bgr(frame.bgr(layout.size, window)), None
    cuts, places, weights = _plan(tuple(plane.shape for plane in planes.channels), window, layout, size)
    inputs = {PLANES: shrink(planes.channels, cuts), PLACES: places, WEIGHTS: weights}
    return Prepared(inputs | {COLOURS: _colours(planes.to_bgr.tobytes())}, frame.time, layout.placement)


@lru_cache(128)
def _plan(
    shapes: tuple[Dims, ...], window: Window | None, layout: LetterboxGeometry, size: Size
) -> tuple[list[Dims], Tensor, Tensor]:
    """What to copy of each plane, and the tables that go with it."""
    x1, y1, x2, y2 = np.divide(window, layout.placement.frame_size * 2).tolist() if window else (0, 0, 1, 1)
    cuts: list[Dims] = []
    spans = []
    for number, (height, width) in enumerate(shapes):
        most = _MOST_SCALING if number == 0 else 1
        top, rows, down = _reduce(y1, y2, height, most * layout.size[1])
        left, columns, across = _reduce(x1, x2, width, most * layout.size[0])
        cuts.append((left, top, columns, rows, across[2], down[2]))
        spans.append((down, across))
    return cuts, *_tables(spans, layout, size)


def _reduce(start: float, end: float, pixels: int, most: int) -> tuple[int, int, _Span]:
    """For a window's fractions along one axis: its first pixel, and a factor that leaves `most`."""
    first = min(int(start * pixels), pixels - 1)
    length = max(1, math.ceil(end * pixels) - first)
    factor = math.ceil(length / most)
    return (
        first,
        factor,
        ((start * pixels - first) / factor, (end * pixels - first) / factor, length // factor),
    )


def _tables(spans: list[tuple[_Span, _Span]], layout: LetterboxGeometry, size: Size) -> tuple[Tensor, Tensor]:
    places, weights = (np.zeros((2, 3, sum(size)), dtype) for dtype in (np.int32, np.float32))
    offset = 0
    for plane, (down, across) in enumerate(spans):
        axes = (
            (down, layout.corner[1], layout.size[1], across[2], offset),
            (across, size[1] + layout.corner[0], layout.size[0], 1, 0),
        )
        for (start, end, count), first, length, stride, base in axes:
            at = (start + (np.arange(length) + 0.5) * (end - start) / length - 0.5).clip(0, count - 1)
            near, part = at.astype(np.int32), slice(first, first + length)
            places[:, plane, part] = base + stride * np.stack([near, np.minimum(near + 1, count - 1)])
            weights[:, plane, part] = 1 - (at - near), at - near
        offset += down[2] * across[2]
    return places, weights


@lru_cache(32)
def _colours(to_bgr: bytes) -> Tensor:
    matrix = np.frombuffer(to_bgr, np.float32).reshape(3, 4).astype(np.float64)
    return floats([*matrix[:, :3].T, np.linalg.solve(matrix[:, :3], PADDING - matrix[:, 3])])
