"""Tracks, lines, zones and totals drawn on a picture."""

import colorsys
from collections import deque

import cv2
import numpy as np

from edge_mot.analytics.totals import Totals
from edge_mot.config import Site
from edge_mot.core.types import Image, Size
from edge_mot.outputs.privacy import PrivacyFilter
from edge_mot.pipeline.result import Result

Bgr = tuple[int, int, int]
Pixel = tuple[int, int]

_TRAIL_SECONDS = 1.0
_FONT = cv2.FONT_HERSHEY_SIMPLEX
SHAPE_COLOURS = {"line": (0, 215, 255), "zone": (255, 220, 60)}


def track_colour(track_id: int) -> Bgr:
    """A light BGR colour. Steps of the golden ratio keep near IDs far apart in hue."""
    red, green, blue = colorsys.hsv_to_rgb(track_id * 0.618034 % 1, 0.65, 1.0)
    return round(blue * 255), round(green * 255), round(red * 255)


class Annotator:
    """A painter of each track's box, label and trail, and of the shapes, so that a count can be audited.

    A hidden box is dashed. A line's arrow points the way that counts as `in`.
    """

    def __init__(self, size: Size, site: Site = Site()) -> None:  # noqa: B008 (It is frozen.)
        camera = site.choose_camera(None)
        self._size, self._shapes, self._filter = size, site.shapes(camera), PrivacyFilter(site, camera)
        self._others = site.measures(camera)[len(self._shapes) :]
        self._thickness = max(1, round(max(size) / 800))
        self._font_scale = max(0.4, max(size) / 3200)
        self._trails: dict[int, deque[tuple[float, Pixel]]] = {}

    def note(self, result: Result) -> None:
        """Take a result that is not drawn, so that its detections stay blurred in those that follow."""
        self._filter.note(result.detected_frame, result.detections)

    def draw(self, result: Result, totals: Totals | None = None, clock: str = "") -> Image:
        """The result's frame, at the annotator's size, with the tracks on it."""
        self.note(result)
        tracks = result.tracks
        image = self._filter.picture(result.frame, self._size, tracks.boxes)
        scale = np.tile(np.divide(self._size, result.frame.size), 2)
        # A box may reach any distance past the frame, and OpenCV draws in 32-bit integers.
        margin = 2 * self._thickness
        corners = np.clip(tracks.boxes * scale, -margin, np.tile(self._size, 2) + margin).round().astype(int)
        name_classes = len(result.class_names) > 1
        self._forget_before(result.time - _TRAIL_SECONDS)
        labels = []
        for row in np.argsort(~tracks.hidden, kind="stable"):  # Hidden boxes first, as they are behind.
            track_id, hidden = int(tracks.ids[row]), bool(tracks.hidden[row])
            x1, y1, x2, y2 = corners[row].tolist()
            colour = track_colour(track_id)
            trail = self._trails.setdefault(track_id, deque())
            trail.append((result.time, ((x1 + x2) // 2, y2)))
            path = np.array([point for _, point in trail], np.int32)
            cv2.polylines(image, [path], False, colour, self._thickness, cv2.LINE_AA)
            if hidden:
                self._dashed_box(image, (x1, y1), (x2, y2), colour)
            else:
                cv2.rectangle(image, (x1, y1), (x2, y2), colour, self._thickness + 1)
            class_name = result.class_name(int(tracks.classes[row]))
            text = f"{track_id} {class_name}" if name_classes else str(track_id)
            if result.speeds_kmh is not None and not np.isnan(speed := result.speeds_kmh[row]):
                text += f", {speed:.0f} km/h" if speed >= 10 else f", {round(speed, 3):.2g} km/h"
            labels.append((text, (x1, y1), colour, hidden))
        for label in labels:  # Last, so that no box crosses them out.
            self._label(image, *label)
        self._draw_shapes(self._filter.mask(image), totals or Totals())
        if clock:
            self._label(image, clock, (self._size[0], 0), (255, 255, 255), dark=True, below=True)
        return image

    def _draw_shapes(self, image: Image, totals: Totals) -> None:
        thickness, top = self._thickness + 1, 0
        for index, shape in enumerate(self._shapes):
            colour, points = SHAPE_COLOURS[shape.kind], np.multiply(shape.points, np.subtract(self._size, 1))
            cv2.polylines(image, [points.round().astype(np.int32)], shape.kind == "zone", colour, thickness)
            first, second = points[len(points) // 2 - 1 :][:2]  # A line's middle stretch.
            x, y = middle = (first + second) / 2 if shape.kind == "line" else points[0]
            if shape.kind == "line":
                across, down = (second - first) / np.hypot(*(second - first))
                arrow = 12 * thickness * np.array([[0, 0], [down, -across]])
                tail, tip = (middle + arrow).astype(int).tolist()
                cv2.arrowedLine(image, tail, tip, colour, thickness, cv2.LINE_AA, tipLength=0.4)
            # The font has only ASCII, so any other name gives way to its place in the config, as in "line 1".
            place = sum(other.kind == shape.kind for other in self._shapes[: index + 1])
            name = shape.name if shape.name.isascii() else f"{shape.kind} {place}"
            self._label(image, name, (int(x) + 4, int(y) + 4 * thickness), colour, dark=True, below=True)
            text = name + totals.describe(shape).removeprefix(shape.name)
            top += self._label(image, text, (0, top), colour, dark=True, below=True)
        for measure in self._others:
            figures, name = totals.figures(measure), measure.name.encode("ascii", "replace").decode()
            if figures["count"]:  # A junction has many movements.
                text = f"{measure.kind} {name}: {figures['count']}" + ", raised" * figures.get(
                    "raised", False
                )
                top += self._label(image, text, (0, top), (255, 255, 255), dark=True, below=True)

    def _forget_before(self, time: float) -> None:
        for track_id, trail in list(self._trails.items()):
            while trail and trail[0][0] < time:
                trail.popleft()
            if not trail:
                del self._trails[track_id]

    def _dashed_box(self, image: Image, first: Pixel, second: Pixel, colour: Bgr) -> None:
        (x1, y1), (x2, y2) = first, second
        dash = 4 * self._thickness + 1
        dashes = [((x, y), (min(x + dash, x2), y)) for x in range(x1, x2, 2 * dash) for y in (y1, y2)]
        dashes += [((x, y), (x, min(y + dash, y2))) for y in range(y1, y2, 2 * dash) for x in (x1, x2)]
        for start, end in dashes:
            cv2.line(image, start, end, colour, self._thickness)

    def _label(
        self, image: Image, text: str, corner: Pixel, colour: Bgr, dark: bool, below: bool = False
    ) -> int:
        """Write above a corner, or below it, and return the label's height."""
        (width, height), descent = cv2.getTextSize(text, _FONT, self._font_scale, 1)
        width, height = width + 4, height + descent + 2
        x = max(0, min(corner[0], self._size[0] - width))
        y = max(0, min(corner[1] - height * (not below), self._size[1] - height))
        paper, ink = ((40, 40, 40), colour) if dark else (colour, (0, 0, 0))
        cv2.rectangle(image, (x, y), (x + width, y + height), paper, cv2.FILLED)
        cv2.putText(image, text, (x + 2, y + height - descent), _FONT, self._font_scale, ink, 1, cv2.LINE_AA)
        return height
