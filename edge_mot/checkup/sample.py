"""A clip of one moving square, and a network that finds it: small enough to try on any machine."""

import math
from contextlib import closing
from pathlib import Path

import numpy as np

SIZE, FPS, LENGTH = (320, 192), 25, 20
_SIDE, _TOP, _STEP = 32, 80, 8


def true_box(index: int) -> tuple[int, int, int, int]:
    """The square's corners on a frame."""
    left = _SIDE + index * _STEP
    return left, _TOP, left + _SIDE, _TOP + _SIDE


def write_clip(path: Path) -> None:
    """Encode a red square that crosses a grey picture, as `track` would encode its video."""
    from edge_mot.outputs.encoder import VideoEncoder
    from edge_mot.outputs.file import OutputFile

    with closing(OutputFile(path)) as file, closing(VideoEncoder(file, SIZE, FPS)) as encoder:
        for index in range(LENGTH):
            image = np.full((SIZE[1], SIZE[0], 3), 114, np.uint8)
            left, top, right, bottom = true_box(index)
            image[top:bottom, left:right] = 0, 0, 255
            encoder.write(image, index / FPS)


def write_network(path: Path) -> None:
    """Save two convolutions: one measures each pixel's redness, and one how much of a square is red."""
    import onnx
    from onnx import TensorProto, helper

    from edge_mot.inference.graph.editing import Graph, floats
    from edge_mot.inference.models import joint
    from edge_mot.inference.models.recipe import Recipe

    empty = helper.make_graph([], "sample", [], [])
    graph = Graph(helper.make_model(empty, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]))
    image = graph.add_input("image", TensorProto.FLOAT, (1, 3, *SIZE[::-1]))
    redness = graph.add("Relu", graph.add("Conv", image, floats([1, -1, 0]).reshape(1, 3, 1, 1)))
    # The heat map peaks at the cells whose square is reddest. The rest is constant.
    weights = np.zeros((5, 1, _SIDE, _SIDE), np.float32)
    weights[0] = 20 / _SIDE**2
    biases = floats([-16, 0, 0, *[math.log(_SIDE / joint.STRIDE)] * 2])
    reach = (_SIDE - joint.STRIDE) // 2
    maps = graph.add("Conv", redness, weights, biases, strides=[joint.STRIDE] * 2, pads=[reach] * 4)
    spans = {joint.HEATMAP: (0, 1), joint.OFFSET: (1, 3), joint.SIZE: (3, 5)}
    for name, span in spans.items():
        graph.add("Identity", graph.slice(maps, *span, 1), output=name)
    model = graph.finish(dict.fromkeys(spans))
    recipe = Recipe(
        file=path.name, layout="joint", classes=("square",), colours="rgb", divide_by=255, fit="top-left"
    )
    joint.store_recipe(model, recipe)
    onnx.save(model, path)
