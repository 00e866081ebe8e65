import pytest

from edge_mot import EdgeMotError
from edge_mot.config import load_site
from tests.analytics.test_movements import analysis_of
from tests.analytics.test_speeds import DOOR, FLAT, line
from tests.analytics.truth import observed

QUEUE = '[[camera.zone]]\nname = "queue"\npoints = [[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]]\n'


def alert(*keys):
    return '[[camera.alert]]\nname = "look"\n' + "\n".join(keys) + "\n"


class Shop:
    """Ten frames a second."""

    def __init__(self, tmp_path, tables):
        self.analysis, self.frames, self.events = analysis_of(tmp_path, tables), 0, []

    def show(self, places, seconds=0.1):
        """`places` gives each ID's x."""
        for _ in range(round(10 * seconds)):
            boxes = [[x - 20, 300, x + 20, 400] for x in places.values()]
            self.events += self.analysis.analyse(
                observed(self.frames / 10, (1280, 720), list(places), boxes)
            ).events
            self.frames += 1
        return self

    def queue(self, people, seconds):
        """Those who go walk out."""
        before, self.people = getattr(self, "people", 0), people
        staying = {n + 1: 200 + 100 * n for n in range(people)}
        return self.show(staying | dict.fromkeys(range(people + 1, before + 1), 1230), seconds)

    @property
    def alerts(self):
        return [(e.direction, pytest.approx(e.time, abs=0.35)) for e in self.events if e.kind == "alert"]


def test_a_long_queue_is_raised_once_and_cleared_once(tmp_path):
    shop = Shop(tmp_path, QUEUE + alert('zone = "queue"', "occupancy_above = 4", "for_seconds = 30"))
    assert shop.queue(4, 60).queue(5, 20).queue(4, 20).alerts == []
    for _ in range(10):  # The detector misses one now and then.
        shop.queue(5, 5.5).queue(4, 0.5)
    assert shop.queue(4, 30).alerts == [("raised", 130), ("cleared", 164.5)]


def test_one_who_stays_too_long_is_told_of_while_there_and_through_a_restart(tmp_path):
    tables = QUEUE + alert('zone = "queue"', "dwell_above = 60")
    shop = Shop(tmp_path, tables).queue(1, 70)
    assert shop.alerts == [("raised", 60)] and shop.events[-1].track_id == 1
    after = Shop(tmp_path, tables)
    after.analysis.restart(shop.events)
    assert after.queue(1, 20).alerts == []
    assert after.queue(0, 20).alerts == [("cleared", 25)]


@pytest.mark.parametrize(
    ("keys", "offenders"),
    [
        (["speed_above = 50"], [2, 3, 4]),
        (['direction = "out"'], [4]),
        (["speed_above = 50", 'direction = "in"'], [2, 3]),
    ],
)
def test_each_offender_at_a_line_raises_and_clears(tmp_path, keys, offenders):
    shop = Shop(tmp_path, FLAT + DOOR + alert('line = "door"', *keys))
    for track_id, xs in enumerate(
        [range(100, 1200, 20), *[range(100, 1200, 40)] * 2, range(1200, 100, -40)], 1
    ):
        for x in xs:
            shop.show({track_id: x})
    alerts = [event for event in shop.show({}, 10).events if event.kind == "alert"]
    assert [(e.direction, e.track_id) for e in alerts] == [
        (way, n) for n in offenders for way in ("raised", "cleared")
    ]
    assert {event.speed_kmh for event in alerts[::2]} == {72.0}


def test_an_outage_neither_raises_nor_clears(tmp_path):
    shop = Shop(tmp_path, QUEUE + alert('zone = "queue"', "occupancy_above = 4", "for_seconds = 30")).queue(
        5, 2
    )
    shop.frames += 6000
    shop.queue(5, 40).queue(4, 0.5).frames += 200
    assert shop.show({}).queue(5, 40).alerts == [("raised", 632)]


def test_a_lines_events_are_in_turns_by_their_times_too(tmp_path):
    shop = Shop(tmp_path, FLAT + DOOR + alert('line = "door"', 'direction = "in"'))
    for track_id in (1, 2):
        for x in range(100, 1040, 20):
            shop.show({track_id: x})
    alerts = sorted((e for e in shop.show({}, 10).events if e.kind == "alert"), key=lambda event: event.time)
    assert [event.direction for event in alerts] == ["raised", "cleared"] * 2


def test_a_reload_keeps_an_alert_and_removing_it_clears_it(tmp_path):
    tables = QUEUE + alert('zone = "queue"', "occupancy_above = 0")
    shop = Shop(tmp_path, tables).queue(1, 10)
    for rest in (tables + DOOR, QUEUE):
        analysis_of(tmp_path, rest)
        site = load_site(tmp_path / "site.toml")
        shop.analysis.configure(site, site.camera[0])
        shop.queue(1, 10)
    assert shop.alerts == [("raised", 0), ("cleared", 20)]


def test_a_crossing_that_waits_for_its_speed_raises_no_alert_that_is_turned_round_meanwhile(tmp_path):
    shop = Shop(tmp_path, DOOR + alert('line = "door"', 'direction = "out"') + FLAT)
    for x in range(560, 690, 10):
        shop.show({1: x})
    assert shop.events == []
    flipped = line("door", [[0.5, 1], [0.5, 0]])
    analysis_of(tmp_path, flipped + alert('line = "door"', 'direction = "in"') + FLAT)
    site = load_site(tmp_path / "site.toml")
    shop.analysis.configure(site, site.camera[0])
    for x in range(690, 1000, 10):
        shop.show({1: x})
    assert [(event.kind, event.direction) for event in shop.events] == [("line", "in")]
    for x in range(1000, 300, -10):
        shop.show({1: x})
    assert [direction for direction, _ in shop.alerts] == ["raised"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (['zone = "queue"'], "give a zone with occupancy_above or dwell_above"),
        (['zone = "queue"', "speed_above = 3"], "give a zone with"),
        (['zone = "door"', "dwell_above = 3"], "there is no zone 'door'; it has queue"),
        (['line = "door"', "speed_above = 3"], r"speeds need a \[camera.ground\]"),
        (['line = "door"', 'direction = "up"'], "'in' or 'out'"),
    ],
)
def test_mistakes(tmp_path, keys, words):
    with pytest.raises(EdgeMotError, match=words):
        analysis_of(tmp_path, QUEUE + DOOR + alert(*keys))
