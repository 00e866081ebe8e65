"""The page's pictures."""

import base64
import json
import math
import time

import cv2

from edge_mot.config import CameraConfig, Site
from edge_mot.outputs.privacy import Veil
from edge_mot.outputs.text import frame_record
from edge_mot.pipeline.result import Result

_LONGEST_SIDE = 960
_FRESH_SECONDS = 0.09


class Snapshots:
    """One camera's picture and tracks as JSON. It is made on demand, about ten times a second at most."""

    def __init__(self, site: Site, camera: CameraConfig) -> None:
        self._latest: Result | None = None
        self._veil = Veil(site, camera)
        self.configure(site, camera)

    def configure(self, site: Site, camera: CameraConfig) -> None:
        self._is_on, self._masks = site.pictures != "off", camera.masks
        self._veil.configure(site, camera)
        self._made_at, self._body = -math.inf, b""

    def note(self, result: Result) -> None:
        self._veil.note(result.detected_frame, result.detections)
        self._latest = result

    def take(self) -> bytes | None:
        if (result := self._latest) is None:
            return None
        if time.monotonic() - self._made_at >= _FRESH_SECONDS:
            record = frame_record(result) | {"size": result.size, "masks": self._masks}
            record |= {"jpeg": self._jpeg(result)} if self._is_on else {}
            self._made_at, self._body = time.monotonic(), json.dumps(record).encode()
        return self._body

    def _jpeg(self, result: Result) -> str:
        scale = min(1.0, _LONGEST_SIDE / max(result.size))
        width, height = (max(1, round(side * scale)) for side in result.size)
        image = self._veil.picture(result.frame, (width, height), result.tracks.boxes)
        return base64.b64encode(
            cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
        ).decode()
