"""Folding a graph must change its form, and none of its answers."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.graph.freeze import freeze
from tests.inference.toys import Builder

SHAPE = (1, 3, 4, 6)
IMAGE = np.random.default_rng(0).random(SHAPE, np.float32)


def answers(model):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"images": IMAGE})


def left_of(model):
    """The operators that folding leaves, once it is seen to give the same answers at the stated shapes."""
    model.graph.input[0].CopyFrom(
        helper.make_tensor_value_info("images", TensorProto.FLOAT, ["n", 3, "h", "w"])
    )
    graph = freeze(model, {"images": SHAPE})
    assert graph.outputs == [value.name for value in model.graph.output]
    for name, got, expected in zip(graph.outputs, answers(graph.finish()), answers(model), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)
        assert graph.shape(name) == expected.shape
    return [node.op_type for node in graph.nodes()]


@pytest.mark.parametrize("opset", [11, 13, 17, 20])
def test_grids_that_are_computed_from_shapes_become_constants(opset):
    add = Builder(opset=opset)
    flat = add(
        "Reshape", "images", add("Concat", add("Slice", add("Shape", "images"), [0], [2]), [-1], axis=0)
    )
    cells = add("Range", 0, add("Gather", add("Shape", flat), 2), 1)
    model = add.model(add("Add", flat, add("Cast", cells, to=TensorProto.FLOAT)))
    assert left_of(model) == ["Reshape", "Add"]


def test_a_shape_that_is_split_into_its_sides_becomes_constants():
    add = Builder(opset=17)
    shape = add("Shape", "images")
    add.nodes.append(helper.make_node("Split", [shape], ["n", "c", "h", "w"]))
    rows = add("Range", 0, add("Squeeze", add("Mul", "h", "w")), 1)
    flat = add("Reshape", "images", add("Concat", "n", "c", [-1], axis=0))
    assert left_of(add.model(add("Add", flat, add("Cast", rows, to=TensorProto.FLOAT)))) == ["Reshape", "Add"]


def test_nodes_that_do_nothing_go_and_outputs_keep_their_names():
    add = Builder()
    shared = add("Relu", add("Cast", add("Identity", "images"), to=TensorProto.FLOAT))
    model = add.model(add("Identity", shared), add("Dropout", shared), add("Identity", "images"))
    assert left_of(model) == ["Relu", "Identity", "Identity"]


@pytest.mark.parametrize(("width", "taken"), [(6, "Neg"), (7, "Exp")])
def test_a_branch_on_a_shape_is_decided(width, taken):
    def branch(op_type):
        result = helper.make_tensor_value_info("inner", TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(op_type, [picture], ["inner"])], op_type, [], [result])

    add = Builder()
    picture = add("Identity", "images")
    fits = add("Equal", add("Gather", add("Shape", picture), 3), width)
    twice = [add("If", fits, then_branch=branch("Neg"), else_branch=branch("Exp")) for _ in range(2)]
    assert left_of(add.model(add("Add", *twice))) == [taken, taken, "Add"]


def test_normalisation_goes_into_a_layer_that_nothing_else_reads():
    add, random = Builder(), np.random.default_rng(1)
    layer = add("Conv", "images", random.normal(size=(2, 3, 3, 3)), pads=[1] * 4)
    normalised = add("BatchNormalization", layer, *random.uniform(0.5, 2, (4, 2)))
    last = add("Add", add("Mul", normalised, random.normal(size=(1, 2, 1, 1))), random.normal(size=(2, 1, 1)))
    assert left_of(add.model(last)) == ["Conv"]
    assert left_of(add.model(last, layer)) == ["Conv", "BatchNormalization", "Mul", "Add"]


def test_a_file_from_a_newer_onnx_runs():
    add = Builder(opset=17)
    model = add.model(add("Relu", "images"))
    model.ir_version = onnx.IR_VERSION + 1
    assert np.array_equal(answers(freeze(model, {"images": SHAPE}).finish())[0], IMAGE)


def test_shapes_that_do_not_fit_are_an_error():
    add = Builder()
    with pytest.raises(EdgeMotError, match="shapes do not fit"):
        freeze(add.model(add("Add", "images", np.zeros((5, 5)))), {"images": SHAPE})
