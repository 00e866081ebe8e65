import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mot.kernels import iou_matrix, nms

seeds, counts = st.integers(0, 2**32 - 1), st.integers(0, 40)


def boxes(random, count):
    corners = random.uniform(-50, 50, (count, 2))
    return np.hstack([corners, corners + random.uniform(1, 60, (count, 2))])


def plain_iou(a, b):
    shared = (
        (np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(axis=2)
    )
    return shared / (
        (a[:, 2:] - a[:, :2]).prod(axis=1)[:, None] + (b[:, 2:] - b[:, :2]).prod(axis=1) - shared
    )


@given(seeds, counts, counts)
def test_iou_is_numpys(seed, rows, columns):
    random = np.random.default_rng(seed)
    a, b = boxes(random, rows), boxes(random, columns)
    np.testing.assert_allclose(iou_matrix(a, b), plain_iou(a, b), atol=1e-12)


def test_empty_and_inverted_boxes_overlap_nothing():
    odd = [[5, 5, 5, 5], [9, 9, 1, 1], [9, 1, 1, 9]]
    assert not iou_matrix(odd, [*odd, [0, 0, 10, 10]]).any()


@pytest.mark.parametrize(("bad", "words"), [([[1, 2, 3]], "N×4"), ([[0, 0, np.nan, 1]], "NaN")])
def test_iou_refuses(bad, words):
    with pytest.raises(ValueError, match=words):
        iou_matrix(bad, [[0, 0, 1, 1]])


@given(seeds, counts)
def test_nms_is_the_greedy_one(seed, count):
    random = np.random.default_rng(seed)
    found, scores, classes = boxes(random, count), random.random(count), random.integers(0, 2, count)
    overlap, kept = plain_iou(found, found), []
    for i in np.argsort(-scores):
        if all(overlap[i, j] <= (0.2 if classes[i] == classes[j] else 0.4) for j in kept):
            kept.append(i)
    assert nms(found, scores, classes, 0.2, 0.4).tolist() == kept
