import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mot import Pipeline
from edge_mot._analytics import to_ground, to_picture
from edge_mot.config import load_site
from edge_mot.config.ground import Ground, GroundConfig
from edge_mot.config.lens import BULGES, lens_of, projection_of
from tests.offline.walkers import SIZE, Pole

WIDE = Pole((0, -4, 4), (0, 3), focal=700, bulge=0.4)
MARKS = np.array([(-4, 0), (0, -0.5), (4, 0), (-7, 4), (7, 4), (-9, 10), (0, 10), (9, 10), (1, 3)])


def marked(pole, metres=MARKS, pixels=1.0, seed=0):
    return (pole.pixels(metres)[0] + np.random.default_rng(seed).normal(0, pixels, metres.shape)) / SIZE


def test_a_wide_lens_is_found_and_holds_between_and_beyond_the_points():
    places = np.random.default_rng(0).uniform((-5, 0), (5, 12), (100, 2))
    points = marked(WIDE, places, 0)
    with_lens, without = (
        GroundConfig(points=marked(WIDE).tolist(), metres=MARKS.tolist(), lens=lens).ground()
        for lens in (True, False)
    )
    assert (
        abs(with_lens.to_metres(points) - places).max() < 0.1 < abs(without.to_metres(points) - places).mean()
    )
    assert "with a lens term" in with_lens.describe_fit() and "lens" not in without.describe_fit()


@pytest.mark.parametrize("count", [4, 5])
def test_a_few_points_give_a_plain_homography(count):
    metres = MARKS[[0, 2, 5, 7, 8][:count]]
    assert Ground(marked(WIDE, metres), metres).lens == (0, 0)


@pytest.mark.parametrize("seed", range(10))
def test_noise_a_wrong_point_or_points_that_huddle_make_no_lens(seed):
    plain = Pole(WIDE.eye, WIDE.spot, focal=500)
    wrong = MARKS + (np.arange(9) == seed)[:, None] * 0.7
    assert Ground(marked(plain, MARKS, 3, seed), wrong).lens == (0, 0)
    assert Ground(marked(WIDE, MARKS / 5 + (0, 2), 2, seed), MARKS / 5 + (0, 2)).lens == (0, 0)


@given(st.floats(*BULGES), st.sampled_from([16 / 9, 1, 9 / 16]))
def test_the_map_never_folds_back(bulge, aspect):
    projection = projection_of(np.eye(3), lens_of(bulge, aspect))
    points = 0.5 + np.linspace(0, 3, 300)[:, None] * (0.8, 0.6)
    places = to_ground(projection, points)
    known = np.isfinite(places[:, 0])
    assert known[:30].all() and (np.diff(places[known, 0]) > 0).all()
    np.testing.assert_allclose(to_picture(projection, places[known]), points[known], atol=1e-6)


def test_what_is_behind_the_camera_is_not_in_the_picture():
    assert np.isnan(Ground(marked(WIDE), MARKS).to_picture([(0, -30)])).all()


def test_the_grid_bends_with_the_lens():
    ground = Ground(marked(WIDE), MARKS)
    line = ground.grid()[1][-1]
    np.testing.assert_allclose(ground.to_metres(line), np.linspace((-9, 10), (9, 10), 33), atol=1e-6)
    assert line[16, 1] < line[0, 1] - 0.01


def test_a_speed_is_the_same_at_a_wide_lenss_edge_and_middle(tmp_path):
    (tmp_path / "site.toml").write_text(
        '[[camera]]\nname = "a"\n[camera.ground]\n'
        f"points = {marked(WIDE).tolist()}\nmetres = {MARKS.tolist()}\n"
    )
    feet, speeds = WIDE.pixels(np.linspace((-6, 3), (6, 3), 61))[0], []
    with Pipeline(tmp_path / "site.toml") as pipeline:
        for index, (x, y) in enumerate(feet):
            result = pipeline.push(
                "a", detections=[[x - 40, y - 120, x + 40, y, 0.9]], frame_size=SIZE, time=index / 10
            )
            speeds += result.speeds_kmh.tolist()
    assert speeds[15:] == pytest.approx([7.2] * len(speeds[15:]), rel=0.03) and len(speeds) > 55


def test_real_lenses_predict_left_out_points(shared):
    misses = {}
    for scene in "cmc1", "junction", "pets09", "wildtrack-simulated":
        for camera in load_site(shared / "data/areas" / scene / "site.toml").camera:
            points, metres = np.array(camera.ground.points), np.array(camera.ground.metres)
            if any(camera.ground.ground().lens):
                misses[scene, camera.name] = [
                    [
                        np.hypot(
                            *(
                                Ground(np.delete(points, n, 0), np.delete(metres, n, 0), lens).to_metres(
                                    points
                                )
                                - metres
                            )[n]
                        )
                        for n in range(len(points))
                    ]
                    for lens in (False, True)
                ]
    means = np.mean(list(misses.values()), axis=2)
    print(f"{list(misses)}: without a lens and with it, {means.mean(axis=0).round(2)} m")
    assert {scene for scene, _ in misses} == {"pets09"} and (means[:, 1] < 0.7 * means[:, 0]).all()
