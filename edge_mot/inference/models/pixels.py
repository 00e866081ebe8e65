"""The start of every graph: bytes in, and the floats that the network was trained on out."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from edge_mot.inference.graph.editing import Graph, floats, ints
from edge_mot.inference.models.letterbox import IMAGE
from edge_mot.inference.models.planes import add_planes_input

_BRIGHTNESS = (0.114, 0.587, 0.299)  # Of blue, green and red, as OpenCV and Pillow make grey pictures.


@dataclass(frozen=True)
class Pixels:
    """The network gets (pixel / divide_by - mean) / std, with `mean` and `std` in the order of `colours`."""

    colours: str
    divide_by: float
    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[float, float, float] = (1, 1, 1)


IMAGENET = Pixels("rgb", 255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def add_image_input(graph: Graph, network_input: str, pixels: Pixels, planes: bool = False) -> None:
    """Feed a network's B×3×H×W input from `IMAGE`, or from `planes`. A B×1×H×W one gets the brightness."""
    batch, channels, height, width = graph.shape(network_input)
    if planes:
        image = add_planes_input(graph, (width, height))
    else:
        image = graph.add_input(IMAGE, TensorProto.UINT8, (batch, height, width, 3))
        image = graph.add("Cast", image, to=TensorProto.FLOAT)  # First, as TensorRT cannot transpose uint8.
        image = graph.add("Transpose", image, perm=[0, 3, 1, 2])
    if channels == 1 or pixels.colours == "grey":
        image = graph.reduce("ReduceSum", graph.add("Mul", image, floats(_BRIGHTNESS).reshape(1, 3, 1, 1)), 1)
        image = graph.add("Concat", *[graph.reshape(image, batch, 1, height, width)] * channels, axis=1)
    elif pixels.colours == "rgb":
        image = graph.add("Gather", image, ints(2, 1, 0), axis=1)
    mean, std = (np.reshape(values[:channels], (1, -1, 1, 1)) for values in (pixels.mean, pixels.std))
    if np.any((scale := 1 / (pixels.divide_by * std)) != 1):
        image = graph.add("Mul", image, floats(scale))
    if mean.any():
        image = graph.add("Sub", image, floats(mean / std))
    graph.add("Identity", image, output=network_input)
