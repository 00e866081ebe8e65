"""Choosing a back end, and opening an engine on it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.engines.gpu import Gpu, find_gpu
from edge_mot.inference.engines.nvidia import TensorRT, is_installed, load_pycuda, load_tensorrt
from edge_mot.inference.engines.ort_probe import why_onnxruntime_aborts

if TYPE_CHECKING:
    import onnx

    from edge_mot.inference.engines.agreement import Compare
    from edge_mot.inference.engines.engine import Engine, Usage
    from edge_mot.inference.engines.trt_build import EnginePlan

BACKENDS = ("tensorrt", "onnxruntime")
PRECISIONS = ("fp16", "fp32")


def check_choices(backend: str | None, precision: str) -> None:
    """Refuse an unknown back end or precision."""
    if backend is not None and backend not in BACKENDS:
        raise EdgeMotError(f"unknown back end {backend!r}: give {' or '.join(BACKENDS)}")
    if precision not in PRECISIONS:
        raise EdgeMotError(f"unknown precision {precision!r}: give {' or '.join(PRECISIONS)}")


def choose_backend(backend: str | None) -> str:
    """The back end that will run. A GPU that cannot be used is an error, never a silent drop to the CPU."""
    with advising_the_cpu():
        if backend == "tensorrt" or (backend is None and find_gpu() is not None):
            _usable_gpu()
            return "tensorrt"
    _check_cpu()
    return "onnxruntime"


def with_cpu_advice(error: EdgeMotError) -> str:
    """An error of the GPU's, with the advice that the CPU would do, where it would."""
    return str(error) + ("" if why_onnxruntime_aborts() else "; or run on the CPU with --backend onnxruntime")


@contextmanager
def advising_the_cpu() -> Iterator[None]:
    """Add that advice to any error that is raised inside this context."""
    try:
        yield
    except EdgeMotError as error:
        raise EdgeMotError(with_cpu_advice(error)) from error


def open_engine(
    model: "onnx.ModelProto",
    backend: str,
    precision: str,
    threads: int | None,
    compare: "Compare",
    usage: "Usage",
    in_flight: int = 1,
) -> "Engine":
    """An engine for any FP32 graph, warmed up. `compare` judges a new TensorRT engine."""
    if backend == "onnxruntime":
        return _on_cpu(model, threads, usage, in_flight)

    from edge_mot.inference.engines.agreement import CheckedEngine
    from edge_mot.inference.engines.trt_build import best_plan
    from edge_mot.inference.engines.trt_engine import TensorRTEngine

    with advising_the_cpu(), ExitStack() as on_failure:
        gpu, tensorrt = _usable_gpu()
        plan = best_plan(tensorrt, gpu, model, precision, usage)
        engine = on_failure.enter_context(TensorRTEngine(tensorrt, gpu, plan, usage, in_flight))
        _warm_up(engine, model, usage)
        # A new engine is checked against ONNX Runtime or, where that would abort, TensorRT in FP32. Either
        # shows an overflow. There, an engine that is itself in FP32 has nothing to be compared with.
        reference: Engine | None = None
        if not plan.entry.is_checked(engine.plan, str(gpu)):
            if not why_onnxruntime_aborts():
                reference = _on_cpu(model, threads, usage, low_priority=True)
            elif precision != "fp32":
                in_fp32 = _reference_plan(tensorrt, gpu, model, usage)
                reference = TensorRTEngine(tensorrt, gpu, in_fp32, usage)
        on_failure.pop_all()
    if reference is None:
        return engine
    fix = "use --precision fp32" if precision == "fp16" else "use --backend onnxruntime"
    on_agreement = partial(plan.entry.mark_checked, engine.plan, str(gpu))
    return CheckedEngine(engine, reference, compare, on_agreement, plan.entry.refuse, fix)


@dataclass(frozen=True)
class Built:
    """A graph, ready for a back end."""

    data: bytes
    """A serialised TensorRT engine, or the ONNX graph that ONNX Runtime runs."""
    description: str
    path: Path | None
    """Where it is cached. ONNX Runtime's graph is quick to make, and is not."""


def backend_to_build_for(backend: str | None) -> str:
    """TensorRT, unless told otherwise, wherever it could run or build."""
    with advising_the_cpu():
        return backend or ("tensorrt" if find_gpu() or is_installed("tensorrt_rtx") else "onnxruntime")


def build_ahead(model: "onnx.ModelProto", backend: str, precision: str, usage: "Usage") -> Built:
    """Do what can be done before any frame is at hand. TensorRT-RTX needs no GPU for this."""
    from edge_mot.inference.engines.trt_build import best_plan
    from edge_mot.inference.surgery.rewrites import for_cpu

    check_choices(backend, precision)
    if backend != "onnxruntime":
        with advising_the_cpu():
            gpu = find_gpu()
            tensorrt = load_tensorrt(gpu)
            plan = best_plan(tensorrt, gpu, model, precision, usage)
            if precision == "fp16" and why_onnxruntime_aborts():  # See `open_engine`.
                _reference_plan(tensorrt, gpu, model, usage).get()
            device = f"the {gpu.name}" if gpu else "RTX 30 and later cards (there is no GPU here to run it)"
            return Built(plan.get(), f"{tensorrt.name}, {plan.types}, for {device}", plan.entry.path)
    with _on_cpu(model, None, usage) as engine:
        return Built(for_cpu(model).SerializeToString(), engine.description, None)


def _reference_plan(
    tensorrt: TensorRT, gpu: Gpu | None, model: "onnx.ModelProto", usage: "Usage"
) -> "EnginePlan":
    from edge_mot.inference.engines.trt_build import EnginePlan

    return EnginePlan(tensorrt, gpu, model, "fp32", replace(usage, batch=1), quick_build=True)


def _usable_gpu() -> tuple[Gpu, TensorRT]:
    gpu = find_gpu()  # First, since TensorRT can crash the process where there is no driver.
    if gpu is None:
        raise EdgeMotError("TensorRT needs an NVIDIA GPU, and there is none: see edge-mot doctor")
    tensorrt = load_tensorrt(gpu)
    load_pycuda()
    return gpu, tensorrt


def _check_cpu() -> None:
    if cause := why_onnxruntime_aborts():
        raise EdgeMotError(f"the CPU back end cannot run: {cause}")


def _on_cpu(
    model: "onnx.ModelProto",
    threads: int | None,
    usage: "Usage",
    in_flight: int = 1,
    low_priority: bool = False,
) -> "Engine":
    _check_cpu()  # Before the import, which is what aborts.
    from edge_mot.inference.engines.ort_engine import OnnxRuntimeEngine
    from edge_mot.inference.surgery.rewrites import for_cpu

    with ExitStack() as on_failure:
        engine = on_failure.enter_context(
            OnnxRuntimeEngine(for_cpu(model), threads, usage, in_flight, low_priority)
        )
        _warm_up(engine, model, usage)
        on_failure.pop_all()
    return engine


def _warm_up(engine: "Engine", model: "onnx.ModelProto", usage: "Usage") -> None:
    """Both back ends allocate and load kernels on their first run, which would make the first frame late."""
    import numpy as np

    from edge_mot.inference.graph.editing import declared_dtype, declared_shape

    inputs = (value for value in model.graph.input if value.name not in usage.carried)
    blank = {
        value.name: np.zeros([side or 1 for side in declared_shape(value)], declared_dtype(value))
        for value in inputs
    }
    for _ in range(engine.in_flight):
        engine.submit([blank], camera=-1)  # So that no camera remembers it.
    for _ in range(engine.in_flight):
        engine.collect()
