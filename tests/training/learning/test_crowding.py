"""Cutting objects out of a still camera's frames, and pasting them in front of others."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from edge_mot.training.finetune.losses import box_targets
from edge_mot.training.labels.clips import read_labels
from edge_mot.training.learning.crowding import crowd
from edge_mot.training.learning.cutouts import Cutout, cut_out
from edge_mot.training.learning.samples import Batches, Sampling
from tests.footage import write_sequence_info
from tests.training.scenery import whole_dataset, write_frames, write_truth

RED, GREEN, BLUE = (0, 0, 255), (0, 255, 0), (255, 0, 0)
LEAST = np.array([0.2, 0.2])


def balls(folder, pan=0, unseen=()):
    """A red and a green ball roll over a rough floor, and a blue one lies still."""
    floor = np.random.default_rng(0).integers(40, 120, (12, 60, 1), np.uint8).repeat(3, 2)
    floor, images, rows = cv2.resize(floor, (600, 120), interpolation=cv2.INTER_NEAREST), [], []
    for frame in range(50):
        images.append(floor[:, pan * frame : pan * frame + 160].copy())
        for row, (colour, speed) in enumerate([(RED, 2), (GREEN, 2), (BLUE, 0)]):
            x, y = 10 + speed * frame, 10 + 36 * row
            cv2.circle(images[-1], (x + 12, y + 12), 12, colour, -1)
            rows.append((frame + 1, row + 1, x, y, 25, 25, 1, 1, 1))
    write_frames(folder / "img1", images)
    write_sequence_info(folder, 50)
    return whole_dataset(read_labels(write_truth(folder, np.array(rows))), (160, 120), unseen)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return balls(tmp_path_factory.mktemp("balls"), unseen=[1])


def test_only_what_moves_and_is_not_to_judge_by_is_cut_out_along_its_outline(dataset):
    (looks,) = cut_out(dataset.examples)
    assert len(looks) == 50
    for pixels, box, _ in looks:
        opacity = pixels[..., 3] / 255
        assert np.average(pixels[..., :3], (0, 1), opacity) == pytest.approx(RED, abs=35)
        assert opacity.sum() == pytest.approx(np.pi * 12.5**2, rel=0.2)
        middle = [np.average(place + 0.5, weights=opacity) for place in np.indices(opacity.shape)[::-1]]
        assert middle == pytest.approx((box[:2] + box[2:]) / 2, abs=0.5)


def test_nothing_is_cut_out_before_a_moving_camera(tmp_path):
    assert cut_out(balls(tmp_path, pan=7).examples) == []


def test_a_pasted_object_is_where_its_box_says_and_in_front_of_one_of_its_class(dataset):
    objects, host, checked = cut_out(dataset.examples), np.array([[50.0, 40, 78, 68]]), 0
    for random in map(np.random.default_rng, range(30)):
        image = np.zeros((128, 128, 3), np.uint8)
        assert len(crowd(image, host, np.array([1]), objects, LEAST, random)[0]) == 1 and not image.any()
        boxes, classes = crowd(image, host, np.array([0]), objects, LEAST, random)
        assert classes.tolist() == [0] * len(boxes)
        if len(boxes) == 2:
            x, y, width, height = cv2.boundingRect((image[..., 2] > 160).astype(np.uint8))
            assert boxes[1] == pytest.approx([x, y, x + width, y + height], abs=1.5)
            checked += 1
    assert checked >= 5


def test_each_clip_has_its_own_empty_scene(dataset):
    def lit(example, clip):
        jpeg = cv2.imencode(".png", cv2.add(example.image(), (40.0 * clip,) * 3))[1]
        return replace(example, jpeg=jpeg, clip=clip, identities=example.identities + 9 * clip)

    assert len(cut_out([lit(example, clip) for clip in range(3) for example in dataset.examples])) == 3


def test_no_object_is_pasted_over_wholly_or_by_one_that_is_further_away():
    bus = Cutout(np.full((40, 100, 4), 255, np.uint8), np.array([0.0, 0, 100, 40]), 0)
    car, cyclist, nearer = given = np.array(
        [[100.0, 100, 150, 140], [160, 125, 170, 140], [10, 130, 40, 190]]
    )
    pasted = 0
    for random in map(np.random.default_rng, range(200)):
        image = np.zeros((256, 256, 3), np.uint8)
        pasted += len(crowd(image, given, np.array([0, 1, 1]), [[bus]], LEAST, random)[0]) - 3
        for box, most in ((car, 0.8), (cyclist, 0.85), (nearer, 0.04)):
            left, top, right, bottom = box.astype(int)
            assert image[top:bottom, left:right].mean() <= 255 * most
    assert pasted > 20


def test_each_box_of_a_crowded_crop_has_its_object(dataset, monkeypatch):
    monkeypatch.setattr("edge_mot.training.learning.samples._recoloured", lambda image, *_: image)
    sampling = Sampling(128, (0.9, 1.1), 0, partial(box_targets, -1))
    plain, crowded = (Batches(dataset, replace(sampling, crowded=share), 40, 0, None)[0] for share in (0, 1))
    assert (crowded.targets[0][..., 4] > 0).sum() > 1.2 * (plain.targets[0][..., 4] > 0).sum()
    for image, rows in zip(crowded.images.int(), crowded.targets[0], strict=True):
        for box in rows[rows[:, 4] > 0, :4]:
            x, y = box.view(2, 2).mean(0).int()
            assert image[:, y, x].max() - image[:, y, x].min() > 60
