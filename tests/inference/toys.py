"""Tiny models whose right answers are known, so that most tests need no real weights."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edge_mot.core.frame import Frame


class Builder:
    def __init__(self, size=(64, 64), opset=11):
        self.nodes, self.weights, self.size, self.opset = [], [], size, opset

    def __call__(self, op_type, *inputs, output=None, **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                array = np.asarray(value)
                array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
                self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
            names.append(value if isinstance(value, str) else self.weights[-1].name)
        output = output or f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def model(self, *outputs):
        image = helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, *self.size[::-1]])
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "toy", [image], results, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=8)


def yolox(path, opset=11, gain=1.0, fixed_grid=False):
    """YOLOX's stem and head around a network that finds red (class 0) and blue (class 1) 32×32 cells.

    Its features are scaled up by `gain` and down again, which changes nothing unless they overflow.
    """
    add = Builder(opset=opset)
    corners = ([0, 0], [1, 0], [0, 1], [1, 1])
    focus = add(
        "Concat", *(add("Slice", "images", c, [1 << 30] * 2, [2, 3], [2, 2]) for c in corners), axis=1
    )
    stem = np.zeros((2, 12, 3, 3))
    stem[0, :, 1, 1], stem[1, :, 1, 1] = [0, -1, 1] * 4, [1, -1, 0] * 4  # Red less green; blue less green.
    features = add("Conv", focus, stem / (4 * 255), pads=[1] * 4)
    features = add("Conv", features, np.eye(2).reshape(2, 2, 1, 1) * 1000.0)
    features = add("Conv", features, np.eye(2).reshape(2, 2, 1, 1) * gain)
    features = add("Conv", features, np.eye(2).reshape(2, 2, 1, 1) / 1000)
    levels = []
    for stride in (8, 16, 32):
        cells = add("AveragePool", features, kernel_shape=[stride // 2] * 2, strides=[stride // 2] * 2)
        boxes = add("Conv", cells, np.zeros((4, 2, 1, 1)), [0.5, 0.5, 0, 0])
        objectness = add("Conv", cells, np.full((1, 2, 1, 1), 10 / gain), [-7.0 if stride == 32 else -30.0])
        classes = add("Conv", cells, np.eye(2).reshape(2, 2, 1, 1) * 8 / gain, [-4.0, -4.0])
        level = add("Concat", boxes, add("Sigmoid", objectness), add("Sigmoid", classes), axis=1)
        levels.append(add("Reshape", level, [1, 7, -1]))
        if fixed_grid and stride == 8:
            features = add("Add", features, np.zeros((1, 2, 32, 32)) + 1e-9)
    onnx.save(add.model(add("Transpose", add("Concat", *levels, axis=2), perm=[0, 2, 1])), path)
    return path


def with_backbone(path, opset=11):
    """A 128×128 YOLOX whose backbone has random filters. It finds an object in every 32×32 cell."""
    add, random = Builder((128, 128), opset), np.random.default_rng(0)
    features, channels, levels = "images", 3, []
    for stride in (2, 4, 8, 16, 32):
        weights = random.normal(size=(16, channels, 3, 3)) / (255 if stride == 2 else 8)
        features = add("Relu", add("Conv", features, weights, strides=[2, 2], pads=[1] * 4))
        channels = 16
        if stride >= 8:
            biases = ([0.5, 0.5, 0, 0], [4.0 if stride == 32 else -9.0], [4.0, -4.0])
            boxes, *scores = (add("Conv", features, np.zeros((len(b), 16, 1, 1)), b) for b in biases)
            level = add("Concat", boxes, *(add("Sigmoid", name) for name in scores), axis=1)
            levels.append(add("Reshape", level, [1, 7, -1]))
    onnx.save(add.model(add("Transpose", add("Concat", *levels, axis=2), perm=[0, 2, 1])), path)
    return path


def answering(path, outputs, opset=11, metadata=None):
    """A 64×64 model that gives these arrays, whatever it is shown."""
    add = Builder(opset=opset)
    nothing = add("Mul", add("Reshape", add("Slice", "images", [0] * 4, [1] * 4), [1]), [0.0])
    model = add.model(
        *(add("Add", np.asarray(a, float), nothing, output=name) for name, a in outputs.items())
    )
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def recipe(model, **keys):
    """Write a recipe beside a model. Values are TOML; None leaves a key out."""
    usual = {"layout": '"yolox"', "classes": '["red", "blue"]', "colours": '"bgr"', "divide_by": 1}
    keys = {"file": f'"{model.name}"', **usual, "fit": '"top-left"', **keys}
    path = model.with_suffix(".toml")
    path.write_text("".join(f"{key} = {value}\n" for key, value in keys.items() if value is not None))
    return path


def scene(red=(32, 0), blue=None, size=(128, 64), scale=1):
    """A grey frame with 32×32 squares at these corners, enlarged `scale` times."""
    image = np.full((size[1], size[0], 3), 114, np.uint8)
    for corner, colour in ((red, (0, 0, 255)), (blue, (255, 0, 0))):
        if corner is not None:
            image[corner[1] : corner[1] + 32, corner[0] : corner[0] + 32] = colour
    return Frame.from_image(image.repeat(scale, axis=0).repeat(scale, axis=1))


def detect(detector, frame, classes=None, camera=0):
    detector.submit(detector.prepare(frame), classes, camera)
    return detector.collect()
