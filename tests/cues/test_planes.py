"""Reading a decoder's planes: their reduction, their pyramid and their colours."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mot._vision import Pyramid, describe_colours, shrink
from edge_mot.core.frame import Frame, Orientation
from edge_mot.cues.view import View
from tests.cues.scenery import texture


@given(
    st.integers(1, 6), st.integers(1, 6), st.booleans(), st.sampled_from([1, 2, 3, -1]), st.integers(0, 99)
)
def test_blocks_are_averaged_however_a_plane_lies_in_memory(columns, rows, transposed, step, seed):
    plane = np.random.default_rng(seed).integers(0, 256, (70, 200), np.uint8)[:, ::step]
    plane = plane.T if transposed else plane
    width, height = (plane.shape[1] - 3) // columns, (plane.shape[0] - 2) // rows
    blocks = plane[2:, 3:][: height * rows, : width * columns].reshape(height, rows, width, columns)
    found = shrink([plane], [(3, 2, columns, rows, width, height)]).reshape(height, width)
    np.testing.assert_allclose(found, blocks.mean(axis=(1, 3)), atol=0.501)


@pytest.mark.parametrize(
    "cut", [(1, 0, 2, 2, 4, 4), (0, -1, 1, 1, 4, 4), (0, 0, 0, 1, 4, 4), (0, 0, 1, 3, 4, 3)]
)
def test_nothing_is_read_outside_a_plane(cut):
    with pytest.raises(ValueError, match="cannot be cut"):
        shrink([np.zeros((8, 8), np.uint8)], [cut])


@given(st.integers(1, 90), st.integers(1, 90))
def test_the_pyramid_is_opencvs(width, height):
    level = np.random.default_rng(width).integers(0, 256, (height, width), np.uint8)
    pyramid = Pyramid(level, 1, 1)
    for index in range(5):
        np.testing.assert_array_equal(pyramid[index], level)
        level = cv2.pyrDown(level)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "nv12", "yuvj422p", "yuv420p10le", "rgb24"])
@pytest.mark.parametrize(
    "orientation", [Orientation(), Orientation(True, True), Orientation(False, True, True)]
)
def test_a_decoded_frame_looks_as_its_bgr_image_does(pixel_format, orientation):
    image = cv2.resize(texture(0)[:45, :80], (1280, 720))
    picture = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=pixel_format)
    frame = Frame(0, 0, orientation.turn_size((1280, 720)), picture, orientation)
    views = View.of_frame(frame), View.of_image(frame.bgr())
    assert np.corrcoef(*(view.pyramid[0].ravel() for view in views))[0, 1] > 0.99
    boxes = np.array([[20.0, 30, 200, 400], [400, 300, 700, 700]])
    ours, theirs = (describe_colours(*view.colours, view.size, boxes, np.ones(2, bool)) for view in views)
    assert ((ours * theirs).sum(axis=1) / (theirs * theirs).sum(axis=1) > 0.99).all()
