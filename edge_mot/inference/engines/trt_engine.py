"""Running a TensorRT engine: page-locked buffers and one CUDA stream, through PyCUDA."""

import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.engines.engine import NO_MEMORY, Engine, Memory
from edge_mot.inference.engines.gpu import Gpu
from edge_mot.inference.engines.nvidia import TensorRT, load_pycuda
from edge_mot.inference.engines.trt_build import EnginePlan
from edge_mot.inference.graph.editing import Tensor

# TensorRT's own `nptype` breaks with some NumPy versions. Its other types have NumPy's names.
_FLOATS = {"FLOAT": "float32", "HALF": "float16"}


_thread = threading.local()


@contextmanager
def _cuda_context(cuda: Any) -> Iterator[None]:
    """Keep the primary context, which TensorRT uses too, current while this thread has an engine open.

    A context left on PyCUDA's stack aborts the process at exit. Counting lets engines close in any order.
    """
    # It is held here, since an engine may be closed while its thread's own variables are being dropped.
    state = vars(_thread).setdefault("state", SimpleNamespace(engines=0, context=None))
    if state.engines == 0:
        cuda.init()
        state.context = cuda.Device(0).retain_primary_context()
        state.context.push()
    state.engines += 1
    try:
        yield
    finally:
        state.engines -= 1
        if state.engines == 0:
            state.context.pop()
            state.context = None


@dataclass(frozen=True)
class _Buffer:
    host: Tensor
    device: Any


