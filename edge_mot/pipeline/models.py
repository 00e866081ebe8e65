"""The networks that a run needs, and how they are loaded."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from edge_mot import inference
from edge_mot.core.frame import Size
from edge_mot.core.machine import engine_threads
from edge_mot.cues.choice import CueChoice
from edge_mot.pipeline.camera_detector import Detector

DEFAULT_MODEL = "yolox-s"


@dataclass(frozen=True)
class Models:
    """What to load. The fields are those of `open_detector`; `model` may be an open detector too."""

    model: str | PathLike[str] | Detector = DEFAULT_MODEL
    frame_size: Size = (1280, 720)
    size: Size | None = None
    backend: str | None = None
    precision: str = "fp16"
    cues: CueChoice = field(default_factory=CueChoice)
    reid: str | PathLike[str] | None = None
    cameras: int = 1
    """The most that may share the detector at once."""

    @contextmanager
    def opened(self, *, live: bool = False, in_flight: int = 1) -> Iterator[tuple[Detector, Any]]:
        """The detector and the re-ID network, if any. Use them only on the thread that opens them."""
        # Live, a core is left for decoding and flow.
        threads = engine_threads(spare_cores=1) if live else None
        engine: dict[str, Any] = {"backend": self.backend, "precision": self.precision, "threads": threads}
        with ExitStack() as stack:
            # The smaller first, so that a wrong file is refused before a long build.
            reid = None
            if self.reid is not None:
                reid = stack.enter_context(inference.open_reid(os.fspath(self.reid), **engine))
            if not isinstance(self.model, str | PathLike):
                yield self.model, reid
                return
            detector = inference.open_detector(
                os.fspath(self.model),
                frame_size=self.frame_size,
                size=self.size,
                features=self.cues.needs_features,
                correlation=self.cues.correlation,
                cameras=self.cameras,
                in_flight=in_flight,
                **engine,
            )
            yield stack.enter_context(detector), reid
