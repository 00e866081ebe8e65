"""A GPU's graph must make of the decoder's planes the picture that the CPU's letterbox makes."""

import av
import cv2
import numpy as np
import onnxruntime
import pytest

from edge_mot.core.frame import UPRIGHT, Frame, Orientation
from edge_mot.inference.graph.editing import Graph
from edge_mot.inference.models.letterbox import letterbox
from edge_mot.inference.models.planes import PLANES, add_planes_input, most_bytes, pack_planes
from tests.inference import toys

SIZE = (160, 96)


def decoded(size, pixel_format="yuv420p", colour_space=5, orientation=UPRIGHT, stretch=1):
    """Smooth patches of strong colours, which show a wrong matrix or a shift of half a pixel."""
    image = cv2.resize(np.random.default_rng(0).integers(20, 235, (5, 8, 3), np.uint8), size)
    picture = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=pixel_format)
    picture.colorspace = colour_space
    return Frame(0, 0, orientation.turn_size((size[0] * stretch, size[1])), picture, orientation)


def in_graph(packed, opset=11):
    graph = Graph(toys.Builder(opset=opset).model())
    model = graph.finish({add_planes_input(graph, SIZE): None})
    return (
        onnxruntime.InferenceSession(model.SerializeToString())
        .run(None, packed.inputs)[0][0]
        .transpose(1, 2, 0)
    )


def check(frame, fit="top-left", window=None, opset=11):
    packed = pack_planes(frame, SIZE, fit, window)
    plain = letterbox(Frame.from_image(frame.bgr()), SIZE, fit, window)
    assert len(packed.inputs[PLANES]) <= most_bytes(SIZE)
    assert packed.placement == plain.placement
    image = in_graph(packed, opset)
    # FFmpeg rounds downwards, and repeats chroma where the graph blends it.
    errors = (image - plain.image)[(plain.image != 114).any(axis=2)]
    assert abs(errors.mean()) < 3 and errors.std() < (4 if min(frame.size) < 200 else 2)
    return image


@pytest.mark.parametrize(
    "size", [(160, 96), (320, 180), (321, 181), (704, 576), (1920, 1080), (3840, 2160), (90, 400)]
)
@pytest.mark.parametrize("fit", ["top-left", "centre", "stretch"])
def test_any_size_is_scaled_into_place(size, fit):
    check(decoded(size), fit)


@pytest.mark.parametrize(
    "pixel_format", ["nv12", "nv21", "yuvj420p", "yuv422p", "yuvj444p", "yuv420p10le", "gray"]
)
@pytest.mark.parametrize("colour_space", [1, 2, 6, 9])
def test_any_format_gives_its_colours(pixel_format, colour_space):
    check(decoded((640, 360), pixel_format, colour_space))


@pytest.mark.parametrize("turns", [*np.ndindex(2, 2, 2)])
@pytest.mark.parametrize("window", [None, (101, 33, 340, 290)])
def test_turned_stretched_and_cropped_pictures(turns, window):
    check(decoded((704, 576), orientation=Orientation(*map(bool, turns)), stretch=2), "centre", window)


@pytest.mark.parametrize("opset", [11, 13, 20])
def test_padding_is_exactly_grey(opset):
    assert (check(decoded((400, 400)), opset=opset)[:, 96:] == 114).all()


@pytest.mark.parametrize("size", [(2, 2), (2, 4000), (4000, 2)])
def test_the_smallest_pictures_fit(size):
    assert 0 < len(pack_planes(decoded(size), SIZE, "top-left").inputs[PLANES]) <= most_bytes(SIZE)


@pytest.mark.parametrize("size", [(1920, 1080), (1080, 1920)])
def test_fine_stripes_are_averaged_and_not_skipped(size):
    image = (
        np.random.default_rng(0).integers(0, 256, (1, size[0], 1), np.uint8).repeat(size[1], 0).repeat(3, 2)
    )
    frame = Frame(0, 0, size, av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p"))
    width = letterbox(frame, SIZE, "top-left").placement.content_size[0]
    assert (
        in_graph(pack_planes(frame, SIZE, "top-left"))[0, :width, 0].std()
        < 1.5 * 74 / (size[0] / width) ** 0.5
    )
