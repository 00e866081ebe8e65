"""The portable back end: ONNX Runtime on the CPU."""

from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import onnx
import onnxruntime

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.machine import engine_threads, give_way
from edge_mot.inference.engines.engine import PLAIN, Engine, Tensors, Usage
from edge_mot.inference.graph.editing import Tensor, declared_dtype, declared_shape
from edge_mot.inference.graph.quantised import describe_precision


def _open_session(model: onnx.ModelProto, threads: int) -> Any:
    """A session on the CPU, for a process that has other work to do, and its own way of reporting errors."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # Planning ahead takes more memory than reusing what is free.
    # A spinning thread would take the core that the decoder needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:  # Its exceptions have no narrower base in common.
        raise EdgeMotError(f"ONNX Runtime cannot load the model: {' '.join(str(error).split())}") from error


class OnnxRuntimeEngine(Engine):
    """An engine that runs a graph in FP32, on threads of its own, which may have a `low_priority`.

    Cores that share one run wait for each other after every layer, and for long if a decoder has taken one.
    With several runs in flight they never wait, so more frames get through, though each takes longer.
    """

    def __init__(
        self,
        model: onnx.ModelProto,
        threads: int | None = None,
        usage: Usage = PLAIN,
        in_flight: int = 1,
        low_priority: bool = False,
    ) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be 1 or more, not {threads}")
        threads = threads or engine_threads()
        self.in_flight = 1 if usage.carried else min(in_flight, threads)
        self._worker = ThreadPoolExecutor(
            self.in_flight, "edge-mot-onnxruntime", give_way if low_priority else None
        )
        # Each run brings a thread of its own, and the session's threads take that one's priority.
        self._session = self._worker.submit(_open_session, model, threads - self.in_flight + 1).result()
        self._output_names = [value.name for value in model.graph.output]
        self._running: deque[Future[list[Tensor]]] = deque()
        self._carried = usage.carried
        kept = (value for value in model.graph.input if value.name in usage.carried)
        zeros = {value.name: np.zeros(declared_shape(value), declared_dtype(value)) for value in kept}
        self._kept: defaultdict[int, Tensors] = defaultdict(lambda: zeros)
        self._camera = 0
        types = describe_precision(model, "fp32")
        plural = "s" if threads > 1 else ""
        self.description = (
            f"ONNX Runtime {onnxruntime.__version__}, {types}, on the CPU ({threads} thread{plural})"
        )

    def submit(self, items: Sequence[Tensors], camera: int = 0) -> None:
        if len(self._running) == self.in_flight:
            raise RuntimeError("collect the last run before submitting another")
        (inputs,) = items
        feed = {**inputs, **self._kept[camera]}
        self._running.append(self._worker.submit(self._session.run, self._output_names, feed))
        self._camera = camera

    def collect(self) -> Sequence[Tensors]:
        if not self._running:
            raise RuntimeError("nothing has been submitted")
        running = self._running.popleft()
        try:
            outputs = dict(zip(self._output_names, running.result(), strict=True))
        except Exception as error:
            raise EdgeMotError(
                f"ONNX Runtime cannot run the model: {' '.join(str(error).split())}"
            ) from error
        self._kept[self._camera] = {name: outputs.pop(output) for name, output in self._carried.items()}
        return [outputs]

    def close(self) -> None:
        self._worker.shutdown()
        self._session = None
        self._running.clear()
