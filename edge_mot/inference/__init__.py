"""Detectors: recipe → ONNX graph surgery → engine (TensorRT or ONNX Runtime)."""

from pathlib import Path

from edge_mot.core.detector import Detector
from edge_mot.core.types import Size

__all__ = ["Detector", "open_detector"]


def runs_on_gpu(model: str | Path, backend: str | None) -> bool:
    """Whether `open_detector` would use TensorRT. A GPU that cannot be used is an error."""
    from edge_mot.inference.engines.backends import choose_backend

    return str(model).lower() != "motion" and choose_backend(backend) == "tensorrt"


def open_detector(
    model: str | Path = "yolox-s",
    *,
    frame_size: Size,
    size: Size | None = None,
    backend: str | None = None,
    precision: str = "fp16",
    threads: int | None = None,
    features: bool = False,
    correlation: bool = False,
    cameras: int = 1,
    in_flight: int = 1,
) -> Detector:
    """Load a detector, ready for its first frame: downloading, building and allocating all happen here.

    Args:
        model: A recipe's name, an `.onnx` file, a `.toml` recipe, or `"motion"`.
        frame_size: The frames' width and height, which the default `size` is shaped to suit.
            Frames of any other size still work.
        size: The network's input width and height. A model that cannot be resized runs at its own.
        backend: `"tensorrt"` or `"onnxruntime"`. The default is TensorRT wherever there is an NVIDIA GPU.
        precision: `"fp16"` or `"fp32"`, for TensorRT. ONNX Runtime always computes in FP32.
        threads: How many cores ONNX Runtime may use. The default is all that this process has, up to 8.
        features: Give each `Detections` a read-out of the backbone's features, which describes boxes.
        correlation: Give it the correlation layers' read-out too. A model whose features cannot be found
            runs without either, and says so.
        cameras: How many cameras will share the detector. `submit` takes their numbers, from 0.
        in_flight: How many times the caller can submit before it collects the first. Two keep a GPU busy.
            On a CPU they raise the frame rate, and delay each frame. `Detector.in_flight` says how many
            will be taken.
    """
    from edge_mot.inference.engines.backends import check_choices, choose_backend

    check_choices(backend, precision)
    if min(cameras, in_flight) < 1:
        raise ValueError(f"cameras and in_flight must be 1 or more, not {cameras} and {in_flight}")
    if str(model).lower() == "motion":
        from edge_mot.inference.detectors.motion import MotionDetector

        return MotionDetector(frame_size, size, cameras)

    from edge_mot.inference.detectors.network import NetworkDetector
    from edge_mot.inference.models.loading import load_model
    from edge_mot.inference.surgery.detector_graph import Extras, detector_graph

    backend = choose_backend(backend)  # Before the download, so that an unusable GPU is reported at once.
    graph = detector_graph(
        load_model(model), frame_size, size, Extras(features, correlation, backend == "tensorrt")
    )
    return NetworkDetector(graph, backend, precision, threads, cameras, in_flight)
