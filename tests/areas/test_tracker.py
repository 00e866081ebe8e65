"""What `AreaTracker` promises its callers."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edge_mot.areas import AreaTracker, reach
from edge_mot.config import CameraConfig
from tests.areas.scenes import Rig, around, film, follow, visitors, wanderers

RIGS, MOVERS = around(3), wanderers(4, 8, seed=1)


@cache
def views():
    return film(RIGS, MOVERS, 8, looks=np.random.default_rng(0).normal(size=(4, 20)))


def new_tracker(**keys):
    return AreaTracker([rig.config() for rig in RIGS], **keys)


def summary(moments):
    return [(m.time, m.ids.tolist(), m.positions.tolist(), m.members, m.ended, m.births) for m in moments]


def test_reading_changes_nothing():
    tracker, moments = new_tracker(), []
    assert len(tracker.now().ids) == 0
    for view in views():
        moments += tracker.add(view)
        assert tracker.now().time == pytest.approx(view.time, abs=0.05)
        tracker.fits()
    assert summary(moments) == summary(follow(RIGS, views())[1])


def test_the_last_cameras_frame_completes_a_moment_with_its_members():
    tracker = new_tracker(first_id=100)
    counts = [len(tracker.add(view)) for view in views()]
    assert counts == [0, 0, 1] * 80
    now = tracker.now()
    assert sorted(now.ids) == [100, 101, 102, 103]
    for view in views()[-3:]:
        assert set(now.members[view.camera]) == set(view.tracks.ids.tolist())
        assert set(now.members[view.camera].values()) <= set(now.ids.tolist())
    for mover in MOVERS:
        assert np.hypot(*(now.positions - mover.at(now.time)).T).min() < 0.3


def test_a_camera_that_is_down_holds_up_no_other():
    tracker, moments = new_tracker(), []
    for view in views():
        if view.camera != "c1" or not 2 < view.time < 6:
            moments += tracker.add(view)
            if view.camera == "c2":
                assert view.time - moments[-1].time < (0.05 if view.time > 3.2 else 0.15)
            if 3.5 < view.time < 6:
                assert moments[-1].members["c1"] == {}
    assert visitors(moments) == 4


@pytest.mark.parametrize(("late", "wait"), [(0.3, 0.3), (2.0, 0.0)])
def test_a_camera_is_waited_for_only_while_it_runs_a_little_late(late, wait):
    rigs = around(3)
    rigs[1].late, rigs[1].keys = late, {"delay": late}
    tracker, moments, errors = AreaTracker([rig.config() for rig in rigs]), [], []
    for view in film(rigs, MOVERS, 8):
        if view.camera == "c1" and view.time > 5:
            continue
        moments += tracker.add(view)
        if view.camera == "c2" and (3 < view.time < 5 or view.time > 7):
            assert view.time - moments[-1].time == pytest.approx(wait * (view.time < 5), abs=0.11)
            now = tracker.now()
            assert now.time == pytest.approx(view.time, abs=0.05)
            errors += [np.hypot(*(now.positions - one.at(view.time)).T).min() for one in MOVERS]
    assert np.mean(errors) < 0.2
    assert visitors(moments) == 4


def test_a_reload_keeps_ids():
    tracker, moments = new_tracker(), []
    changes = {2: RIGS[::-1], 4: RIGS[1:], 6: [replace(RIGS[0], keys={"delay": 0.05}), *RIGS[1:]]}
    rigs = RIGS
    for view in views():
        if view.camera == "c1" and view.time in changes:  # With a frame waiting.
            rigs = changes[view.time]
            tracker.configure([rig.config() for rig in rigs])
        if view.camera in [rig.name for rig in rigs]:
            moments += tracker.add(view)
    assert visitors(moments) == len(moments[-1].ids) == 4


def test_after_a_long_silence_ids_are_new_and_nothing_piles_up():
    tracker, born, ended = new_tracker(), [], []
    for hour in range(40):
        for view in views()[:30]:
            for moment in tracker.add(replace(view, time=1.8e9 + 3600 * hour + view.time)):
                born += moment.births
                ended += moment.ended
    assert born == list(range(1, 161))
    assert sorted(ended) == born[:-4]
    assert tracker._core.count <= 12


def test_unsound_boxes_are_left_out():
    random, tracker = np.random.default_rng(0), new_tracker()
    for view in views():
        rows = random.choice([np.nan, np.inf, -np.inf, 0, 1e300, -5, 0.9, 300, 700], (30, 6))
        for moment in tracker.add(replace(view, rows=np.vstack([view.rows, rows]), looks=())):
            assert np.isfinite(moment.positions).all()
    assert len(tracker.now().ids) == 4


def test_reach_is_the_ground_in_the_crop_short_of_the_horizon():
    steep = Rig("steep", (0, -2, 5), (0, 0), keys={"crop": [0.25, 0, 0.75, 1]}).config()
    outline = steep.ground.ground().to_picture(reach(steep))
    assert [*outline.min(axis=0), *outline.max(axis=0)] == pytest.approx([0.25, 0, 0.75, 1], abs=1e-6)
    far = reach(Rig("level", (0, -12, 3), (0, 0)).config())
    assert 20 < far[:, 1].max() < 60
    assert reach(CameraConfig(name="bare")).shape == (0, 2)
