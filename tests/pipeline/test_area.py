"""Areas and headcounts through `Pipeline`, on the rendered shop."""

from collections import Counter
from datetime import datetime, timezone
from functools import partial

import numpy as np
import pytest

from edge_mot import EdgeMotError, Pipeline
from edge_mot.config import load_site
from edge_mot.core.classes import COCO
from edge_mot.pipeline.coverage import Coverage
from tests import shop


@pytest.fixture
def config(tmp_path):
    def write(tables=None):
        (tmp_path / "site.toml").write_text(f'timezone = "UTC"\n{tables or shop.tables()}')
        return tmp_path / "site.toml"

    return write


def play(pipeline, fps=10, seconds=shop.SECONDS, cameras=shop.CAMERAS, start=0.0, detections=shop.detections):
    """Yields each moment's time, once its frames have been pushed."""
    for time in np.arange(seconds * fps) / fps:
        for camera in cameras:
            pipeline.push(
                camera, detections=detections(camera, time), frame_size=shop.SIZE, time=start + time
            )
        yield time


def tally(events):
    return Counter((event.camera, event.name, event.direction) for event in events)


@pytest.mark.parametrize("fps", [5, 30])
def test_each_shopper_is_one_visitor_and_the_headcount_is_exact(config, fps):
    events = []
    with Pipeline(config(), on_event=events.append) as pipeline:
        for time in play(pipeline, fps):
            recent = {shop.inside(time - ago) for ago in np.arange(-0.2, 2.5, 0.1)}
            assert pipeline.headcount("inside") in recent
        area = pipeline.area("shop")
    truth = [at for shopper in shop.SHOPPERS if (at := shopper.at(time))]
    assert np.allclose(sorted(area.positions.tolist()), sorted(truth), atol=0.25)
    assert sum(area.occupancy["visitors"].values()) == pipeline.headcount("inside") == 3
    assert {*area.members["left"].values(), *area.members["right"].values()} == set(area.ids)
    assert tally(event for event in events if event.camera == "shop") == {
        ("shop", "visitors", "in"): shop.VISITORS,
        ("shop", "visitors", "out"): 3,
        ("shop", "back", "in"): 3,
        ("shop", "back", "out"): 1,
        ("shop", "till", "in"): 2,
        ("shop", "till", "out"): 1,
    }
    leaving = next(event for event in events if (event.name, event.direction) == ("back", "out"))
    assert leaving.position == pytest.approx((10.5, 1.0), abs=0.1)
    assert (leaving.time, leaving.speed_kmh) == pytest.approx((11.07, 5.04), abs=0.25)


def test_in_is_from_right_to_left_on_the_real_floor_whichever_way_its_axes_point(config):
    """With x and y swapped, the axes are a mirror image of the usual ones."""
    tables = shop.tables()
    for points in [line[9:] for line in tables.splitlines() if line.startswith("metres = ")]:
        tables = tables.replace(points, str([[y, x] for x, y in eval(points)]))
    events = []
    with Pipeline(config(tables), on_event=events.append) as pipeline:
        list(play(pipeline, 5))
    assert (tally(events)["shop", "back", "in"], tally(events)["shop", "back", "out"]) == (3, 1)


def test_an_areas_movements_and_alerts_are_a_cameras(config):
    more = (
        '[[area.line]]\nname = "aisle"\nmetres = [[4.5, 0], [4.5, 5]]\n'
        '[[area.alert]]\nname = "waiting"\nzone = "till"\ndwell_above = 5\n[[headcount]]'
    )
    tables = (
        shop.tables()
        .replace("[[headcount]]", more)
        .replace('"right"]\n', '"right"]\narms = ["aisle", "back"]\n')
    )
    events = []
    with Pipeline(config(tables), on_event=events.append) as pipeline:
        list(play(pipeline, 5))
    assert Counter(e.name for e in events if e.kind == "movement") == {"aisle to back": 1, "back to aisle": 2}
    ((shape, figure),) = [(event.shape, event.figure) for event in events if event.kind == "alert"]
    assert (shape, figure) == ("till", pytest.approx(5.1, abs=0.2))


def test_a_mannequin_is_no_visitor_and_one_who_stood_still_is_one_on_walking_off(config):
    """The mannequin is detected by both cameras, for a few seconds at a time."""
    mannequin = [shop.Shopper(0, ((start, 6, 4), (start + 4, 6, 4))) for start in (0, 70, 140)]
    customer = shop.Shopper(1, ((0, 5, 1), (100, 5, 1), (110, -4, 1)))
    events, detections = [], partial(shop.detections, shoppers=[*mannequin, customer])
    with Pipeline(config(), on_event=events.append) as pipeline:
        list(play(pipeline, fps=5, seconds=150, detections=detections))
    entry, exit = (event for event in events if event.name == "visitors")
    assert (entry.direction, exit.direction) == ("in", "out")
    assert 90 <= entry.time <= 102


def test_a_handbag_is_no_visitor_and_a_cyclist_is_one(config):
    def detections(camera, time):
        rows = shop.detections(camera, time)
        tall, bags, bicycles = rows[:, 3] - rows[:, 1], rows.copy(), rows.copy()
        bags[:, 1], bags[:, 3], bags[:, 5] = (
            rows[:, 1] + 0.4 * tall,
            rows[:, 1] + 0.6 * tall,
            COCO.index("handbag"),
        )
        bicycles[:, 1], bicycles[:, 5] = rows[:, 1] + 0.45 * tall, COCO.index("bicycle")
        bicycles[:, [0, 2]] += tall[:, None] * [-0.2, 0.2]
        rows[:, 3] -= 0.12 * tall
        return np.vstack([bags, rows, bicycles])

    events = []
    with Pipeline(config(), class_names=COCO, on_event=events.append) as pipeline:
        list(play(pipeline, seconds=5, detections=detections))
    assert [e.class_name for e in events if (e.name, e.direction) == ("visitors", "in")] == ["bicycle"] * 2


