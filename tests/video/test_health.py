"""A camera's picture, judged by what it has shown. scripts/check/moved_camera.py is the long version."""

import json

import cv2
import numpy as np
import pytest

from edge_mot import Pipeline, track
from edge_mot._vision import measure_thumbnail, read_layout, tile_shifts
from edge_mot.core.frame import Frame
from edge_mot.video.health import PictureHealth
from edge_mot.video.samples import SAMPLE_BYTES, Sampler
from tests.cues.scenery import texture
from tests.footage import write_pictures
from tests.video import mishaps
from tests.video.mishaps import a_move, ailments, film, footage, moved_at, shaking, shoot


@pytest.fixture
def pets(shared):
    return footage(shared / "data/mot15/PETS09-S2L1")


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.mark.parametrize("kind", ["turned", "shifted", "zoomed"])
def test_a_move_lasts_from_its_moment_until_the_camera_is_put_back(pets, random, kind):
    health, aim = PictureHealth(), shaking(random, 2, moved_at(12, a_move(kind, random), back=45))
    found = ailments(film(pets, 45, random, aim=aim), health)
    assert not any(found[:12]) and found[42:] == ["moved"] * 3 and 2 <= health.since <= 12
    assert ailments(film(pets, 8, random, aim=aim, start=45), health)[-1] is None


def test_track_and_pipeline_see_the_view_turn_from_the_path_to_the_lawn(pets, tmp_path):
    images = [
        image[60:260, 400:760] if time < 40 else image[250:450, 40:400] for time, image in enumerate(pets)
    ]
    video = write_pictures(tmp_path / "turned.mp4", images[:70], 1)
    with Pipeline(fps=1) as pipeline:
        pushed = [pipeline.push("a", image, detections=[]).problem for image in images[:70]]
    tracked = [result.problem for result in track(video, lambda _: [])]
    assert pushed == tracked and not any(tracked[:40]) and tracked[-1] == "moved"


@pytest.mark.parametrize("harmless", ["dusk", "infrared", "wind"])
def test_light_and_wind_are_no_move(pets, random, harmless):
    light = {"dusk": [mishaps.dusk(10, 5)], "infrared": [mishaps.infrared(10)], "wind": []}[harmless]
    aim = shaking(random, 4 * (harmless == "wind"))
    assert not any(ailments(film(pets, 60, random, *light, aim=aim, noise=3)))


@pytest.mark.parametrize(
    ("stands", "height", "found"), [(10, 1, {None}), (40, 0.7, {None}), (40, 1, {None, "covered"})]
)
def test_a_lorry_is_no_move(pets, random, stands, height, found):
    lorry = mishaps.lorry(texture(1).clip(0, 255).astype(np.uint8), 20, stands, height=height)
    assert set(ailments(film(pets, 75, random, lorry))) == found


def test_a_camera_that_always_moves_is_not_nagged_when_it_stops(shared, random):
    pram = footage(shared / "data/moving/ETH-Sunnyday")
    images = [pram[0]] * 15 + pram + [pram[-1]] * 40
    frames = (shoot(cv2.resize(image, mishaps.SIZE), time, random) for time, image in enumerate(images))
    assert not any(ailments(frames))


def test_a_camera_that_sags_is_noticed(pets, random):
    found = ailments(film(pets, 150, random, aim=lambda time: np.array([[1, 0, 0], [0, 1, time / 8]])))
    assert not any(found[:40]) and found[-1] == "moved"


@pytest.mark.parametrize(("still", "last"), [(20, "moved"), (0, None)])
def test_a_slow_turn_is_a_move_unless_the_camera_never_stood_still(pets, random, still, last):
    def aim(time):
        return np.array([[1, 0, 3.0 * np.clip(time - still, 0, 50)], [0, 1, 0]])

    assert ailments(film(pets, still + 80, random, aim=aim))[-1] == last


def test_the_days_reference_serves_after_a_restart_at_night(pets, random):
    ailments(film(pets, 10, random), day := PictureHealth())
    for matrix, ailment in (np.eye(2, 3), None), (a_move("shifted", random), "moved"):
        (night := PictureHealth()).restore(day.reference())
        assert (
            ailments(film(pets, 30, random, mishaps.infrared(0), aim=moved_at(0, matrix)), night)[-1]
            == ailment
        )
    (again := PictureHealth()).restore(night.reference())
    assert again.ailment == "moved"
    again.forget()
    assert not any(ailments(film(pets, 30, random, aim=moved_at(0, matrix)), again))


