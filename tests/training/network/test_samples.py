"""From labels to batches."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from edge_mot.core.errors import EdgeMotError
from edge_mot.training.labels.clips import read_labels
from edge_mot.training.network.dataset import hold_out, load_dataset
from edge_mot.training.network.randomise import Randomiser, colour_statistics, read_styles, restyle
from edge_mot.training.network.samples import Batches
from edge_mot.training.network.targets import make_targets
from tests.training.scenery import square_rows, write_frames, write_sequence


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return read_labels(write_sequence(tmp_path_factory.mktemp("labels") / "walk"))


def test_every_cell_of_an_object_gives_back_its_box():
    boxes = np.array([[10.0, 9, 31, 70], [24, 12, 49, 75]])
    targets = make_targets((96, 96), boxes, np.array([0, 1]), 2, np.array([[60.0, 20, 92, 84]]))
    assert np.argwhere(targets.heatmap == 1).tolist() == [[0, 9, 5], [1, 10, 9]]
    for y, x in np.argwhere(targets.owners >= 0):
        centre, sides = targets.boxes[:2, y, x] + (x + 0.5, y + 0.5), np.exp(targets.boxes[2:, y, x])
        np.testing.assert_allclose(
            4 * np.r_[centre - sides / 2, centre + sides / 2], boxes[targets.owners[y, x]], 1e-5
        )
    assert targets.weights.sum() == pytest.approx(2)
    assert (targets.counted[0, 13, 19], targets.counted[0, 2, 19]) == (0, 1)


@pytest.mark.parametrize("randomiser", [None, Randomiser([])])
def test_boxes_move_with_the_picture(labels, randomiser, monkeypatch):
    monkeypatch.setattr("edge_mot.training.network.samples._recoloured", lambda image, *_: image)
    batch = Batches(load_dataset(labels), 32, 0, True, randomiser)[0]
    step, checked = 2 if randomiser else 1, 0
    for image, heatmap, boxes in zip(
        batch.images[::step], batch.heatmap[::step], batch.boxes[::step], strict=True
    ):
        for y, x in torch.nonzero(heatmap[0] == 1).tolist():
            ys, xs = np.nonzero((image[0].int() - image[1] > 110).numpy())
            if min(xs.min(), ys.min()) > 0 and max(xs.max(), ys.max()) < len(image[0]) - 1:
                centre = 4 * (boxes[:2, y, x].numpy() + np.array([x, y]) + 0.5)
                np.testing.assert_allclose(centre, [xs.mean() + 0.5, ys.mean() + 0.5], atol=0.6)
                assert 4 * boxes[2, y, x].exp() == pytest.approx(len(xs) ** 0.5, abs=1.5)
                checked += 1
    assert checked >= 12 and batch.paired.any() and not batch.paired.all()
    assert torch.equal(batch.heatmap[::2], batch.heatmap[1::2]) == bool(randomiser)
    assert not torch.equal(batch.images[0], batch.images[1])


@pytest.mark.parametrize(
    ("names", "keep", "red"), [(("a",), False, False), (("a",), True, True), (("a", "b"), False, True)]
)
def test_hues_are_kept_where_they_may_mark_a_class(labels, names, keep, red):
    dataset = replace(load_dataset(labels), class_names=names)
    images = Batches(dataset, 24, 0, False, None, keep)[0].images.int()
    assert bool((images[:, 1:] - images[:, :1]).max() < 30) == red
    pairs = Batches(dataset, 64, 0, False, Randomiser([]), keep)[0].images.float()
    cast = torch.nn.functional.avg_pool2d(pairs[:, 1] - pairs[:, 2], 12).abs().amax(dim=(1, 2))
    assert bool((cast[1::2] - cast[::2]).max() < 25) == red  # Green and blue stay level in a changed copy.


def test_a_batch_depends_on_its_seed_and_step_alone(labels):
    dataset = load_dataset(labels)

    def images(seed, step):
        torch.rand(3)
        return Batches(dataset, 8, seed, False, Randomiser([]))[step].images

    assert torch.equal(images(1, 5), images(1, 5))
    assert not torch.equal(images(1, 5), images(2, 5)) and not torch.equal(images(1, 5), images(1, 6))


def test_restyling_takes_on_a_picture_s_colours(tmp_path):
    random = np.random.default_rng(0)
    write_frames(tmp_path / "night/deep", [random.normal((150, 90, 60), 15, (128, 128, 3)).astype(np.uint8)])
    (style,) = read_styles(tmp_path / "night")
    mean, root = colour_statistics(restyle(torch.from_numpy(random.random((3, 50, 50), np.float32)), style))
    np.testing.assert_allclose(255 * mean[:, 0], [60, 90, 150], atol=1.5)
    np.testing.assert_allclose(root, style[1], atol=0.01)
    (tmp_path / "none").mkdir()
    with pytest.raises(EdgeMotError, match="no pictures"):
        read_styles(tmp_path / "none")


def test_the_end_of_each_video_is_held_out_and_has_objects(labels):
    (clip,) = labels.clips
    quiet_end = replace(clip, table=clip.table[:30], video="other")
    trained, held = hold_out([clip, clip, quiet_end])
    assert [(c.frames[0], c.frames[-1]) for c in trained] == [(1, 60), (1, 48), (1, 28)]
    assert [(c.frames[0], c.frames[-1], len(c.table)) for c in held] == [(49, 60, 12), (29, 60, 2)]
    assert len(load_dataset(labels).shots) == 55


def test_the_input_is_as_small_as_the_objects_allow(labels):
    def size(side, gap=None):
        rows = square_rows()[:, :8] * [1, 1, 0, 0, side / 24, side / 24, 1, 0]
        rows = rows if gap is None else np.vstack([rows, rows + np.array([0, 1, gap, 0, 0, 0, 0, 0])])
        return load_dataset(
            replace(labels, clips=[replace(labels.clips[0], size=(1280, 720), table=rows)])
        ).size

    assert [size(16), size(64), size(128), size(128, gap=56)] == [
        (1280, 736),
        (640, 384),
        (320, 192),
        (640, 384),
    ]


def test_a_long_quiet_end_is_trained_on_and_unseen_classes_are_dropped(labels):
    (clip,) = labels.clips
    trained, held = hold_out([replace(clip, frames=np.arange(1, 2001))])
    assert (len(trained[0].frames), len(held[0].frames)) == (1700, 300)
    late_car = clip.table[-2:] + np.eye(8)[1]
    second = replace(clip, table=np.vstack([clip.table + np.eye(8)[7], late_car]))
    dataset = load_dataset(replace(labels, clips=[second], class_names=("car", "person", "dog")))
    assert dataset.class_names == ("person",) and dataset.shots[0].classes.tolist() == [0]
    assert set(map(tuple, dataset.held_out[0].table[:, [1, 7]].tolist())) == {(7, 0)}


def test_labels_of_a_longer_video_are_refused(tmp_path):
    with pytest.raises(EdgeMotError, match=r"frame 63, but .* has 60"):
        load_dataset(read_labels(write_sequence(tmp_path / "walk", 60, square_rows(63))))
