"""The page's pictures."""

import base64
import json
import math
import time

from edge_mot.config import CameraConfig, Site
from edge_mot.outputs.privacy import PrivacyFilter
from edge_mot.outputs.text import frame_record
from edge_mot.pipeline.result import Result
from edge_mot.workers.stills import jpeg_of

_FRESH_SECONDS = 0.09


class Snapshots:
    """One camera's picture and tracks as JSON. It is made on demand, about ten times a second at most."""

    def __init__(self, site: Site, camera: CameraConfig) -> None:
        self._latest: Result | None = None
        self.privacy_filter = PrivacyFilter(site, camera)
        self.configure(site, camera)

    def configure(self, site: Site, camera: CameraConfig) -> None:
        self._is_on, self._masks = site.pictures != "off", camera.masks
        self.privacy_filter.configure(site, camera)
        self._made_at, self._body = -math.inf, b""

    def note(self, result: Result) -> None:
        self.privacy_filter.note(result.detected_frame, result.detections)
        self._latest = result

    def take(self) -> bytes | None:
        if (result := self._latest) is None:
            return None
        if time.monotonic() - self._made_at >= _FRESH_SECONDS:
            record = frame_record(result) | {"size": result.size, "masks": self._masks}
            if self._is_on:
                record["jpeg"] = base64.b64encode(
                    jpeg_of(result.frame, result.tracks, self.privacy_filter)
                ).decode()
            self._made_at, self._body = time.monotonic(), json.dumps(record).encode()
        return self._body
