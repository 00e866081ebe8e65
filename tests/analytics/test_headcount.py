import json
import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from edge_mot.analytics.headcount import Headcount
from edge_mot.config.site import validated
from edge_mot.core.event import Event

PARIS, HOUR = ZoneInfo("Europe/Paris"), 3600
DOORS = ["front/door", "back/door"]


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=PARIS).timestamp()


class Shop:
    """A headcount whose steady clock starts at 0."""

    def __init__(self, start="2027-03-01T12:00", state=None, **keys):
        line = {"name": "door", "points": [[0.5, 0], [0.5, 1]]}
        cameras = [{"name": name, "line": [line]} for name in ("front", "back")]
        table = {"name": "inside", "doors": DOORS} | keys
        self.site = validated({"timezone": "Europe/Paris", "camera": cameras, "headcount": [table]}, None)
        self.time, self.start, self.events = 0, at(start), []
        self.count = Headcount(self.site, self.site.headcount[0], 0, self.start)
        if state:
            self.count.resume(json.loads(json.dumps(state)))

    def run(self, seconds, tracked=DOORS, dark=(), step=3):
        for _ in range(seconds // step):
            self.time += step
            for door in tracked:
                self.count.note_tracked(door, self.time)
            for door in dark:
                self.count.note_dark(door, self.time)
            self.events += self.count.advance(self.time, self.start + self.time)
        return self.count.value

    def cross(self, direction, number=1, ago=0, camera="front", class_name="person"):
        for _ in range(number):
            self.count.add(Event(camera, self.time - ago, "line", "door", direction, class_name, 1))
        return self.count.value

    def resets(self):
        return [(self.start + e.time, e.figure) for e in self.events if e.direction == "reset"]


def test_it_is_those_who_came_in_less_those_who_left_and_never_below_zero():
    shop = Shop()
    assert shop.cross("out", 2) == 0
    shop.run(3)
    assert shop.cross("in", 5) == 5
    shop.run(300)
    assert shop.cross("out", 2, camera="back") == 3


def test_the_order_in_which_crossings_are_reported_does_not_matter():
    for seed in range(20):
        shop, chance = Shop(), random.Random(seed)
        shop.run(60)
        crossings, truth = [(chance.choice(["in", "out"]), ago) for ago in range(50, 0, -1)], 0
        for direction, _ in crossings:
            truth = max(truth + (1 if direction == "in" else -1), 0)
        for direction, ago in chance.sample(crossings, len(crossings)):
            shop.cross(direction, ago=ago)
        assert shop.run(300) == truth


def test_only_its_own_lines_and_classes_count():
    shop = Shop(doors=["front/door"], classes="Person")
    shop.cross("in", camera="back"), shop.cross("in", class_name="car")
    shop.count.add(Event("front", 0, "zone", "door", "in", "person", 1))
    assert shop.cross("in") == 1


@pytest.mark.parametrize(
    ("start", "reset", "due"),
    [
        ("2027-03-01T02:00", "03:00", "2027-03-01T03:00"),
        ("2027-03-28T01:00", "02:30", "2027-03-28T03:30"),  # Summer time skips 02:30.
        ("2027-10-31T01:30", "02:30", "2027-10-31T02:30"),  # And here it comes twice.
    ],
)
def test_it_is_reset_once_a_night_and_says_what_was_left(start, reset, due):
    shop = Shop(start, reset=reset)
    shop.cross("in", 2)
    assert shop.run(3 * HOUR) == 0
    assert shop.resets() == [(at(due), 2)]


def test_a_correction_counts_those_whose_crossings_are_still_on_their_way():
    shop = Shop()
    shop.run(30)
    assert [event.figure for event in shop.count.correct(7, shop.time)] == [7]
    shop.run(3)
    assert (shop.cross("in", ago=5), shop.cross("in", ago=1)) == (7, 8)


def test_a_long_outage_of_one_door_makes_it_unknown_until_a_correction():
    shop = Shop()
    shop.cross("in", 3)
    assert shop.run(30, ["front/door"]) == shop.run(30) == 3
    assert shop.run(90, ["front/door"]) is shop.run(600) is None
    assert "back/door" in shop.count.problem
    shop.count.correct(4, shop.time)
    assert shop.run(600) == 4


@pytest.mark.parametrize(("crossings", "is_known"), [(1, True), (100, False)])
def test_short_outages_matter_at_a_busy_door_alone(crossings, is_known):
    shop = Shop()
    for _ in range(4):
        shop.cross("in", crossings)
        shop.run(30), shop.run(30, ["back/door"])
    assert (shop.run(3) is not None) == is_known


@pytest.mark.parametrize(("outage", "value"), [(HOUR // 2, 0), (2 * HOUR, None)])
def test_the_reset_mends_an_outage_that_ended_before_it(outage, value):
    shop = Shop("2027-03-01T02:00")
    shop.run(outage, ["back/door"])
    assert shop.run(HOUR) == value
    assert [left for _, left in shop.resets()] == [None]


def test_a_shop_that_is_dark_all_night_opens_empty_and_knows_what_was_left():
    shop = Shop("2027-03-01T21:00")
    shop.cross("in", 2)
    shop.run(30)
    assert shop.run(10 * HOUR, [], DOORS, step=30) is None
    assert shop.run(6, ["front/door"], ["back/door"]) == shop.run(600) == 0
    assert shop.resets() == [(at("2027-03-02T03:00"), 2)]


@pytest.mark.parametrize(
    ("start", "outage", "dark_hours", "value"),
    [("21:00", 1200, 5, 0), ("23:00", 120, 5, 0), ("23:00", 1200, 5, None), ("23:00", 120, 0, None)],
    ids=["before the reset", "short", "long", "the lights come on in it"],
)
def test_an_outage_in_the_dark_matters_only_if_somebody_may_have_come(start, outage, dark_hours, value):
    """Many cameras restart themselves each night."""
    shop = Shop(f"2027-03-01T{start}")
    shop.run(5 * HOUR, [], DOORS, step=30)
    shop.run(outage, [], ["back/door"])
    shop.run(dark_hours * HOUR, [], DOORS, step=30)
    assert shop.run(30) == value


def test_a_reboot_in_the_night_loses_nothing_though_black_is_first_trusted():
    shop = Shop("2027-03-01T21:00")
    shop.run(7 * HOUR, [], DOORS, step=30)
    shop = Shop("2027-03-02T04:03", shop.count.state())
    shop.run(6)
    shop.run(3 * HOUR, [], DOORS, step=30)
    assert shop.run(30) == 0


@pytest.mark.parametrize(("crossings", "hours", "value"), [(0, 3, 0), (1, 3, None), (0, 12, None)])
def test_a_light_after_the_reset_ends_the_night_only_if_somebody_comes(crossings, hours, value):
    """So does a restart, after which a black picture is trusted for a few seconds."""
    shop = Shop("2027-03-01T21:00")
    shop.run(7 * HOUR, [], DOORS, step=30)
    shop.run(6), shop.cross("in", crossings)
    shop = Shop("2027-03-02T04:00:20", shop.count.state())
    shop.run(hours * HOUR, [], DOORS, step=30)
    assert shop.run(30) == value


@pytest.mark.parametrize(("start", "hours"), [("2027-03-01T12:00", 1), ("2027-03-01T21:00", 20)])
def test_darkness_that_is_no_night_is_an_outage(start, hours):
    shop = Shop(start)
    shop.run(hours * HOUR, [], DOORS, step=30)
    assert shop.run(30) is None


@pytest.mark.parametrize(
    ("restart", "value", "left"),
    [
        ("2027-03-01T02:50:50", 3, []),
        ("2027-03-01T02:55", None, []),
        ("2027-03-01T03:00:20", 0, [None]),
        ("2027-03-01T12:00", None, [None]),
        ("1970-01-02T00:00", None, []),
    ],
)
def test_the_time_between_two_runs_is_an_outage(restart, value, left):
    shop = Shop("2027-03-01T02:50")
    shop.cross("in", 3)
    shop.run(30)
    again = Shop(restart, shop.count.state())
    assert again.run(9) == value
    assert [figure for _, figure in again.resets()] == left


def test_a_clock_that_is_put_right_resets_nothing():
    shop = Shop()
    shop.cross("in", 3)
    shop.start += 72 * HOUR
    assert (shop.run(30), shop.resets()) == (3, [])


def test_an_alert_waits_says_its_figure_and_lasts_through_a_restart():
    alert = [{"name": "full", "occupancy_above": 2, "for_seconds": 10}]
    shop = Shop(alert=alert)
    shop.cross("in", 3)
    shop.run(9)
    assert not shop.events
    shop.run(9)
    assert [(e.camera, e.kind, e.name, e.direction, e.figure) for e in shop.events] == [
        ("inside", "alert", "full", "raised", 3)
    ]
    again = Shop("2027-03-01T12:00:30", shop.count.state(), alert=alert)
    again.run(30), again.cross("out"), again.run(30)
    assert [(event.name, event.direction) for event in again.events] == [("full", "cleared")]
