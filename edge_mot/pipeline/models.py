"""Loading the networks that a site needs."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from edge_mot import inference
from edge_mot.config import CameraConfig, DetectorConfig
from edge_mot.core.detector import Detector
from edge_mot.core.machine import engine_threads, give_way
from edge_mot.core.types import UNKNOWN_SIZE, Size
from edge_mot.cues import CueChoice
from edge_mot.video import nvdec
from edge_mot.video.options import Decoding


class Models(NamedTuple):
    """A loaded detector, and the cues with their network, if any. Use them on the thread that opened them."""

    detector: Detector
    cues: CueChoice

    def decoding(self, camera: CameraConfig, keep_detail: bool) -> Decoding:
        """Unless somebody wants the whole picture, it needs only the network's pixels, and the cues'."""
        if keep_detail or self.cues.reid or self.detector.size == UNKNOWN_SIZE:
            return Decoding(self.detector.on_gpu)
        (width, height), (left, top, right, bottom) = self.detector.size, camera.crop or (0, 0, 1, 1)
        enough = max(math.ceil(width / (right - left)), 640), max(math.ceil(height / (bottom - top)), 360)
        return Decoding(self.detector.on_gpu, enough)


@contextmanager
def open_models(
    config: DetectorConfig,
    detector: Detector | None = None,
    frame_size: Size = (1280, 720),
    *,
    cameras: int = 1,
    live_loops: int = 0,
    in_flight: int = 1,
) -> Iterator[Models]:
    """Load what `config` names. A `detector` takes the model's place, and stays open.

    `in_flight` is for a CPU. With `live_loops`, a detector there puts the calling thread behind the cameras,
    and takes its share of the cores among so many loops.
    """
    if detector is None and inference.runs_on_gpu(config.model, config.backend):
        in_flight = 2
        if nvdec.is_offered():
            nvdec.reserve()
    elif live_loops:
        give_way()
    # Live, a core is left for decoding and flow.
    threads = engine_threads(spare_cores=1, engines=live_loops) if live_loops else None
    options: dict[str, Any] = {"backend": config.backend, "precision": config.precision, "threads": threads}
    with ExitStack() as stack:
        # The smaller first, so that a wrong file is refused before a long build.
        reid = None
        if config.reid:
            from edge_mot.inference.detectors.reid import Reid

            reid = stack.enter_context(Reid(config.reid, **options))
        cues = CueChoice(config.cues, reid)
        options |= {"frame_size": frame_size, "size": config.size, "cameras": cameras, "in_flight": in_flight}
        options |= cues.layers
        yield Models(detector or stack.enter_context(inference.open_detector(config.model, **options)), cues)
