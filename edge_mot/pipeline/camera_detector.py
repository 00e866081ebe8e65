"""One camera's use of a detector that others may share."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol

from edge_mot import inference
from edge_mot.core.detections import Detections
from edge_mot.pipeline.region import EVERYWHERE, Region
from edge_mot.video import Frame


class Detector(Protocol):
    """What a schedule needs of a model, or of whatever stands in for one."""

    @property
    def class_names(self) -> Sequence[str]: ...
    @property
    def description(self) -> str: ...
    def prepare(self, frame: Frame) -> Any: ...
    def submit(self, prepared: Any, classes: Sequence[int] | None = None) -> None: ...
    def collect(self) -> Detections: ...


class CameraDetector:
    """A detector with a camera's classes and region. `slot` names the state that the engine keeps for it."""

    def __init__(
        self,
        detector: Detector,
        classes: Sequence[int] | None = None,
        region: Region = EVERYWHERE,
        slot: int = 0,
    ) -> None:
        self._detector = detector
        self._classes = classes
        self._region = region
        self._slot = slot
        self.in_flight = detector.in_flight if isinstance(detector, inference.Detector) else 1

    def prepare(self, frame: Frame) -> Any:
        if self._region.crop is None or not isinstance(self._detector, inference.Detector):
            return self._detector.prepare(frame)
        left, top, right, bottom = self._region.window(frame.size)
        part = Frame.from_image(frame.bgr()[top:bottom, left:right], frame.index, frame.time)
        prepared = self._detector.prepare(part)
        # Described as the whole frame, most of it outside the network's input, so that boxes and features
        # alike come back in the frame's own pixels.
        across, down = (fitted / side for fitted, side in zip(prepared.content_size, part.size, strict=True))
        return dataclasses.replace(
            prepared,
            frame_size=frame.size,
            content_size=(round(frame.size[0] * across), round(frame.size[1] * down)),
            offset=(prepared.offset[0] - round(left * across), prepared.offset[1] - round(top * down)),
        )

    def submit(self, prepared: Any) -> None:
        if self._slot and isinstance(self._detector, inference.Detector):
            self._detector.submit(prepared, self._classes, camera=self._slot)
        else:
            self._detector.submit(prepared, self._classes)

    def collect(self, frame: Frame) -> Detections:
        found = self._detector.collect()
        if self._region.is_everything:
            return found
        kept = self._region.holds(found.rows, frame.size)
        embeddings = None if found.embeddings is None else found.embeddings[kept]
        return dataclasses.replace(found, rows=found.rows[kept], embeddings=embeddings)
