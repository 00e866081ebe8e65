"""Building a TensorRT engine. TensorRT 10.3, 11 and RTX all take these same calls."""

import hashlib
import logging
import platform
import time

import onnx

from edge_mot.errors import EdgeMotError
from edge_mot.inference.cache import CacheEntry
from edge_mot.inference.gpu import Gpu
from edge_mot.inference.nvidia import TensorRT
from edge_mot.inference.precision import to_half

log = logging.getLogger(__name__)

_BUILDER_SETTINGS = "strongly typed"  # Part of the cache's key: change it whenever `_build` changes.


class Plan:
    """One graph's serialised engine on this machine, which is built only if the cache lacks it."""

    def __init__(self, tensorrt: TensorRT, gpu: Gpu | None, model: onnx.ModelProto, precision: str) -> None:
        self._tensorrt = tensorrt
        self._precision = precision
        self._graph = (to_half(model) if precision == "fp16" else model).SerializeToString()
        # TensorRT-RTX builds for every card that it supports, and specialises the engine when it is loaded.
        device = None if tensorrt.is_rtx or gpu is None else (gpu.name, gpu.capability, gpu.cuda_version)
        # The graph stands for the weights, size, recipe, precision and surgery.
        key = hashlib.sha256(self._graph)
        key.update(
            repr((tensorrt.name, device, platform.system(), platform.machine(), _BUILDER_SETTINGS)).encode()
        )
        self.entry = CacheEntry(key.hexdigest()[:32])

    def get(self, rejected: bytes | None = None) -> bytes:
        """The engine's bytes. Give those that TensorRT would not load, to have them replaced."""
        return self.entry.get(self._build, rejected)

    def _build(self) -> bytes:
        tensorrt, api = self._tensorrt, self._tensorrt.api
        wait = "" if tensorrt.is_rtx else "; this can take minutes, once"
        log.info("building an %s engine with %s%s", self._precision.upper(), tensorrt.name, wait)
        start = time.monotonic()
        tensorrt.take_error()
        try:
            builder = api.Builder(tensorrt.logger)
        except (TypeError, RuntimeError) as error:  # The bindings report a null builder as a TypeError.
            raise EdgeMotError(f"{tensorrt.name} cannot start: {tensorrt.take_error()}") from error
        # Strong typing takes each layer's precision from the graph. It is the only way in 11 and RTX.
        network = builder.create_network(1 << int(api.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = api.OnnxParser(network, tensorrt.logger)
        if not parser.parse(self._graph):
            reason = (
                " ".join(str(parser.get_error(0)).split()) if parser.num_errors else tensorrt.take_error()
            )
            raise EdgeMotError(f"{tensorrt.name} cannot read the model: {reason}")
        plan = builder.build_serialized_network(network, builder.create_builder_config())
        if plan is None:
            raise EdgeMotError(f"{tensorrt.name} cannot build the model: {tensorrt.take_error()}")
        log.info("built the engine in %.1f s", time.monotonic() - start)
        return bytes(plan)
