"""Running a TensorRT engine: page-locked buffers and two CUDA streams, through PyCUDA."""

import math
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.engines.engine import PLAIN, Engine, Tensors, Usage
from edge_mot.inference.engines.gpu import Gpu
from edge_mot.inference.engines.nvidia import TensorRT, load_pycuda
from edge_mot.inference.engines.trt_build import EnginePlan
from edge_mot.inference.graph.editing import Dims, Tensor

# TensorRT's own `nptype` breaks with some NumPy versions. Its other types have NumPy's names.
_FLOATS = {"FLOAT": "float32", "HALF": "float16"}
# FFmpeg copies each of NVDEC's pictures on the default stream, which waits for every stream that lacks this.
_NON_BLOCKING = 1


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
    """Flat, with room for a whole batch."""
    device: Any
    item: Dims
    """The shape of one item, at its largest."""


@dataclass
class _Slot:
    """The memory of one run."""

    uploaded: Any
    done: Any
    inputs: dict[str, _Buffer] = field(default_factory=dict)
    outputs: dict[str, _Buffer] = field(default_factory=dict)
    count: int = 0


class TensorRTEngine(Engine):
    """`submit` queues the upload, the run and the download, and returns.

    Runs follow each other on one stream. Uploads have another, so the next one's goes on meanwhile.
    """

    def __init__(
        self,
        tensorrt: TensorRT,
        gpu: Gpu,
        plan: EnginePlan,
        usage: Usage = PLAIN,
        in_flight: int = 1,
    ) -> None:
        self.description = f"{tensorrt.name}, {plan.types}, on the {gpu.name}"
        self.description += f", in batches of up to {plan.batch}" * (plan.batch > 1)
        self.batch, self.in_flight = plan.batch, in_flight
        self._tensorrt = tensorrt
        self._cuda = load_pycuda()
        self._owner = threading.get_ident()
        self._carried, self._entry, self._profile = usage.carried, plan.entry, plan.profile
        self._free_slots: deque[_Slot] = deque()
        self._running: deque[_Slot] = deque()
        self._shapes: dict[str, Dims] = {}
        self._allocations: list[Any] = []
        self._kept: dict[tuple[str, int | None], Any] = {}
        """For each carried input, every camera's device buffer, and under None a spare for the output."""
        self._runtime: Any = None
        self._engine: Any = None
        self._execution: Any = None
        self._stream: Any = None
        self._uploads: Any = None
        with self._cuda_errors(), ExitStack() as resources:
            resources.enter_context(_cuda_context(self._cuda))
            resources.callback(self._free)
            self.plan = self._load(plan)
            """The bytes that were loaded."""
            self._stream, self._uploads = (self._cuda.Stream(_NON_BLOCKING) for _ in range(2))
            self._free_slots.extend(self._new_slot() for _ in range(in_flight))
            self._resources = resources.pop_all()

    def submit(self, items: Sequence[Tensors], camera: int = 0) -> None:
        self._check_usable()
        if not self._free_slots:
            raise RuntimeError("collect the last run before submitting another")
        if not 1 <= len(items) <= self.batch:
            raise ValueError(f"a run takes 1 to {self.batch} sets of inputs, not {len(items)}")
        slot = self._free_slots[0]
        staged = {name: self._stage(name, buffer, items) for name, buffer in slot.inputs.items()}
        with self._cuda_errors():
            for name, buffer in slot.inputs.items():
                self._cuda.memcpy_htod_async(buffer.device, staged[name], self._uploads)
            slot.uploaded.record(self._uploads)
            self._stream.wait_for_event(slot.uploaded)
            for name, buffer in (*slot.inputs.items(), *slot.outputs.items()):
                self._bind(name, buffer.device)
            for name, output in self._carried.items():  # The output becomes the camera's, with no copy.
                last, spare = self._memory(name, camera), self._memory(name, None)
                self._bind(name, last)
                self._bind(output, spare)
                self._kept[name, camera], self._kept[name, None] = spare, last
            if not self._execution.execute_async_v3(self._stream.handle):
                raise EdgeMotError(f"TensorRT cannot run the engine: {self._tensorrt.take_error()}")
            for buffer in slot.outputs.values():
                filled = buffer.host[: len(items) * math.prod(buffer.item)]
                self._cuda.memcpy_dtoh_async(filled, buffer.device, self._stream)
            slot.done.record(self._stream)
        slot.count = len(items)
        self._running.append(self._free_slots.popleft())

    def collect(self) -> Sequence[Tensors]:
        self._check_usable()
        if not self._running:
            raise RuntimeError("nothing has been submitted")
        self._free_slots.append(slot := self._running.popleft())
        self._entry.mark_used()
        with self._cuda_errors():
            slot.done.synchronize()
        batches = {
            name: np.array(buffer.host.reshape(-1, *buffer.item)[: slot.count])
            for name, buffer in slot.outputs.items()
        }
        return [{name: values[index] for name, values in batches.items()} for index in range(slot.count)]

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

    def _new_slot(self) -> _Slot:
        # Waiting on the stream itself would spin, and take a core from decoding for as long as the GPU works.
        flags = self._cuda.event_flags
        slot = _Slot(*(self._cuda.Event(flags.BLOCKING_SYNC | flags.DISABLE_TIMING) for _ in range(2)))
        for name in map(self._engine.get_tensor_name, range(self._engine.num_io_tensors)):
            if name not in (*self._carried, *self._carried.values()):
                item, dtype = self._item(name)
                host = self._cuda.pagelocked_empty((self.batch * math.prod(item),), dtype)
                is_input = self._engine.get_tensor_mode(name) == self._tensorrt.api.TensorIOMode.INPUT
                (slot.inputs if is_input else slot.outputs)[name] = _Buffer(
                    host, self._allocate(host.nbytes), item
                )
        return slot

    def _item(self, name: str) -> tuple[Dims, np.dtype[Any]]:
        """The largest shape of one item of a tensor, and its type."""
        shape = self._profile[name][-1] if name in self._profile else self._engine.get_tensor_shape(name)
        kind = self._engine.get_tensor_dtype(name).name
        return tuple(shape)[self.batch > 1 :], np.dtype(_FLOATS.get(kind, kind.lower()))

    def _allocate(self, size: int) -> Any:
        self._allocations.append(self._cuda.mem_alloc(size))
        return self._allocations[-1]

    def _memory(self, name: str, camera: int | None) -> Any:
        if (name, camera) not in self._kept:
            item, dtype = self._item(name)
            self._kept[name, camera] = self._allocate(size := math.prod(item) * dtype.itemsize)
            self._cuda.memset_d8_async(self._kept[name, camera], 0, size, self._stream)
        return self._kept[name, camera]

    def _stage(self, name: str, buffer: _Buffer, items: Sequence[Tensors]) -> Tensor:
        """Copy the items into page-locked memory. Open vectors are given the length of the longest."""
        arrays, shape = [item[name] for item in items], buffer.item
        is_open = name in self._profile and self._profile[name][0][-1] != shape[-1]
        if is_open:
            shape = (min(max(map(len, arrays)), shape[0]),)
        staged = buffer.host[: len(arrays) * math.prod(shape)]
        # Through a memoryview, as NumPy would hand the GIL over for each copy, and wait to get it back.
        target, step = staged.data.cast("B"), staged.nbytes // len(arrays)
        for index, array in enumerate(arrays):
            fits = array.ndim == 1 and len(array) <= shape[0] if is_open else array.shape == shape
            if not fits or array.dtype != staged.dtype:
                raise ValueError(
                    f"{name} must be {staged.dtype} {buffer.item}, not {array.dtype} {array.shape}"
                )
            target[index * step : index * step + array.nbytes] = np.ascontiguousarray(array).data.cast("B")
        shape = (len(arrays), *shape) if self.batch > 1 else shape
        if name in self._profile and self._shapes.get(name) != shape:
            if not self._execution.set_input_shape(name, shape):
                raise EdgeMotError(f"TensorRT refuses {name} as {shape}: {self._tensorrt.take_error()}")
            self._shapes[name] = shape
        return staged

    def _bind(self, name: str, device: Any) -> None:
        if not self._execution.set_tensor_address(name, int(device)):
            raise EdgeMotError(f"TensorRT refuses the buffer for {name}: {self._tensorrt.take_error()}")

    def _free(self) -> None:
        """Free in the reverse order of making, while the context is still current."""
        try:
            for stream in filter(None, (self._uploads, self._stream)):
                stream.synchronize()
        finally:
            self._execution = None
            self._engine = None
            self._runtime = None
            self._free_slots.clear()
            self._running.clear()
            self._stream = self._uploads = None
            while self._allocations:
                self._allocations.pop().free()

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
