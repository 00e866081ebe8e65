"""Maps of where objects went and where they stayed: on a camera's scene, or on an area from above."""

import base64
import colorsys
import math
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mot.areas import Moment, reach
from edge_mot.config import Site
from edge_mot.config.areas import AreaConfig
from edge_mot.config.shapes import ANCHORS
from edge_mot.core.types import Array, Image, Size
from edge_mot.formats.track_log import TrackLog
from edge_mot.offline.survey.report.charts import round_step
from edge_mot.offline.survey.report.markup import pairs, tag
from edge_mot.outputs.privacy import PrivacyFilter

_MOST_PATHS, _MOST_POINTS = 400, 300
_CELL_PIXELS, _STEP_PIXELS = 4, 6
_AREA_WIDTH, _AREA_MARGIN, _MOMENTS_A_BATCH = 960, 0.2, 200
_LONGEST_LABEL, _LETTER_PIXELS, _LABEL_PIXELS = 12, 17, 30


class Outline(NamedTuple):
    """A line, a zone or a camera's reach, in the map's pixels."""

    kind: str
    name: str
    points: Array


class Traces:
    """An even sample of the objects' paths, and the time spent in each place, in a map's pixels."""

    def __init__(self, size: Size) -> None:
        self._heat = np.zeros((size[1] // _CELL_PIXELS + 1, size[0] // _CELL_PIXELS + 1), np.float32)
        self._paths: dict[int, list[list[float]]] = {}
        self._stride = 1

    def add(self, ids: NDArray[Any], points: Array) -> None:
        np.add.at(self._heat, tuple((points // _CELL_PIXELS).astype(int).T[::-1]), 1)
        chosen = ids % self._stride == 0
        for key, (x, y) in zip(ids[chosen].tolist(), points[chosen].tolist(), strict=True):
            path = self._paths.setdefault(key, [[x, y]])
            if abs(x - path[-1][0]) + abs(y - path[-1][1]) > _STEP_PIXELS and len(path) < _MOST_POINTS:
                path.append([x, y])
        while len(self._paths) > _MOST_PATHS:
            self._stride *= 2
            self._paths = {key: path for key, path in self._paths.items() if key % self._stride == 0}

    def html(
        self, scene: Image, outlines: Sequence[Outline], mask: Callable[[Image], Image], more: str = ""
    ) -> str:
        """The two maps. If any name is too long to be a label, the shapes are numbered, with a key."""
        shapes = [one.name for one in outlines if one.kind != "reach"]
        is_numbered = max(map(len, shapes), default=0) > _LONGEST_LABEL
        labels = [str(n) if is_numbered else name for n, name in enumerate(shapes, 1)]
        labels += [one.name for one in outlines[len(shapes) :]]
        drawing = _drawing(outlines, labels, scene.shape[1::-1])
        captions = (
            "Paths, coloured by their heading. A line's arrow points in.",
            "Where time was spent: brighter is more.",
        )
        figures = [
            f"<figure>{_picture(mask(image), drawing)}{tag('figcaption', caption)}</figure>"
            for image, caption in zip(
                (self._with_paths(scene), self._with_heat(scene)), captions, strict=True
            )
        ]
        key = "; ".join(f"{n}\N{NO-BREAK SPACE}{name}" for n, name in enumerate(shapes, 1)) + ". "
        words = key * is_numbered + more
        return pairs(figures) + tag("p", words) * bool(words)

    def _with_paths(self, scene: Image) -> Image:
        dim = (scene * 0.55).astype(np.uint8)
        for path in self._paths.values():
            across, down = np.subtract(path[-1], path[0])
            red, green, blue = colorsys.hsv_to_rgb(np.arctan2(down, across) / (2 * np.pi) % 1, 0.7, 255)
            points = np.multiply(path, 8).astype(np.int32)
            cv2.polylines(
                dim, [points], False, (blue, green, red), 1 + (len(self._paths) < 50), cv2.LINE_AA, 3
            )
        return dim

    def _with_heat(self, scene: Image) -> Image:
        """The heat map, by the square root of the time, or one parked car would leave all else cold."""
        smooth = np.sqrt(cv2.resize(cv2.GaussianBlur(self._heat, (0, 0), 2), scene.shape[1::-1]).clip(0))
        level = (smooth / np.percentile(smooth[smooth > 0], 99.5)).clip(0, 1) if smooth.any() else smooth
        colours = cv2.applyColorMap((255 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
        cover = 0.85 * (3 * level).clip(0, 1)[..., None]
        return np.asarray(0.55 * scene * (1 - cover) + colours * cover, np.uint8)


def camera_maps(log: TrackLog, scene: Image, site: Site) -> str:
    """The maps of a site's first camera, drawn on its scene."""
    camera, size = site.camera[0], (scene.shape[1], scene.shape[0])
    traces = Traces(size)
    for ids, boxes in log.sightings():
        traces.add(
            ids, (boxes[:, :2] + (boxes[:, 2:] - boxes[:, :2]) * ANCHORS[camera.anchor]).clip(0, 1) * size
        )
    outlines = [Outline(one.kind, one.name, np.multiply(one.points, size)) for one in site.shapes(camera)]
    return traces.html(scene, outlines, PrivacyFilter(site, camera).mask)


class AreaMap:
    """The maps of an area from above, over the ground that its cameras' points and its shapes mark out."""

    def __init__(self, site: Site, area: AreaConfig) -> None:
        cameras = site.cameras_of(area)
        drawn: list[tuple[str, str, ArrayLike]] = [("line", line.name, line.metres) for line in area.line]
        drawn += [("zone", zone.name, zone.metres) for zone in area.zone]
        marks = np.vstack(
            [*(one.ground.metres for one in cameras if one.ground), *(own for *_, own in drawn)]
        )
        drawn += [("reach", camera.name, reach(camera)) for camera in cameras]
        spans = np.ptp(marks, axis=0)
        spans = np.maximum(spans + _AREA_MARGIN * spans.max(), (spans[1] * 1.2, spans[0] / 3))
        self._size = _AREA_WIDTH, round(_AREA_WIDTH * spans[1] / spans[0])
        self._centre, self._spans = (marks.min(axis=0) + marks.max(axis=0)) / 2, spans
        self._scale = np.sign(site.overhead(area).overhead.scale) * _AREA_WIDTH / spans[0]
        self._outlines = [Outline(kind, name, self._pixels(own)) for kind, name, own in drawn if np.size(own)]
        self._traces, self._waiting = Traces(self._size), list[Moment]()

    def add(self, moment: Moment) -> None:
        self._waiting.append(moment)
        if len(self._waiting) >= _MOMENTS_A_BATCH:
            self._flush()

    def html(self) -> str:
        self._flush()
        scene, step = np.full((*self._size[::-1], 3), 80, np.uint8), round_step(self._spans.max() / 20)
        for axis, (low, high) in enumerate(
            zip(self._centre - self._spans / 2, self._centre + self._spans / 2, strict=True)
        ):
            metres = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
            pixels = self._pixels(np.column_stack([metres, metres]))[:, axis].astype(int)
            np.moveaxis(scene, 1 - axis, 0)[pixels.clip(0, self._size[axis] - 1)] = 160
        words = f"The grid's squares are {step:g} m wide. A dashed outline is the ground that a camera sees."
        return self._traces.html(scene, self._outlines, lambda image: image, words)

    def _pixels(self, metres: ArrayLike) -> Array:
        return np.asarray(np.subtract(metres, self._centre) * self._scale + np.divide(self._size, 2))

    def _flush(self) -> None:
        if moments := self._waiting:
            ids = np.concatenate([one.ids[~one.hidden] for one in moments])
            points = self._pixels(np.concatenate([one.positions[~one.hidden] for one in moments]))
            is_inside = ((points >= 0) & (points < self._size)).all(axis=1)
            self._traces.add(ids[is_inside], points[is_inside])
        self._waiting = []


def _picture(image: Image, drawing: str) -> str:
    height, width = image.shape[:2]
    jpeg = base64.b64encode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()).decode()
    return (
        f'<svg class="map" viewBox="0 0 {width} {height}" role="img">'
        f'<image width="{width}" height="{height}" href="data:image/jpeg;base64,{jpeg}"/>'
        f'<svg width="{width}" height="{height}">{drawing}</svg></svg>'
    )


def _drawing(outlines: Sequence[Outline], labels: Sequence[str], size: Sequence[int]) -> str:
    """The outlines as SVG. Each label is at the first of its outline's points where it covers no other."""
    parts, texts, taken = [], [], list[Array]()
    for (kind, _, points), label in zip(outlines, labels, strict=True):
        listed = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
        parts.append(f'<{"polyline" if kind == "line" else "polygon"} class="{kind}" points="{listed}"/>')
        if kind == "line":
            first, second = points[len(points) // 2 - 1 :][:2]
            (x, y), turn = (first + second) / 2, np.degrees(np.arctan2(*(second - first)[::-1]))
            place = f"translate({x:.0f} {y:.0f}) rotate({turn:.0f})"
            parts.append(f'<path class="line" transform="{place}" d="M0 0V-30m-8 10l8-10 8 10"/>')
        half = np.array([_LETTER_PIXELS * len(label) + 8, _LABEL_PIXELS]) / 2
        in_view = points[((points >= 0) & (points <= size)).all(axis=1)]
        outwards = (places := in_view if len(in_view) else points) - points.mean(axis=0)
        outwards /= np.maximum(np.abs(outwards).max(axis=1, keepdims=True), 1e-9)
        if kind == "reach":  # On the outline, where it is most in view.
            places, outwards = places[np.abs(places - np.divide(size, 2)).sum(axis=1).argsort()], 0 * outwards
        centres = np.clip(places + outwards * half, half, size - half)
        centre = next(
            (at for at in centres if not any((abs(at - box[0]) < half + box[1]).all() for box in taken)),
            centres[0],
        )
        taken.append(np.array([centre, half]))
        texts.append(
            f'<text x="{centre[0]:.0f}" y="{centre[1] + 9:.0f}" text-anchor="middle">{escape(label)}</text>'
        )
    return "".join(parts + texts)
