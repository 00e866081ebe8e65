"""A stand-in for TensorRT and PyCUDA that computes on the CPU, and is as strict as they are.

Work queued on a stream happens only when the stream is synchronised, and fresh memory holds rubbish, so a
missing or misplaced call gives a wrong answer. What would crash a real process is recorded in `faults`.
Every public name here must exist in the real library: test_standin.py checks that.
"""

import enum
import json
import math
import sys
import threading
import types

import numpy as np
import onnx
from onnx import TensorProto
from onnx.helper import make_graph, make_node

from edge_mot.inference.engines.gpu import Gpu
from edge_mot.inference.engines.ort_probe import why_onnxruntime_aborts
from edge_mot.inference.graph.batching import BATCH
from edge_mot.inference.graph.precision import widen
from tests.inference.elsewhere import RemoteSession, session


class Machine:
    """One pretend computer, with the two modules that drive its GPU."""

    def __init__(self):
        self.gpu = Gpu("Stand-in GPU", (8, 7), (12, 6))
        self.faults = []
        self.built = []
        """The ONNX models that engines were built from."""
        self.runs = 0
        self.batches = []
        """How many pictures each run had, where the engine takes batches."""
        self.spins = 0
        """Waits for queued work that would have kept a core busy."""
        self.copied = 0
        """Bytes that have been sent to the device."""
        self.memory = {}
        self.memory_limit = 1 << 30
        self.corrupt = None
        """A function that spoils each picture's outputs, as a faulty engine would."""
        self.refuse_plans = 0
        self.initialised = False
        self.stacks = {}
        self.streams = {}
        self.cuda = _pycuda(self)
        self.tensorrt = _tensorrt(self)

    @property
    def stack(self):
        return self.stacks.setdefault(threading.get_ident(), [])

    def require(self, condition, fault):
        if not condition:
            self.faults.append(fault)
        return condition

    def in_context(self, action):
        return self.require(self.stack, f"{action} with no current context")

    def leaks(self):
        contexts = [context for stack in self.stacks.values() for context in stack]
        return [*(f"{len(block)} bytes" for block in self.memory.values()), *("a context" for _ in contexts)]


class _PageLocked(np.ndarray):
    pass


def _module(name, members):
    module = types.ModuleType(name)
    vars(module).update({key: value for key, value in members.items() if key != "machine"})
    return module


def _pycuda(machine):
    class Error(Exception):
        pass

    class MemoryError(Error):
        pass

    def init():
        machine.initialised = True

    def get_version():
        return 12, 6, 0

    class Context:
        def push(self):
            machine.stack.append(self)

        @staticmethod
        def pop():
            if machine.in_context("pop"):
                machine.stack.pop()

    class Device:
        def __init__(self, number):
            machine.require(machine.initialised, "a device before init")

        def retain_primary_context(self):
            return Context()

    class DeviceAllocation:
        def __init__(self, size):
            self._address = max(machine.memory, default=0) + (1 << 32)
            machine.memory[self._address] = np.full(size, 0xFF, np.uint8)

        def __int__(self):
            return self._address

        def free(self):
            machine.in_context("free")
            machine.require(not any(s._queue for s in machine.streams.values()), "free with work queued")
            del machine.memory[self._address]

    class Stream:
        def __init__(self, flags=0):
            machine.in_context("a stream")
            machine.require(flags == 1, "a stream that would hold up the decoder's")
            self._queue = []
            machine.streams[self.handle] = self

        @property
        def handle(self):
            return id(self)

        def synchronize(self):
            machine.spins += bool(self._queue)
            self._run_until(None)

        def wait_for_event(self, evt):
            other, mark = evt._stream, evt._mark  # As it stands now: a later `record` changes nothing.
            self._queue.append(lambda: other._run_until(mark))

        def _run_until(self, mark):
            machine.in_context("synchronize")
            while self._queue and (mark is None or mark in self._queue):
                self._queue.pop(0)()

    event_flags = enum.IntEnum("event_flags", {"BLOCKING_SYNC": 1, "DISABLE_TIMING": 2})

    class Event:
        def __init__(self, flags=0):
            machine.in_context("an event")
            self._spins = not flags & event_flags.BLOCKING_SYNC

        def record(self, stream):
            self._stream, self._mark = stream, lambda: None
            stream._queue.append(self._mark)

        def synchronize(self):
            machine.spins += self._spins
            self._stream._run_until(self._mark)

    def mem_alloc(size):
        machine.in_context("mem_alloc")
        if size + sum(map(len, machine.memory.values())) > machine.memory_limit:
            raise MemoryError("cuMemAlloc failed: out of memory")
        return DeviceAllocation(size)

    def pagelocked_empty(shape, dtype):
        machine.in_context("pagelocked_empty")
        return np.full(shape, 77, dtype).view(_PageLocked)

    def _bytes(host):
        machine.in_context("a copy")
        machine.require(isinstance(host, _PageLocked), "an asynchronous copy of pageable memory")
        machine.require(host.flags.c_contiguous, "a copy of memory with gaps")
        return host.reshape(-1).view(np.uint8)

    def memcpy_htod_async(dest, src, stream):
        host = _bytes(src)
        machine.copied += len(host)
        stream._queue.append(lambda: np.copyto(machine.memory[int(dest)][: len(host)], host))

    def memcpy_dtoh_async(dest, src, stream):
        host = _bytes(dest)
        stream._queue.append(lambda: np.copyto(host, machine.memory[int(src)][: len(host)]))

    def memset_d8_async(dest, data, size, stream):
        machine.in_context("a memset")
        stream._queue.append(lambda: machine.memory[int(dest)][:size].fill(data))

    return _module("pycuda.driver", locals())


