"""Building a TensorRT engine. TensorRT 10.3, 11 and RTX all take these same calls."""

import hashlib
import logging
import platform
import time
from dataclasses import replace

import onnx

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.engines.cache import CacheEntry
from edge_mot.inference.engines.engine import PLAIN, Usage
from edge_mot.inference.engines.gpu import Gpu
from edge_mot.inference.engines.nvidia import TURING, TensorRT
from edge_mot.inference.graph.batching import BATCH, batched
from edge_mot.inference.graph.editing import Dims
from edge_mot.inference.graph.precision import to_half
from edge_mot.inference.graph.quantised import describe_precision, with_float_biases

log = logging.getLogger(__name__)

_BUILDER_SETTINGS = "strongly typed"  # Part of the cache's key: change it whenever `_build` changes.


class EnginePlan:
    """One graph's serialised engine on this machine, which is built only if the cache lacks it.

    A `quick_build` one is only to check another against, so it is built quickly and may run slowly.
    """

    def __init__(
        self,
        tensorrt: TensorRT,
        gpu: Gpu | None,
        model: onnx.ModelProto,
        precision: str,
        usage: Usage = PLAIN,
        quick_build: bool = False,
    ) -> None:
        self._tensorrt = tensorrt
        self._precision, self._quick_build = precision, quick_build
        self.types = describe_precision(model, precision)
        """What its layers compute in, for the user."""
        model = to_half(model) if precision == "fp16" else with_float_biases(model)
        for_many = batched(model) if usage.batch > 1 else None
        self.batch = usage.batch if for_many else 1
        self.profile = _profile(for_many or model, self.batch, usage.longest)
        """For each input with open dimensions: its smallest shape, the one to tune for, and its largest."""
        self._graph = (for_many or model).SerializeToString()
        # TensorRT-RTX builds one engine for all cards from Ampere on, and specialises it when it is loaded.
        self._for_turing = tensorrt.is_rtx and gpu is not None and gpu.capability == TURING
        device = None if tensorrt.is_rtx or gpu is None else (gpu.name, gpu.capability, gpu.cuda_version)
        # The graph stands for the weights, size, recipe, precision and surgery.
        key = hashlib.sha256(self._graph)
        settings = _BUILDER_SETTINGS, self._for_turing, quick_build, self.profile
        key.update(repr((tensorrt.name, device, platform.system(), platform.machine(), settings)).encode())
        self.entry = CacheEntry(key.hexdigest()[:32])

    def get(self, rejected: bytes | None = None) -> bytes:
        """The engine's bytes. Give those that TensorRT would not load, to have them replaced."""
        return self.entry.get(self._build, rejected)

    def _build(self) -> bytes:
        tensorrt, api = self._tensorrt, self._tensorrt.api
        wait = "" if tensorrt.is_rtx else "; this can take minutes, once"
        purpose = ", to check the FP16 one against" if self._quick_build else ""
        log.info("building an %s engine with %s%s%s", self.types, tensorrt.name, purpose, wait)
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
        config = builder.create_builder_config()
        if self.profile:
            profile = builder.create_optimization_profile()
            for name, shapes in self.profile.items():
                profile.set_shape(name, *shapes)
            config.add_optimization_profile(profile)
        if self._quick_build:
            config.builder_optimization_level = 0
        if self._for_turing:
            config.num_compute_capabilities = 1
            config.set_compute_capability(api.ComputeCapability.SM75, 0)
        plan = builder.build_serialized_network(network, config)
        if plan is None:
            reason = tensorrt.take_error()
            if self._for_turing and self._precision == "fp32":
                reason += "; on this card it has no FP32 matrix products: "
                reason += "use FP16, or pip install 'tensorrt<12'"
            raise EdgeMotError(f"{tensorrt.name} cannot build the model: {reason}")
        log.info("built the engine in %.1f s", time.monotonic() - start)
        return bytes(plan)


def best_plan(
    tensorrt: TensorRT, gpu: Gpu | None, model: onnx.ModelProto, precision: str, usage: Usage
) -> EnginePlan:
    """A built engine: for batches, unless that one does not build or has failed its check."""
    plan = EnginePlan(tensorrt, gpu, model, precision, usage)
    try:
        if not plan.entry.is_refused:
            plan.get()
            return plan
    except EdgeMotError as error:
        if plan.batch == 1:
            raise
        log.info("%s; trying it for one picture at a time", error)
    single = EnginePlan(tensorrt, gpu, model, precision, replace(usage, batch=1))
    single.get()
    plan.entry.refuse()
    return single


def _profile(model: onnx.ModelProto, batch: int, longest: int) -> dict[str, tuple[Dims, ...]]:
    """Half the largest batch is tuned for, so that one camera and many are both served well."""

    def span(dim: onnx.TensorShapeProto.Dimension) -> Dims:
        most = batch if dim.dim_param == BATCH else longest
        return (1, (most + 1) // 2, most) if dim.dim_param else (dim.dim_value,) * 3

    shapes = {value.name: value.type.tensor_type.shape.dim for value in model.graph.input}
    return {
        name: tuple(zip(*map(span, dims), strict=True))
        for name, dims in shapes.items()
        if any(dim.dim_param for dim in dims)
    }
