"""From labels to batches."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from edge_mot.core.errors import EdgeMotError
from edge_mot.kernels import iou_matrix
from edge_mot.training.choices import Parts
from edge_mot.training.joint.sizing import input_size
from edge_mot.training.joint.student import JointStudent, _map_targets
from edge_mot.training.joint.targets import make_targets
from edge_mot.training.labels.clips import read_labels
from edge_mot.training.learning.randomise import Randomiser, colour_statistics, read_styles, restyle
from edge_mot.training.learning.samples import Batches, Sampling
from tests.training.scenery import square_rows, whole_dataset, write_frames, write_sequence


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


def batches(dataset, crops, seed, randomiser, keep_colours=False, **changes):
    sampling = Sampling(192, (0.75, 1.7), 8, partial(_map_targets, dataset.shown), copies=True)
    return Batches(dataset, replace(sampling, **changes), crops, seed, randomiser, keep_colours)


@pytest.mark.parametrize("randomiser", [None, Randomiser([])])
def test_boxes_move_with_the_picture(labels, randomiser, monkeypatch):
    monkeypatch.setattr("edge_mot.training.learning.samples._recoloured", lambda image, *_: image)
    batch = batches(whole_dataset(labels), 32, 0, randomiser, pairs=True)[0]
    heatmaps, _, all_boxes, *_ = batch.targets
    step, checked = 2 if randomiser else 1, 0
    for image, heatmap, boxes in zip(batch.images[::step], heatmaps[::step], all_boxes[::step], strict=True):
        for y, x in torch.nonzero(heatmap[0] == 1).tolist():
            ys, xs = np.nonzero((image[0].int() - image[1] > 110).numpy())
            if min(xs.min(), ys.min()) > 0 and max(xs.max(), ys.max()) < len(image[0]) - 1:
                centre = 4 * (boxes[:2, y, x].numpy() + np.array([x, y]) + 0.5)
                np.testing.assert_allclose(centre, [xs.mean() + 0.5, ys.mean() + 0.5], atol=0.6)
                assert 4 * boxes[2, y, x].exp() == pytest.approx(len(xs) ** 0.5, abs=1.5)
                checked += 1
    assert checked >= 12 and batch.paired.any() and not batch.paired.all()
    assert torch.equal(heatmaps[::2], heatmaps[1::2]) == bool(randomiser)
    assert not torch.equal(batch.images[0], batch.images[1])


@pytest.mark.parametrize(
    ("names", "keep", "red"), [(("a",), False, False), (("a",), True, True), (("a", "b"), False, True)]
)
def test_hues_are_kept_where_they_may_mark_a_class(labels, names, keep, red):
    dataset = whole_dataset(replace(labels, class_names=names))
    dataset.examples[0].classes[:] = len(names) - 1
    images = batches(dataset, 24, 0, None, keep)[0].images.int()
    assert bool((images[:, 1:] - images[:, :1]).max() < 30) == red
    pairs = batches(dataset, 64, 0, Randomiser([]), keep)[0].images.float()
    cast = torch.nn.functional.avg_pool2d(pairs[:, 1] - pairs[:, 2], 12).abs().amax(dim=(1, 2))
    assert bool((cast[1::2] - cast[::2]).max() < 25) == red  # Green and blue stay level in a changed copy.


def test_a_batch_depends_on_its_seed_and_step_alone(labels):
    dataset = whole_dataset(labels)

    def images(seed, step):
        torch.rand(3)
        batch = batches(dataset, 8, seed, Randomiser([]), out_of_domain=0.5)[step]
        assert batch.out_of_domain.shape == (2, *batch.images.shape[1:])
        return torch.cat([batch.images, batch.out_of_domain])

    assert torch.equal(images(1, 5), images(1, 5))
    assert not torch.equal(images(1, 5), images(2, 5)) and not torch.equal(images(1, 5), images(1, 6))


@pytest.mark.parametrize(("whole_class", "least"), [(0, 0.2), (-1, 0.7)])
def test_a_person_s_whole_box_is_taught_from_a_small_part(labels, whole_class, least):
    crops = []
    batches(
        whole_dataset(labels),
        400,
        0,
        None,
        side=48,
        whole_class=whole_class,
        targets=lambda crop: crops.append(crop) or [],
    )[0]
    boxes = np.vstack([crop.boxes for crop in crops])
    assert least <= np.diag(iou_matrix(boxes, boxes.clip(0, 48))).min() < least + 0.1
    for crop in crops:  # Mirrored or not, the frame is as large as the zoom makes it, and holds the square.
        for box in crop.boxes:
            assert (crop.frame[2:] - crop.frame[:2]) / (box[2:] - box[:2]) == pytest.approx([160 / 24, 4])
            assert (crop.frame[:2] <= box[:2]).all() and (box[2:] <= crop.frame[2:]).all()


@pytest.mark.parametrize(
    ("top", "names", "whole_class"), [(-9, "car\nPerson", 1), (0, "car\nPerson", -1), (-9, "car\nbus", -1)]
)
def test_a_user_s_labels_say_whether_people_go_on_past_the_frame(tmp_path, top, names, whole_class):
    rows = square_rows()
    rows[0, 3], rows[:, 7] = top, 2
    assert (
        whole_dataset(read_labels(write_sequence(tmp_path / "walk", 60, rows, names))).whole_class
        == whole_class
    )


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


def test_no_pixel_of_an_object_to_judge_by_is_trained_on(labels):
    (clip,) = labels.clips
    beneath, beside = (
        clip.table + np.array([0, 1, 4, 0, 0, 0, 0, 0]),
        clip.table + np.array([0, 2, 0, 40, 0, 0, 0, 0]),
    )
    crowd = replace(labels, clips=[replace(clip, table=np.vstack([clip.table, beneath, beside]))])
    for unseen, red, taught in (([], True, [0, 1, 2]), ([0], False, [2])):
        for example in whole_dataset(crowd, unseen=unseen).examples:
            assert (np.ptp(example.image().astype(int), axis=2).max() > 30) == red
            assert example.identities.tolist() == taught and len(example.ignored) == 3 - len(taught)


def test_nor_is_it_trained_on_where_the_labels_lose_it(labels):
    (clip,) = labels.clips
    table = np.vstack(
        [np.delete(clip.table, np.s_[20:40], 0), clip.table + np.array([0, 1, 0, 40, 0, 0, 0, 0])]
    )
    examples = whole_dataset(replace(labels, clips=[replace(clip, table=table)]), unseen=[0]).examples
    assert (
        len(examples) == 60
        and max(np.ptp(example.image().astype(int), axis=2).max() for example in examples) < 30
    )


def test_the_input_is_as_small_as_the_objects_allow(labels):
    def size(side, gap=None):
        rows = square_rows()[:, :8] * [1, 1, 0, 0, side / 24, side / 24, 1, 0]
        rows = rows if gap is None else np.vstack([rows, rows + np.array([0, 1, gap, 0, 0, 0, 0, 0])])
        return input_size(
            replace(labels, clips=[replace(labels.clips[0], size=(1280, 720), table=rows)]), None
        )

    assert [size(16), size(64), size(128), size(128, gap=56)] == [
        (1280, 736),
        (640, 384),
        (320, 192),
        (640, 384),
    ]


def test_a_joint_network_drops_the_classes_that_it_is_never_shown(labels):
    (clip,) = labels.clips
    labels = replace(
        labels, clips=[replace(clip, table=clip.table + np.eye(8)[7])], class_names=("car", "person", "dog")
    )
    student = JointStudent(Parts(), dataset := whole_dataset(labels), False)
    heatmap = Batches(dataset, student.sampling, 8, 0, None)[0].targets[0]
    assert heatmap.shape[1] == 1 and heatmap.max() == 1
    assert '"classes": ["person"]' in student.export().metadata_props[0].value


def test_labels_of_a_longer_video_are_refused(tmp_path):
    with pytest.raises(EdgeMotError, match=r"frame 63, but .* has 60"):
        read_labels(write_sequence(tmp_path / "walk", 60, square_rows(63)))
