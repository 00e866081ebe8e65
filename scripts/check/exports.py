"""Check edge-mot on real architectures, exported by their makers' packages, against those packages' answers.

    .venv/bin/python scripts/check/exports.py street.mp4 [NAME ...]

It needs the `test` and `train` extras, and TensorRT-RTX. The makers' packages go in build/makers and the
exports in build/exports, so that neither becomes part of the project's environment. For each export it checks
that the bare file is recognised; the first frame's boxes are the makers'; TensorRT-RTX builds it in FP16,
also for Turing; and the tests' stand-in for a GPU passes the first-frame check. It exits with 1 if any fails.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np
import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.inference import open_detector
from edge_mot.inference.detectors.network import usage_of
from edge_mot.inference.engines.gpu import Gpu
from edge_mot.inference.engines.nvidia import TURING, load_tensorrt
from edge_mot.inference.engines.trt_build import EnginePlan
from edge_mot.inference.models.loading import load_model
from edge_mot.inference.surgery.detector_graph import Extras, detector_graph
from edge_mot.video import open_source

ROOT = Path(__file__).resolve().parents[2]
MAKERS, EXPORTED = ROOT / "build" / "makers", ROOT / "build" / "exports"
# With no dependencies, which would bring a second torch and a second OpenCV.
PACKAGES = (
    "ultralytics==8.4.190 onnxslim==0.1.99 colorama==0.4.6 rfdetr==1.11.2 "
    "transformers==5.23.0 tokenizers==0.23.3 regex==2026.12.32"
)
CONFIDENT = 0.3


def install_makers():
    if not (MAKERS / "ultralytics").is_dir():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", MAKERS]
        subprocess.run([*pip, *PACKAGES.split()], check=True)
    EXPORTED.mkdir(parents=True, exist_ok=True)
    sys.path[:0] = [str(MAKERS), str(ROOT)]
    os.environ.update(YOLO_AUTOINSTALL="false", YOLO_OFFLINE="true", YOLO_CONFIG_DIR=str(EXPORTED))
    os.environ["TRANSFORMERS_DISABLE_TORCH_CHECK"] = "1"  # Its checks of shapes cannot be exported.


def as_given(path):
    """The file itself or, for DETR, the one recipe that edge-mot prints for it."""
    if path.stem != "detr":
        return path
    with pytest.raises(EdgeMotError, match="needs a recipe") as refusal:
        load_model(path)
    path.with_suffix(".toml").write_text(str(refusal.value).split("\n", 1)[1], encoding="utf-8")
    return path.with_suffix(".toml")


def detect(detector, frame):
    detector.submit(detector.prepare(frame))
    return detector.collect().rows


def compare(ours, theirs, size):
    """The largest gaps in pixels and score, once every confident box is accounted for on both sides."""
    from tests.inference.real import iou

    # Some makers cut boxes at the picture's edge. Overlaps are edge-mot's reason to drop one, so come first.
    covered = ours
    ours, theirs = (np.hstack([rows[:, :4].clip(0, size * 2), rows[:, 4:]]) for rows in (ours, theirs))
    confident = ours[ours[:, 4] >= CONFIDENT][:20]
    assert len(confident) and len(theirs), "one side finds nothing"
    gaps = []
    for row in confident:
        distances = abs(theirs - row)
        gap = distances[(distances * [1, 1, 1, 1, 100, 100]).max(axis=1).argmin()]
        assert gap[:4].max() < 1 and gap[4] < 0.02 and gap[5] == 0, (
            f"the makers' nearest box is {gap} from {row}"
        )
        gaps.append((gap[:4].max(), gap[4]))
    for row in theirs[
        (theirs[:, 4] > confident[-1, 4] + 0.02) & (theirs[:, 2:4] > theirs[:, :2]).all(axis=1)
    ]:
        overlaps = np.maximum(iou(row[None], ours), iou(row[None], covered))[0]
        assert (overlaps[ours[:, 4] > row[4] - 0.02] > 0.4).any(), f"edge-mot does not find {row.round(2)}"
    return f"{len(gaps)} boxes within {np.max(gaps, axis=0)[0]:.3f} px and {np.max(gaps, axis=0)[1]:.4f}"


def check(path, answer, frame):
    """Yield a few words for each check as it passes."""
    from tests.inference import standin

    model = as_given(path)
    with open_detector(model, frame_size=frame.size, backend="onnxruntime") as detector:
        yield detector.description.split(";")[0].split("(", 1)[1]
        # At the network's own size, so that no scaling differs between the two.
        size, image = detector.size, frame.bgr(detector.size)
        frame = Frame.from_image(image)
        yield compare(detect(detector, frame), answer(image), size)
    graph = detector_graph(load_model(model), size, size, Extras(for_gpu=True))
    for gpu in (None, Gpu("Turing", TURING, (13, 0))):
        (plan := EnginePlan(load_tensorrt(None), gpu, graph.onnx, "fp16", usage_of(graph))).get()
    yield f"built in FP16 for batches of {plan.batch}, also for Turing"
    with pytest.MonkeyPatch.context() as patch:
        standin.install(patch)
        with open_detector(model, frame_size=size, size=size) as detector:
            assert detect(detector, frame)[0, 4] >= 0.5, "no box is confident enough to check"
    yield "first-frame check passed"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video")
    parser.add_argument("names", nargs="*", help="which exports to check (default: all)")
    arguments = parser.parse_args()
    with open_source(arguments.video) as source:
        frame = next(iter(source))
    install_makers()
    import torch
    from makers_exports import EXPORTS

    if unknown := set(arguments.names) - set(EXPORTS):
        parser.error(f"unknown export {', '.join(unknown)}: give {', '.join(EXPORTS)}")
    os.chdir(EXPORTED)
    failed, report = False, sys.stdout
    for name in arguments.names or EXPORTS:
        torch.manual_seed(0)
        path, said = EXPORTED / f"{name}.onnx", []
        with tempfile.TemporaryDirectory() as cache, contextlib.redirect_stdout(sys.stderr):
            os.environ["EDGE_MOT_CACHE"] = cache
            try:
                said.extend(check(path, EXPORTS[name](path, frame), frame))
            except Exception as error:
                traceback.print_exc()
                failed = True
                said.append(f"FAILED: {error}")
        print(f"{name}: {'; '.join(said)}", file=report, flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
