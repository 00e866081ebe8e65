"""Fixing a model's input shapes, so that every tensor's shape is known to the surgery and to TensorRT."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import onnx
import onnxruntime

from edge_mot.errors import EdgeMotError
from edge_mot.inference.graph import Graph, Shape
from edge_mot.inference.ort_engine import open_session, quiet_options


def freeze(model: onnx.ModelProto, shapes: Mapping[str, Shape]) -> Graph:
    """The model at these input shapes, with everything that depends only on them worked out.

    ONNX Runtime's basic level does the folding, and keeps to standard operators.
    """
    fixed = Graph(model).finish()
    for value in fixed.graph.input:
        value.CopyFrom(
            onnx.helper.make_tensor_value_info(
                value.name, value.type.tensor_type.elem_type, shapes[value.name]
            )
        )
    for value in fixed.graph.output:
        value.type.tensor_type.ClearField("shape")
    options = quiet_options(threads=1)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory(prefix="edge-mot-") as folder:
        options.optimized_model_filepath = str(Path(folder) / "frozen.onnx")
        open_session(fixed, options)
        folded = onnx.load(options.optimized_model_filepath)
    try:
        return Graph(onnx.shape_inference.infer_shapes(folded, strict_mode=True, data_prop=True))
    except onnx.shape_inference.InferenceError as error:
        raise EdgeMotError(f"the model's shapes do not fit together: {str(error).splitlines()[0]}") from error