def test_a_reference_has_no_grey_levels(random):
    def layouts(image):
        health = PictureHealth()
        ailments((Frame.from_image(image, time, time) for time in range(6)), health)
        return json.loads(health.reference())["layouts"]

    image = (
        cv2.resize(texture(0), (320, 180)).clip(0, 255).astype(np.uint8)[..., :1].repeat(3, axis=2) // 4 * 4
    )
    assert layouts(image) == layouts(252 - image) != ""


@pytest.mark.parametrize(("mishap", "ailment"), [(mishaps.fog, "hazy"), (mishaps.mist, "blurred")])
def test_blindness_that_comes_slowly_is_noticed_also_after_a_restart(pets, random, mishap, ailment):
    """One second in ten of half an hour."""
    found = ailments(film(pets, 190, random, mishap(10, 180)), health := PictureHealth())
    assert not any(found[:50]) and all(found[170:]) and ailment in found
    (restarted := PictureHealth()).restore(health.reference())
    assert ailments(film(pets, 6, random, mishap(-160, 180)), restarted)[-1] == ailment


@pytest.mark.parametrize("seen_before", [0, 10])
@pytest.mark.parametrize("ailment", ["covered", "blurred"])
def test_one_odd_second_teaches_nothing(pets, random, seen_before, ailment):
    """A fly sits on the cover, or the lens hunts through its focus."""

    def blind(image, time):
        if time < seen_before or (time == 20 and ailment == "blurred"):
            return image
        if ailment == "blurred":
            return cv2.blur(cv2.blur(image, (15, 15)), (15, 15))
        return cv2.circle(np.full_like(image, 90), (300, 180), 40 * (time == 20), (10, 10, 10), -1)

    assert set(ailments(film(pets, 40, random, blind))[16:]) == {ailment}


def test_samples_of_several_files_are_judged_as_one_stream(random):
    """Each file's first picture is rendered a little differently."""
    image, health = cv2.resize(texture(0), mishaps.SIZE).clip(0, 255).astype(np.uint8), PictureHealth()
    for file in range(3):
        sampler = Sampler()
        for time in range(20):
            frame = shoot(image, 0, np.random.default_rng(file * (time == 0)))
            frame.time = time
            health.judge(20 * file + time, sampler.take(frame))
            assert sampler.take(Frame.from_image(image, 1, time + 0.5)) is None
    assert (health.ailment, health.since) == ("frozen", 0)


@pytest.mark.parametrize("size", [(1, 1), (64, 48), (333, 2000), (3840, 2160)])
def test_a_picture_of_any_size_has_a_sample(size):
    assert len(Sampler().take(Frame.from_image(np.zeros((*size[::-1], 3), np.uint8)))) == SAMPLE_BYTES


def test_the_kernels_agree_with_opencv(random):
    image = cv2.resize(texture(0)[..., 0], (320, 180)).clip(0, 255).astype(np.uint8)
    _, change, dark, deviation, (near, far, brightest), cells = measure_thumbnail(image, image ^ 4, 100)
    assert (change, dark, deviation) == pytest.approx((4, (image < 100).mean(), image[28:152].std()))
    smooth = np.floor(cv2.blur(image.astype(float), (2, 2), anchor=(0, 0)) + 0.5)
    for tiles, side, how in (near, 3, cv2.MORPH_GRADIENT), (far, 9, cv2.MORPH_GRADIENT), (brightest, 9, 1):
        whole = cv2.morphologyEx(smooth, how, np.ones((side, side)))[28:152, 7:311]
        assert list(tiles) == whole.reshape(4, 31, 8, 38).max(axis=(1, 3)).ravel().tolist()
    shifted = read_layout(measure_thumbnail(np.roll(image, 10, axis=1), image, 0)[-1])
    assert list(tile_shifts(read_layout(cells), shifted, 4).values()) == pytest.approx(
        [1 / 32] * 28, abs=0.003
    )