def _rounding_every_tensor(model):
    """A session that rounds after each FP16 layer. Left alone, ONNX Runtime does not, and hides overflow."""
    model = onnx.shape_inference.infer_shapes(model)
    values = (*model.graph.value_info, *model.graph.output)
    halves = {v.name for v in values if v.type.tensor_type.elem_type == TensorProto.FLOAT16}
    widen(model)
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        for position, name in enumerate(node.output):
            if name in halves:
                node.output[position] = f"{name}/exact"
                nodes.append(make_node("Cast", [f"{name}/exact"], [f"{name}/half"], to=TensorProto.FLOAT16))
                nodes.append(make_node("Cast", [f"{name}/half"], [name], to=TensorProto.FLOAT))
    graph = model.graph
    graph.CopyFrom(make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
    return (RemoteSession if why_onnxruntime_aborts() else session)(model.SerializeToString())


def _shape(tensor):
    return [dim.dim_value or -1 for dim in tensor.shape.dim]


def _tensorrt(machine):
    DataType = enum.Enum("DataType", ["FLOAT", "HALF", "UINT8", "INT32", "INT64", "BOOL"])
    TensorIOMode = enum.Enum("TensorIOMode", ["INPUT", "OUTPUT"])
    NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": 1})

    def _stamp():
        return f"{machine.tensorrt.__version__} {machine.gpu.capability}\n".encode()

    class ILogger:
        Severity = enum.Enum("Severity", ["INTERNAL_ERROR", "ERROR", "WARNING", "INFO", "VERBOSE"])

        def log(self, severity, msg):
            raise NotImplementedError

    class INetworkDefinition:
        _model = None

    class IOptimizationProfile:
        def __init__(self):
            self._shapes = {}

        def set_shape(self, input, min, opt, max):
            if not all(a <= b <= c for a, b, c in zip(min, opt, max, strict=True)):
                raise RuntimeError("Shape provided for opt is inconsistent with other shapes.")
            self._shapes[input] = list(min), list(max)

    class IBuilderConfig:
        __slots__ = ("_shapes", "builder_optimization_level")

        def __init__(self):
            self._shapes = {}

        def add_optimization_profile(self, profile):
            self._shapes = dict(profile._shapes)
            return 0

    class OnnxParser:
        num_errors = 0

        def __init__(self, network, logger):
            self._network = network

        def parse(self, model):
            try:  # The full check refuses operands of mixed types, as strong typing does.
                onnx.checker.check_model(model, full_check=True)
            except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
                self.num_errors, self._error = 1, error
                return False
            self._network._model = model
            return True

        def get_error(self, index):
            return self._error

    class Builder:
        def __init__(self, logger):
            machine.require(isinstance(logger, ILogger), "a builder with no logger")
            self._logger = logger

        def create_optimization_profile(self):
            return IOptimizationProfile()

        def create_network(self, flags):
            machine.require(
                flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED, "a weakly typed network"
            )
            return INetworkDefinition()

        def create_builder_config(self):
            return IBuilderConfig()

        def build_serialized_network(self, network, config):
            model = onnx.load_from_string(network._model)
            for value in model.graph.input:
                shape = _shape(value.type.tensor_type)
                for bound in config._shapes.get(value.name, [shape]):
                    if min(bound, default=0) < 0 or any(
                        d not in (-1, b) for d, b in zip(shape, bound, strict=True)
                    ):
                        self._logger.log(ILogger.Severity.ERROR, f"no optimization profile fits {value.name}")
                        return None
            machine.built.append(model)
            return memoryview(_stamp() + json.dumps(config._shapes).encode() + b"\n" + network._model)

    class IExecutionContext:
        def __init__(self, engine):
            self._tensors, self._session = engine._tensors, _rounding_every_tensor(engine._model)
            self._inputs = [value.name for value in engine._model.graph.input]
            self._addresses, self._profile = {}, engine._profile
            self._shapes = {name: _shape(self._tensors[name]) for name in self._inputs}

        def __del__(self):
            machine.in_context("destroying an execution context")

        def set_tensor_address(self, name, memory):
            self._addresses[name] = memory
            return type(memory) is int and name in self._tensors

        def set_input_shape(self, name, shape):
            least, most = self._profile.get(name) or [self._shapes[name]] * 2
            if len(shape) != len(least) or not all(
                a <= b <= c for a, b, c in zip(least, shape, most, strict=True)
            ):
                return False
            self._shapes[name] = list(shape)
            return True

        def execute_async_v3(self, stream_handle):
            machine.in_context("execute_async_v3")
            named = {
                (dim.dim_param, side)
                for name, shape in self._shapes.items()
                for dim, side in zip(self._tensors[name].shape.dim, shape, strict=True)
                if dim.dim_param
            }
            sides = dict(named)  # Dimensions of one name must be equal.
            if (
                self._addresses.keys() != self._tensors.keys()
                or len(sides) < len(named)
                or -1 in sides.values()
            ):
                return False
            addresses = dict(self._addresses)  # Later changes do not reach a queued run.
            machine.require(len(set(addresses.values())) == len(addresses), "two tensors at one address")
            machine.streams[stream_handle]._queue.append(lambda: self._run(addresses, sides))
            return True

        def _run(self, addresses, sides):
            machine.runs += 1
            machine.batches += [sides[BATCH]] if BATCH in sides else []
            views = {}
            for name, tensor in self._tensors.items():
                dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
                shape = [dim.dim_value or sides[dim.dim_param] for dim in tensor.shape.dim]
                views[name] = machine.memory[addresses[name]].view(dtype)[: math.prod(shape)].reshape(shape)
            inputs = {name: views.pop(name) for name in self._inputs}
            inputs |= {name: a.astype(np.float32) for name, a in inputs.items() if a.dtype == np.float16}
            for view, values in zip(views.values(), self._session.run(list(views), inputs), strict=True):
                items = values if BATCH in sides else [values]
                view[...] = np.reshape([*map(machine.corrupt or np.asarray, items)], view.shape)

    class ICudaEngine:
        def __init__(self, model, profile):
            self._model, self._profile = model, profile
            self._tensors = {v.name: v.type.tensor_type for v in (*model.graph.output, *model.graph.input)}

        def __del__(self):
            machine.in_context("destroying an engine")

        @property
        def num_io_tensors(self):
            return len(self._tensors)

        def get_tensor_name(self, index):
            return list(self._tensors)[index]

        def get_tensor_shape(self, name):
            return _shape(self._tensors[name])

        def get_tensor_dtype(self, name):
            return DataType[
                TensorProto.DataType.Name(self._tensors[name].elem_type).replace("FLOAT16", "HALF")
            ]

        def get_tensor_mode(self, name):
            is_input = any(value.name == name for value in self._model.graph.input)
            return TensorIOMode.INPUT if is_input else TensorIOMode.OUTPUT

        def create_execution_context(self):
            machine.in_context("an execution context")
            return IExecutionContext(self)

    class Runtime:
        def __init__(self, logger):
            machine.in_context("a runtime")
            self._logger = logger

        def deserialize_cuda_engine(self, serialized_engine):
            if machine.refuse_plans or not serialized_engine.startswith(_stamp()):
                machine.refuse_plans = max(0, machine.refuse_plans - 1)
                self._logger.log(ILogger.Severity.ERROR, "the engine plan file is not compatible")
                return None
            profile, _, whole = serialized_engine.removeprefix(_stamp()).partition(b"\n")
            try:
                return ICudaEngine(onnx.load_from_string(whole), json.loads(profile))
            except Exception:
                machine.faults.append("loading a damaged engine")
                raise

    module = _module("tensorrt", locals())
    module.__version__ = "10.3.0"
    return module


def install(monkeypatch):
    """Give this process a pretend GPU, until the test ends."""
    machine = Machine()
    monkeypatch.setitem(sys.modules, "tensorrt", machine.tensorrt)
    monkeypatch.setitem(sys.modules, "pycuda", types.ModuleType("pycuda"))
    monkeypatch.setitem(sys.modules, "pycuda.driver", machine.cuda)
    for user in ("inference.engines.backends", "checkup.inventory"):
        monkeypatch.setattr(f"edge_mot.{user}.find_gpu", lambda: machine.gpu)
    return machine