def test_a_silent_camera_holds_up_no_other_and_its_door_makes_the_headcount_unknown(config):
    events = []
    with Pipeline(config(), on_event=events.append) as pipeline:
        list(play(pipeline, 5, seconds=70, cameras=["right"]))
        assert tally(events)["shop", "back", "in"] == 3
        assert pipeline.headcount("inside") is None
        pipeline.correct_headcount("inside", 4)
        assert pipeline.headcount("inside") == 4


@pytest.mark.parametrize(
    ("left_is_down", "right_is_down"),
    [((10, 18), (0, 0)), ((10, 100), (0, 0)), ((10, 100), (10, 25))],
    ids=["briefly", "for long", "both, and one for longer"],
)
def test_one_who_stays_through_a_cameras_outage_is_one_visitor(config, left_is_down, right_is_down):
    """Only the left camera sees the porch. Somebody else comes and goes in the right camera's view."""
    stayer = shop.Shopper(0, ((0, -4, 3), (4, 0.3, 3), (12, 0.3, 3), (14, 0.3, 1.5), (200, 0.3, 1.5)))
    passer = shop.Shopper(1, ((40, 16, 3), (45, 11, 3), (50, 16, 3)))
    porch = (
        '[[area.zone]]\nname = "porch"\nmetres = [[-1, 0.5], [1, 0.5], [1, 4], [-1, 4]]\n'
        '[[area.alert]]\nname = "there"\nzone = "porch"\noccupancy_above = 0\n[[headcount]]'
    )
    events = []
    with Pipeline(config(shop.tables().replace("[[headcount]]", porch)), on_event=events.append) as pipeline:
        for time in np.arange(0, 115, 0.2):
            for camera, (start, end) in zip(shop.CAMERAS, (left_is_down, right_is_down), strict=True):
                if not start <= time < end:
                    rows = shop.detections(camera, time, (stayer, passer))
                    pipeline.push(camera, detections=rows, frame_size=shop.SIZE, time=time)
        assert sum(pipeline.area("shop").occupancy["porch"].values()) == 1
    assert tally(event for event in events if event.camera == "shop") == {
        ("shop", "visitors", "in"): 2,
        ("shop", "visitors", "out"): 1,
        ("shop", "porch", "in"): 1,
        ("shop", "there", "raised"): 1,
    }
    [stay] = (event.dwell for event in events if event.direction == "out" and event.camera == "shop")
    assert 5 < stay < 10


def test_one_who_left_in_a_cameras_outage_has_no_length_of_stay(config):
    leaver, events = shop.Shopper(0, ((0, -4, 3), (4, 0.3, 3), (20, 0.3, 3), (24, -4, 3))), []
    with Pipeline(config(), on_event=events.append) as pipeline:
        for time in np.arange(0, 50, 0.2):
            for camera in ["right"] if 10 <= time < 40 else shop.CAMERAS:
                rows = shop.detections(camera, time, [leaver])
                pipeline.push(camera, detections=rows, frame_size=shop.SIZE, time=time)
    assert [(event.direction, event.dwell) for event in events] == [("in", None), ("out", None)]


@pytest.mark.parametrize("camera", shop.CAMERAS)
def test_a_headcount_allows_for_a_cameras_delay(config, camera):
    tables = shop.tables().replace(f'name = "{camera}"\n', f'name = "{camera}"\ndelay = 90\n')
    with Pipeline(config(tables)) as pipeline:
        for time in np.arange(0, shop.SECONDS, 0.2):
            for name in shop.CAMERAS:
                rows, own_time = shop.detections(name, time), time + 90 * (name == camera)
                pipeline.push(name, detections=rows, frame_size=shop.SIZE, time=own_time)
        assert pipeline.headcount("inside") == 3


@pytest.mark.parametrize(("start", "left"), [("2027-03-01T02:59:51", [3]), ("1970-01-01T02:59:51", [])])
def test_only_unix_time_or_a_live_clock_brings_the_nightly_reset(config, start, left):
    events, start = [], datetime.fromisoformat(start).replace(tzinfo=timezone.utc).timestamp()
    with Pipeline(config(), on_event=events.append) as pipeline:
        list(play(pipeline, 5, seconds=12, start=start - 1.5))
    assert [event.figure for event in events if event.direction == "reset"] == left


def test_a_shape_is_tracked_while_a_trusted_camera_sees_it(config):
    site = load_site(config())
    coverage = Coverage(site, site.area[0])
    assert {("line", "back"), ("zone", "till"), ("zone", "visitors")} == coverage.seen_by(
        frozenset(shop.CAMERAS)
    )
    assert ("line", "back") in coverage.seen_by(frozenset(["right"])) - coverage.seen_by(frozenset(["left"]))
    assert not coverage.seen_by(frozenset())


def test_before_any_frame_the_area_is_empty_and_a_wrong_name_is_told(config):
    with Pipeline(config()) as pipeline:
        assert (pipeline.area("shop").positions.shape, pipeline.headcount("inside")) == ((0, 2), 0)
        with pytest.raises(EdgeMotError, match="no area 'store'; the config has shop"):
            pipeline.area("store")
        with pytest.raises(EdgeMotError, match="whole number"):
            pipeline.correct_headcount("inside", -1)
