"""The page's pictures."""

import base64
import json
import threading
import time

import cv2

from edge_mot.config import CameraConfig, Site
from edge_mot.outputs.privacy import Veil
from edge_mot.outputs.text import frame_record
from edge_mot.pipeline.schedules.live_camera import LiveCamera

_LONGEST_SIDE = 960
_FRESH_SECONDS = 0.09


class Snapshots:
    """Each camera's picture and tracks as JSON. It is made on demand, about ten times a second at most."""

    def __init__(self) -> None:
        self._made: dict[str, tuple[Site, float, bytes, Veil]] = {}
        self._lock = threading.Lock()

    def take(self, site: Site, camera: CameraConfig, live: LiveCamera) -> bytes | None:
        with self._lock:
            made_for, made_at, body, veil = self._made.get(camera.name, (None, 0.0, b"", None))
            if made_for is not site or veil is None:
                veil = Veil(site, camera)
            elif time.monotonic() - made_at < _FRESH_SECONDS:
                return body
            if (result := live.latest) is None:
                return None
            record = frame_record(result) | {"size": result.size, "masks": camera.masks}
            if site.pictures != "off":
                scale = min(1.0, _LONGEST_SIDE / max(result.size))
                width, height = (max(1, round(side * scale)) for side in result.size)
                veil.note(*live.latest_detected)
                image = veil.picture(result.frame, (width, height), result.tracks.boxes)
                jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
                record["jpeg"] = base64.b64encode(jpeg).decode()
            self._made[camera.name] = site, time.monotonic(), (body := json.dumps(record).encode()), veil
            return body
