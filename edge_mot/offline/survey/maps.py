"""Where objects went and where they stayed, drawn on the scene."""

import base64
import colorsys
from collections.abc import Sequence
from html import escape

import cv2
import numpy as np

from edge_mot.config import Site
from edge_mot.config.shapes import ANCHORS, Shape
from edge_mot.core.types import Image
from edge_mot.formats.track_log import TrackLog
from edge_mot.outputs.privacy import Veil

_MOST_PATHS, _MOST_POINTS = 400, 300
_CELL_PIXELS, _STEP_PIXELS = 4, 6


def draw_maps(log: TrackLog, scene: Image, site: Site) -> tuple[str, str]:
    """As SVG: an even sample of the paths, coloured by their heading; and the time spent in each place."""
    camera = site.camera[0]
    height, width = scene.shape[:2]
    heat = np.zeros((height // _CELL_PIXELS + 1, width // _CELL_PIXELS + 1), np.float32)
    paths: dict[int, list[list[float]]] = {}
    stride = 1
    for ids, boxes in log.sightings():
        feet = (boxes[:, :2] + (boxes[:, 2:] - boxes[:, :2]) * ANCHORS[camera.anchor]).clip(0, 1) * (
            width,
            height,
        )
        np.add.at(heat, tuple((feet // _CELL_PIXELS).astype(int).T[::-1]), 1)
        chosen = ids % stride == 0
        for key, (x, y) in zip(ids[chosen].tolist(), feet[chosen].tolist(), strict=True):
            path = paths.setdefault(key, [[x, y]])
            if abs(x - path[-1][0]) + abs(y - path[-1][1]) > _STEP_PIXELS and len(path) < _MOST_POINTS:
                path.append([x, y])
        while len(paths) > _MOST_PATHS:
            stride *= 2
            paths = {key: path for key, path in paths.items() if key % stride == 0}
    dim = (scene * 0.55).astype(np.uint8)
    for path in paths.values():
        across, down = np.subtract(path[-1], path[0])
        red, green, blue = colorsys.hsv_to_rgb(np.arctan2(down, across) / (2 * np.pi) % 1, 0.7, 255)
        cv2.polylines(
            dim, [np.multiply(path, 8).astype(np.int32)], False, (blue, green, red), 1, cv2.LINE_AA, 3
        )
    mask, shapes = Veil(site, camera).mask, site.shapes(camera)
    return _picture(mask(dim), shapes), _picture(mask(_with_heat(scene, heat)), shapes)


def _with_heat(scene: Image, heat: np.typing.NDArray[np.float32]) -> Image:
    """By the square root, or one parked car would leave all else cold."""
    smooth = np.sqrt(cv2.resize(cv2.GaussianBlur(heat, (0, 0), 2), scene.shape[1::-1]).clip(0))
    level = (smooth / np.percentile(smooth[smooth > 0], 99.5)).clip(0, 1) if smooth.any() else smooth
    colours = cv2.applyColorMap((255 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
    cover = 0.85 * (3 * level).clip(0, 1)[..., None]
    return np.asarray(0.55 * scene * (1 - cover) + colours * cover, np.uint8)


def _picture(image: Image, shapes: Sequence[Shape]) -> str:
    height, width = image.shape[:2]
    jpeg = base64.b64encode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()).decode()
    parts = [f'<image width="{width}" height="{height}" href="data:image/jpeg;base64,{jpeg}"/>']
    for shape in shapes:
        points = np.multiply(shape.points, (width, height))
        listed = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
        parts.append(
            f'<{"polygon" if shape.kind == "zone" else "polyline"} class="{shape.kind}" points="{listed}"/>'
        )
        if shape.kind == "line":
            first, second = points[len(points) // 2 - 1 :][:2]
            (x, y), turn = (first + second) / 2, np.degrees(np.arctan2(*(second - first)[::-1]))
            place = f"translate({x:.0f} {y:.0f}) rotate({turn:.0f})"
            parts.append(f'<path class="line" transform="{place}" d="M0 0V-30m-8 10l8-10 8 10"/>')
        x, y = np.clip(points[0] + (8, -8), 24, (width - 13 * len(shape.name), height - 8))
        parts.append(f'<text x="{x:.0f}" y="{y:.0f}">{escape(shape.name)}</text>')
    return f'<svg class="map" viewBox="0 0 {width} {height}" role="img">{"".join(parts)}</svg>'
