"""A stand-in for TensorRT and PyCUDA that takes a GPU's time, uses no processor, and replays recorded boxes.

It imports nothing of edge-mot, so that any commit can run on it. The tests' stand-in checks the calls.
"""

import ctypes
import enum
import fcntl
import mmap
import os
import pickle
import sys
import time
import types
from pathlib import Path

import numpy as np

RUN_SECONDS, PICTURE_SECONDS = 0.00146, 0.00035
"""An H100's, for YOLOX-Nano at 864×480."""
_PROPOSALS = 8
"""A network proposes each object several times, and NMS has to remove all but one."""
_let_go_of_the_gil = ctypes.CDLL(None).getpid
"""As the real copies and launches do. Getting it back can take a busy process a long time."""
_flock = ctypes.PyDLL(None).flock
"""It keeps the GIL, or a process that waited for that would keep the others from the GPU."""


class TimedGpu:
    """It knows a picture by a sample of its bytes. While `learning`, pictures come in the video's order.

    Processes that name the same `card` file share one GPU, on which their runs follow each other.
    """

    def __init__(self, card: Path, detections: Path, scale: float, known: dict[bytes, int]) -> None:
        table = np.loadtxt(detections, delimiter=",", usecols=range(7))
        boxes = np.hstack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]]) * scale
        self._answers = [
            _proposals(boxes[table[:, 0] == frame], table[table[:, 0] == frame, 6])
            for frame in range(1, int(table[:, 0].max()) + 1)
        ]
        self.known, self.learning, self.stride, self._seen = known, False, 1, 0
        self._card = os.open(card, os.O_RDWR | os.O_CREAT)
        self.free_at = 0.0
        """When this process's last run will end."""
        os.ftruncate(self._card, 8)
        self._card_free_at = memoryview(mmap.mmap(self._card, 8)).cast("d")

    def run(self, pictures: int) -> float:
        """Queue a run, and return when it will end."""
        _flock(self._card, fcntl.LOCK_EX)
        self._card_free_at[0] = (
            max(time.monotonic(), self._card_free_at[0]) + RUN_SECONDS + pictures * PICTURE_SECONDS
        )
        self.free_at = float(self._card_free_at[0])
        _flock(self._card, fcntl.LOCK_UN)
        return self.free_at

    def answer(self, picture: np.ndarray) -> np.ndarray:
        sample = picture.reshape(-1)[:200_000:499].tobytes()
        if self.learning and any(sample):  # A warm-up's picture is blank.
            self.known[sample], self._seen = self._seen * self.stride, self._seen + 1
        return self._answers[self.known[sample] if any(sample) else 0]


def _proposals(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    rows = np.column_stack([boxes, scores, np.zeros(len(boxes))])
    copies = np.concatenate([(rows + np.array([0.1, 0.1, 0.1, 0.1, 0, 0]) * k) for k in range(_PROPOSALS)])
    copies[:, 4] *= np.repeat(0.9 ** np.arange(_PROPOSALS), len(rows))
    return copies[np.argsort(-copies[:, 4], kind="stable")].astype(np.float32)


class _Anything:
    """An object whose calls need no effect."""

    def __init__(self, *_, **__):
        pass

    def __getattr__(self, name):
        return lambda *_, **__: _Anything()


def _pycuda(gpu: TimedGpu, hosts: dict, outputs: dict) -> dict:
    """Nothing is copied: a device buffer stands for the host array that was last sent to it."""

    class Allocation(_Anything):
        def __int__(self):
            return id(self)

    class Event(_Anything):
        def record(self, stream):
            self.at = gpu.free_at

        def synchronize(self):
            time.sleep(max(0, self.at - time.monotonic()))

    def memcpy_dtoh_async(host, device, stream):
        answers, target = outputs.pop(int(device)), host.data.cast("B")
        step = len(target) // len(answers)
        for index, answer in enumerate(answers):
            target[index * step : (index + 1) * step] = answer.tobytes().ljust(step, b"\0")
        _let_go_of_the_gil()

    def memcpy_htod_async(device, host, stream):
        hosts[int(device)] = host
        _let_go_of_the_gil()

    return {
        **dict.fromkeys(("init", "Device", "Stream"), _Anything),
        **dict.fromkeys(("Error", "MemoryError"), type("Error", (Exception,), {})),
        "Event": Event,
        "event_flags": types.SimpleNamespace(BLOCKING_SYNC=1, DISABLE_TIMING=2),
        "mem_alloc": Allocation,
        "pagelocked_empty": np.ones,  # Page-locked memory is resident from the start.
        "memcpy_htod_async": memcpy_htod_async,
        "memcpy_dtoh_async": memcpy_dtoh_async,
    }


def _tensorrt(gpu: TimedGpu, hosts: dict, outputs: dict) -> dict:
    import onnx

    modes, built = enum.Enum("TensorIOMode", ["INPUT", "OUTPUT"]), types.SimpleNamespace()

    class Parser(_Anything):
        def parse(self, model):
            graph = onnx.load_from_string(model).graph
            built.inputs = [value.name for value in graph.input]
            built.tensors = {
                value.name: (
                    onnx.TensorProto.DataType.Name(value.type.tensor_type.elem_type),
                    tuple(dim.dim_value or -1 for dim in value.type.tensor_type.shape.dim),
                )
                for value in (*graph.input, *graph.output)
            }
            return True

    class Builder(_Anything):
        def build_serialized_network(self, network, config):
            return pickle.dumps(vars(built))

    class Execution:
        def __init__(self):
            self._addresses, self._shapes = {}, {name: shape for name, (_, shape) in built.tensors.items()}
            (self._picture,) = (name for name, (kind, _) in built.tensors.items() if kind == "UINT8")
            (self._output,) = built.tensors.keys() - built.inputs

        def set_tensor_address(self, name, memory):
            self._addresses[name] = memory
            return True

        def set_input_shape(self, name, shape):
            self._shapes[name] = shape
            return True

        def execute_async_v3(self, stream_handle):
            pictures = hosts[self._addresses[self._picture]].reshape(self._shapes[self._picture])
            outputs[self._addresses[self._output]] = [gpu.answer(picture) for picture in pictures]
            gpu.run(len(pictures))
            _let_go_of_the_gil()
            return True

    class Runtime(_Anything):
        def deserialize_cuda_engine(self, plan):
            vars(built).update(pickle.loads(plan))
            return types.SimpleNamespace(
                num_io_tensors=len(built.tensors),
                get_tensor_name=lambda index: list(built.tensors)[index],
                get_tensor_dtype=lambda name: types.SimpleNamespace(name=built.tensors[name][0]),
                get_tensor_shape=lambda name: built.tensors[name][1],
                get_tensor_mode=lambda name: modes.INPUT if name in built.inputs else modes.OUTPUT,
                create_execution_context=Execution,
            )

    return {
        "__version__": "10.3.0",
        "ILogger": object,
        "NetworkDefinitionCreationFlag": types.SimpleNamespace(STRONGLY_TYPED=1),
        "TensorIOMode": modes,
        "OnnxParser": Parser,
        "Builder": Builder,
        "Runtime": Runtime,
    }


def install(gpu: TimedGpu) -> None:
    """Make `import tensorrt` and `import pycuda.driver` give the stand-in."""
    hosts, outputs = {}, {}
    members = {"tensorrt": _tensorrt(gpu, hosts, outputs), "pycuda": {}}
    for name, names in (members | {"pycuda.driver": _pycuda(gpu, hosts, outputs)}).items():
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(names)
