"""Proof that the machine works: a clip is encoded, decoded, detected and tracked by the real code."""

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from edge_mot.checkup import sample
from edge_mot.checkup.finding import Finding
from edge_mot.core.errors import EdgeMotError

_TOLERANCE = 6
"""Pixels by which a box may miss the square. The network looks at every fourth."""
_REINSTALL = "remove the environment and install again; if that does not help, report it with this output"


def run(backend: str | None = None) -> Iterator[Finding]:
    """Try each stage. Only those that need the clip are left untried when it cannot be made."""
    with TemporaryDirectory(prefix="edge-mot-") as folder:
        clip = Path(folder) / "clip.mp4"
        yield (encoded := _attempt("Encoding", _encode, clip))
        for subject, stage in (
            ("Files", _decode_file),
            ("Cameras", partial(_decode_as_camera, backend=backend)),
            ("Detecting", partial(_detect, backend=backend)),
            ("Tracking", _track),
        ):
            yield (
                Finding(subject, "not tried, with no clip") if encoded.fix else _attempt(subject, stage, clip)
            )


def _attempt(subject: str, stage: Callable[[Path], str], clip: Path) -> Finding:
    try:
        return Finding(subject, f"works: {stage(clip)}")
    except EdgeMotError as error:
        return Finding(subject, "FAILED", str(error))
    except Exception as error:  # A broken installation can raise anything, and this is how to report it.
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return Finding(subject, f"FAILED: {cause} ({Path(place.filename).name}:{place.lineno})", _REINSTALL)


def _encode(clip: Path) -> str:
    sample.write_clip(clip)
    return f"{sample.LENGTH} frames of H.264, by libx264"


def _decode_file(clip: Path) -> str:
    from edge_mot.video import open_source

    with open_source(clip) as source:
        _check_boxes("the decoder", [_red_box(frame.bgr()) for frame in source])
        return f"decoded by {source.decoder}"


def _decode_as_camera(clip: Path, backend: str | None) -> str:
    from edge_mot.inference.engines.gpu import find_gpu
    from edge_mot.video import jetson
    from edge_mot.video.opening import open_as_camera

    on_gpu = False
    with suppress(EdgeMotError):  # A GPU's faults have a line of their own.
        on_gpu = backend != "onnxruntime" and find_gpu() is not None
    with open_as_camera(clip, on_gpu, enough=(sample.SIZE[0] * 3 // 4, sample.SIZE[1] * 3 // 4)) as source:
        _check_boxes("the decoder", [_red_box(frame.bgr()) for frame in source])
        if source.fallback and jetson.is_present():
            raise EdgeMotError(
                f"they would be decoded in software, by {source.decoder}, as {source.fallback}; the hardware "
                "decoder comes with sudo apt install nvidia-l4t-gstreamer, and needs the group video"
            )
        return f"decoded by {source.decoder}" + f", as {source.fallback}" * bool(source.fallback)


def _detect(clip: Path, backend: str | None) -> str:
    from edge_mot.core.detector import Request
    from edge_mot.inference import open_detector
    from edge_mot.video import open_source

    sample.write_network(network := clip.with_name("network.onnx"))
    with (
        # A cached engine would not prove that one can be built, and the real cache may be read-only.
        patch.dict(os.environ, EDGE_MOT_CACHE=str(clip.parent)),
        open_source(clip) as source,
        open_detector(network, frame_size=sample.SIZE, backend=backend) as detector,
    ):
        found = detector.detect([Request(detector.prepare(frame)) for frame in source])
        _check_boxes("the network", [one.rows[:, :4] for one in found])
        return detector.description.rpartition("; ")[2]


def _track(clip: Path) -> str:
    """From the true boxes, so that it is judged even where the back end is broken."""
    from edge_mot.pipeline import track

    rows = ([[*sample.true_box(index), 1]] for index in range(sample.LENGTH))
    tracks = [result.tracks for result in track(clip, lambda image: next(rows), report=lambda notice: None)]
    _check_boxes("the tracker", [found.boxes for found in tracks])
    if len({int(found.ids[0]) for found in tracks}) != 1:
        raise EdgeMotError(f"the tracker gives one object several IDs: {_REINSTALL}")
    return "one object kept its ID, with the default cues"


def _red_box(image: NDArray[np.uint8]) -> NDArray[np.float64]:
    ys, xs = np.nonzero((image[..., 2] > 200) & (image[..., 0] < 60))
    return np.array([[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]] if len(xs) else [], np.float64)


def _check_boxes(who: str, boxes: list[NDArray[np.float64]]) -> None:
    right = sum(
        len(found) == 1 and abs(found[0] - sample.true_box(index)).max() <= _TOLERANCE
        for index, found in enumerate(boxes)
    )
    if right != sample.LENGTH:
        raise EdgeMotError(f"{who} is right on only {right} of {sample.LENGTH} frames: {_REINSTALL}")
