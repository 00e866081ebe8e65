from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from edge_mot.core.frame import Frame
from tests.footage import SIZE, find_square, picture


def decoded(image):
    return decoded_frame(av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p"))


def undecoded(image):
    return decoded_frame(av.VideoFrame.from_ndarray(image, "bgr24"))


KINDS = pytest.mark.parametrize("make", [Frame.from_image, decoded, undecoded])


@KINDS
def test_scales_to_any_size(make):
    frame = make(picture(10))
    assert frame.size == SIZE
    assert find_square(frame.bgr((80, 48))) == pytest.approx((12, 10, 12, 12), abs=1)
    for image, shape in [(frame.bgr((33, 17)), (17, 33, 3)), (frame.gray((333, 171)), (171, 333))]:
        assert (image.shape, image.dtype, image.flags.c_contiguous) == (shape, np.uint8, True)


@KINDS
def test_shrinking_averages_fine_detail(make):
    stripes = np.zeros((256, 256, 3), np.uint8)
    stripes[:, ::8] = 255
    assert make(stripes).bgr((32, 32)).mean() == pytest.approx(255 / 8, abs=4)


@KINDS
def test_gray_spans_the_full_range(make):
    image = np.zeros((32, 32, 3), np.uint8)
    image[16:] = 255
    gray = make(image).gray()
    assert (gray[0, 0], gray[-1, -1]) == pytest.approx((0, 255), abs=1)


@KINDS
def test_drawing_on_an_image_leaves_the_frame_alone(make):
    frame = make(picture(0))
    frame.bgr()[:] = 0
    assert frame.bgr().max() > 200


def test_threads_get_the_same_pixels():
    frame = decoded(picture(3, (640, 360)))
    sizes = [(320 + 2 * (i % 40), 180) for i in range(120)]
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(frame.bgr, sizes))
    assert all(np.array_equal(image, frame.bgr(size)) for image, size in zip(images, sizes, strict=True))


def test_misuse_is_named():
    with pytest.raises(ValueError, match="uint8"):
        Frame.from_image(np.zeros((4, 4, 3)))
    with pytest.raises(ValueError, match="no pixels"):
        Frame(0, 0.0, SIZE).bgr()


def decoded_frame(picture):
    return Frame(0, 0.0, (picture.width, picture.height), picture)