class TensorRTEngine(Engine):
    """Everything is allocated once. `submit` queues the upload, the run and the download, and returns."""

    def __init__(
        self, tensorrt: TensorRT, gpu: Gpu, plan: EnginePlan, precision: str, memory: Memory = NO_MEMORY
    ) -> None:
        self.description = f"{tensorrt.name}, {precision.upper()}, on the {gpu.name}"
        self._tensorrt = tensorrt
        self._cuda = load_pycuda()
        self._owner = threading.get_ident()
        self._inputs: dict[str, _Buffer] = {}
        self._outputs: dict[str, _Buffer] = {}
        self._memory = memory
        self._entry = plan.entry
        self._kept: dict[str, list[Any]] = {}
        """For each carried input, every camera's device buffer, and last a spare for the output."""
        self._runtime: Any = None
        self._engine: Any = None
        self._execution: Any = None
        self._stream: Any = None
        self._done: Any = None
        self._running = False
        with self._cuda_errors(), ExitStack() as resources:
            resources.enter_context(_cuda_context(self._cuda))
            resources.callback(self._free)
            self.plan = self._load(plan)
            """The bytes that were loaded."""
            self._allocate()
            self._resources = resources.pop_all()

    def submit(self, inputs: Mapping[str, Tensor], camera: int = 0) -> None:
        self._check_usable()
        if self._running:
            raise RuntimeError("collect the last run before submitting another")
        for name, buffer in self._inputs.items():
            if inputs[name].shape != buffer.host.shape:
                raise ValueError(f"{name} must have the shape {buffer.host.shape}, not {inputs[name].shape}")
            np.copyto(buffer.host, inputs[name], casting="no")
        with self._cuda_errors():
            for buffer in self._inputs.values():
                self._cuda.memcpy_htod_async(buffer.device, buffer.host, self._stream)
            for name, kept in self._kept.items():
                self._bind(name, kept[camera])
                self._bind(self._memory.carried[name], kept[-1])
            if not self._execution.execute_async_v3(self._stream.handle):
                raise EdgeMotError(f"TensorRT cannot run the engine: {self._tensorrt.take_error()}")
            for kept in self._kept.values():  # The output becomes the camera's, with no copy.
                kept[camera], kept[-1] = kept[-1], kept[camera]
            for buffer in self._outputs.values():
                self._cuda.memcpy_dtoh_async(buffer.host, buffer.device, self._stream)
            self._done.record(self._stream)
        self._running = True

    def collect(self) -> dict[str, Tensor]:
        self._check_usable()
        if not self._running:
            raise RuntimeError("nothing has been submitted")
        self._running = False
        self._entry.mark_used()
        with self._cuda_errors():
            self._done.synchronize()
        return {name: buffer.host.copy() for name, buffer in self._outputs.items()}

    def close(self) -> None:
        if self._stream is not None:
            self._check_usable()
            with self._cuda_errors():
                self._resources.close()

    def _load(self, plan: EnginePlan) -> bytes:
        tensorrt = self._tensorrt
        data = plan.get()
        tensorrt.take_error()
        try:
            self._runtime = tensorrt.api.Runtime(tensorrt.logger)
        except (TypeError, RuntimeError) as error:  # The bindings report a null runtime as a TypeError.
            raise EdgeMotError(f"{tensorrt.name} cannot start: {tensorrt.take_error()}") from error
        self._engine = self._runtime.deserialize_cuda_engine(data)
        if self._engine is None:
            data = plan.get(rejected=data)
            self._engine = self._runtime.deserialize_cuda_engine(data)
        if self._engine is not None:
            self._execution = self._engine.create_execution_context()
        if self._execution is None:
            raise EdgeMotError(
                f"{tensorrt.name} cannot load the engine that it built: {tensorrt.take_error()}"
            )
        return data

    def _allocate(self) -> None:
        self._stream = self._cuda.Stream()
        # Waiting on the stream itself would spin, and take a core from decoding for as long as the GPU works.
        flags = self._cuda.event_flags
        self._done = self._cuda.Event(flags.BLOCKING_SYNC | flags.DISABLE_TIMING)
        for index in range(self._engine.num_io_tensors):
            name = self._engine.get_tensor_name(index)
            kind = self._engine.get_tensor_dtype(name).name
            dtype = np.dtype(_FLOATS.get(kind, kind.lower()))
            shape = tuple(self._engine.get_tensor_shape(name))
            size = math.prod(shape) * dtype.itemsize
            if name in self._memory.carried:
                kept = self._kept[name] = []
                for _ in range(self._memory.cameras + 1):
                    kept.append(self._cuda.mem_alloc(size))
                    self._cuda.memset_d8_async(kept[-1], 0, size, self._stream)
            elif name not in self._memory.carried.values():
                is_input = self._engine.get_tensor_mode(name) == self._tensorrt.api.TensorIOMode.INPUT
                buffer = _Buffer(self._cuda.pagelocked_empty(shape, dtype), self._cuda.mem_alloc(size))
                (self._inputs if is_input else self._outputs)[name] = buffer
                self._bind(name, buffer.device)

    def _bind(self, name: str, device: Any) -> None:
        if not self._execution.set_tensor_address(name, int(device)):
            raise EdgeMotError(f"TensorRT refuses the buffer for {name}: {self._tensorrt.take_error()}")

    def _free(self) -> None:
        """Free in the reverse order of making, while the context is still current."""
        try:
            if self._stream is not None:
                self._stream.synchronize()
        finally:
            self._execution = None
            self._engine = None
            self._runtime = None
            self._done = None
            self._stream = None
            for buffers in (self._inputs, self._outputs):
                while buffers:
                    buffers.popitem()[1].device.free()
            while self._kept:
                for device in self._kept.popitem()[1]:
                    device.free()

    def _check_usable(self) -> None:
        if threading.get_ident() != self._owner:
            raise RuntimeError("a TensorRT engine belongs to the thread that opened it")
        if self._stream is None:
            raise RuntimeError("the engine is closed")

    @contextmanager
    def _cuda_errors(self) -> Iterator[None]:
        try:
            yield
        except self._cuda.MemoryError as error:
            raise EdgeMotError(
                "the GPU is out of memory: free some, or use a smaller --size or model"
            ) from error
        except self._cuda.Error as error:
            raise EdgeMotError(f"the GPU failed ({error}): see edge-mot doctor") from error
