"""The layers that read a detector's backbone: looks, and DetTrack's local correlation."""

from dataclasses import dataclass, field

import numpy as np
from onnx import TensorProto

from edge_mot.inference.graph.editing import Dims, Graph, floats, ints
from edge_mot.inference.graph.precision import HALF_SAFE
from edge_mot.inference.models import joint
from edge_mot.inference.models.joint import CORRELATION_STRIDES, LOOKS_STRIDE, RADIUS

LOOKS = "edge_mot/looks"
"""Output: H×W×C, the backbone's stride-4 features, averaged over cells of `LOOKS_STRIDE` pixels."""
UNIT = [f"{HALF_SAFE}unit_{stride}" for stride in CORRELATION_STRIDES]
"""Outputs: each level's H×W×C features, less their mean over the picture, and of unit length."""
PREVIOUS = [f"{HALF_SAFE}previous_{stride}" for stride in CORRELATION_STRIDES]
"""Inputs: what `UNIT` was on this camera's last frame."""
SPATIAL = [f"{HALF_SAFE}spatial_{stride}" for stride in CORRELATION_STRIDES]
"""Outputs: H×W×(2R+1)², each cell's cosines with the cells around it, row by row; 0 beyond the edge."""
TEMPORAL = [f"{HALF_SAFE}temporal_{stride}" for stride in CORRELATION_STRIDES]
"""Outputs: the same, of each cell of the last frame with the cells around it on this one."""

_LOOKS_LEVEL = LOOKS_STRIDE // 2
_SHORTEST = 1e-3  # A blank picture's features all equal their mean, and what is left is rounding.


@dataclass
class FeatureLayers:
    """What was added to a graph."""

    outputs: dict[str, Dims] = field(default_factory=dict)
    carried: dict[str, str] = field(default_factory=dict)
    """Each input that takes an output of the camera's last run, and that output."""


def carry_trained_features(graph: Graph) -> FeatureLayers:
    """Give a joint network's own correlation layers, if it has any, their features of the last frame."""
    layers = FeatureLayers()
    for level, name in enumerate(joint.PREVIOUS):
        if name in graph.inputs:
            previous = _carry(graph, layers, level, joint.UNIT[level], graph.shape(name))
            graph.add("Identity", previous, output=name)
    return layers


def add_feature_layers(
    graph: Graph, layers: FeatureLayers, levels: dict[int, str], correlation: bool, dense: bool
) -> bool:
    """Add the looks and, with `correlation`, the unit features; if `dense`, the volumes of every cell too.

    `levels` names the backbone's 1×C×H×W features by their stride. Features that were trained for
    correlation, which `layers` carries already, take their place. They stay in the engine, so are dense.
    Returns False, and adds nothing, if a level that is needed is missing.
    """
    needed = _LOOKS_LEVEL, *(CORRELATION_STRIDES if correlation and not layers.carried else ())
    if not all(stride in levels for stride in needed):
        return False
    _, channels, rows, columns = graph.shape(finest := levels[_LOOKS_LEVEL])
    pooled = graph.add("AveragePool", finest, kernel_shape=[2, 2], strides=[2, 2])
    layers.outputs[LOOKS] = shape = rows // 2, columns // 2, channels
    graph.add("Identity", _channels_last(graph, pooled, shape), output=LOOKS)
    for level, stride in enumerate(CORRELATION_STRIDES if correlation else ()):
        if PREVIOUS[level] not in layers.carried:
            _, channels, rows, columns = graph.shape(levels[stride])
            layers.outputs[UNIT[level]] = shape = rows, columns, channels
            unit = _unit(graph, levels[stride], shape)
            if not dense:
                graph.add("Identity", unit, output=UNIT[level])
                continue
            _carry(graph, layers, level, unit, shape)
        unit_shape = layers.outputs[UNIT[level]]
        for output, query in ((SPATIAL[level], UNIT[level]), (TEMPORAL[level], PREVIOUS[level])):
            graph.add("Identity", add_correlation(graph, query, UNIT[level], unit_shape), output=output)
            layers.outputs[output] = *unit_shape[:2], (2 * RADIUS + 1) ** 2
    return True


def _carry(graph: Graph, layers: FeatureLayers, level: int, unit: str, shape: Dims) -> str:
    """Keep a level's unit features for the camera's next run, and return the input that they become."""
    layers.outputs[UNIT[level]] = shape
    layers.carried[PREVIOUS[level]] = graph.add("Identity", unit, output=UNIT[level])
    return graph.add_input(PREVIOUS[level], TensorProto.FLOAT, shape)


def add_correlation(graph: Graph, query: str, reference: str, shape: Dims) -> str:
    """Add volume[y, x, d] = query[y, x] · reference[(y, x) + d], for two H×W×C maps.

    For each vertical offset, a MatMul pairs every cell of a row with every cell of the other, and a Gather
    keeps the near pairs. That does more sums than are needed, but on tensor cores, and in little memory.
    """
    rows, columns, _ = shape
    side = 2 * RADIUS + 1
    padded = graph.add("Pad", reference, ints(RADIUS, RADIUS, 0, RADIUS, RADIUS, 0))
    padded = graph.add("Transpose", padded, perm=[0, 2, 1])
    # Cell x's near pairs start at column x of row x, and a row has columns + 2R of them.
    band = graph.add_constant(
        np.arange(columns, dtype=np.int64)[:, None] * (columns + side) + np.arange(side)
    )
    pairs = (graph.add("MatMul", query, graph.slice(padded, dy, dy + rows, 0)) for dy in range(side))
    near = (graph.add("Gather", graph.reshape(name, rows, -1), band, axis=1) for name in pairs)
    return graph.add("Concat", *near, axis=2)


def _unit(graph: Graph, features: str, shape: Dims) -> str:
    """Activations are mostly positive, so without centring every cell would resemble every other."""
    mean = graph.reshape(graph.add("GlobalAveragePool", features), 1, 1, -1)
    centred = graph.add("Sub", _channels_last(graph, features, shape), mean)
    length = graph.reshape(graph.reduce("ReduceL2", centred, 2), *shape[:2], 1)
    return graph.add("Div", centred, graph.add("Max", length, floats([[[_SHORTEST]]])))


def _channels_last(graph: Graph, features: str, shape: Dims) -> str:
    return graph.reshape(graph.add("Transpose", features, perm=[0, 2, 3, 1]), *shape)
