"""Tracks drawn on a picture."""

import colorsys
from collections import deque

import cv2
import numpy as np

from edge_mot.core.frame import Image, Size
from edge_mot.pipeline.result import Result

Colour = tuple[int, int, int]
Point = tuple[int, int]

_TRAIL_SECONDS = 1.0
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def track_colour(track_id: int) -> Colour:
    """A light BGR colour. Steps of the golden ratio keep near IDs far apart in hue."""
    red, green, blue = colorsys.hsv_to_rgb(track_id * 0.618034 % 1, 0.65, 1.0)
    return round(blue * 255), round(green * 255), round(red * 255)


class Annotator:
    """Draws each track's box, label and trail. A hidden box is dashed."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._thickness = max(1, round(max(size) / 800))
        self._font_scale = max(0.4, max(size) / 3200)
        self._trails: dict[int, deque[tuple[float, Point]]] = {}

    def draw(self, result: Result) -> Image:
        """The result's frame, at the annotator's size, with the tracks on it."""
        image = result.frame.bgr(self._size)
        tracks = result.tracks
        scale = np.tile(np.divide(self._size, result.frame.size), 2)
        # A box may reach any distance past the frame, and OpenCV draws in 32-bit integers.
        margin = 2 * self._thickness
        corners = np.clip(tracks.boxes * scale, -margin, np.tile(self._size, 2) + margin).round().astype(int)
        name_classes = len(result.class_names) > 1
        self._forget_before(result.time - _TRAIL_SECONDS)
        labels = []
        for row in np.argsort(~tracks.hidden, kind="stable"):  # Hidden boxes first, as they are behind.
            track_id, class_index, hidden = (
                int(tracks.ids[row]),
                int(tracks.classes[row]),
                bool(tracks.hidden[row]),
            )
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
            text = f"{track_id} {result.class_name(class_index)}" if name_classes else str(track_id)
            labels.append((text, (x1, y1), colour, hidden))
        for label in labels:  # Last, so that no box crosses them out.
            self._label(image, *label)
        return image

    def _forget_before(self, time: float) -> None:
        for track_id, trail in list(self._trails.items()):
            while trail and trail[0][0] < time:
                trail.popleft()
            if not trail:
                del self._trails[track_id]

    def _dashed_box(self, image: Image, first: Point, second: Point, colour: Colour) -> None:
        (x1, y1), (x2, y2) = first, second
        dash = 4 * self._thickness + 1
        dashes = [((x, y), (min(x + dash, x2), y)) for x in range(x1, x2, 2 * dash) for y in (y1, y2)]
        dashes += [((x, y), (x, min(y + dash, y2))) for y in range(y1, y2, 2 * dash) for x in (x1, x2)]
        for start, end in dashes:
            cv2.line(image, start, end, colour, self._thickness)

    def _label(self, image: Image, text: str, corner: Point, colour: Colour, hidden: bool) -> None:
        (width, height), below = cv2.getTextSize(text, _FONT, self._font_scale, 1)
        width, height = width + 4, height + below + 2
        x = max(0, min(corner[0], self._size[0] - width))
        y = max(0, corner[1] - height)
        paper, ink = ((40, 40, 40), colour) if hidden else (colour, (0, 0, 0))
        cv2.rectangle(image, (x, y), (x + width, y + height), paper, cv2.FILLED)
        cv2.putText(image, text, (x + 2, y + height - below), _FONT, self._font_scale, ink, 1, cv2.LINE_AA)
