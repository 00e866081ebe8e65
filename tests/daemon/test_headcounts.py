"""Headcounts with the store: through restarts, kills, resets and damage."""

import random
import shutil
import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from edge_mot import Event
from edge_mot.config import Site
from edge_mot.daemon.headcounts import Headcounts
from edge_mot.outputs.store.backup import back_up, restore
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.state import State
from edge_mot.outputs.tables import count_values
from tests.daemon.bare_site import bare_site
from tests.daemon.test_areas import TABLES
from tests.outputs.clocks import SetClock
from tests.outputs.test_clock import HOUR, START


def site_in(folder):
    alert = {"name": "full", "occupancy_above": 2}
    return Site(
        state_dir=str(folder),
        timezone="UTC",
        camera=[{"name": "gate", "line": [{"name": "door", "points": [[0.5, 0], [0.5, 1]]}]}],
        headcount=[{"name": "inside", "doors": ["gate/door"], "alert": [alert]}],
    )


@contextmanager
def counting(folder, clock):
    def cross(*directions):
        for way in directions:
            clock.advance(0.01)
            recorder.record("pole7", "gate", [Event("gate", 0, "line", "door", way, "person", 1)], 1)

    def wait(seconds):
        for _ in range(seconds // 30):
            clock.advance(30)
            headcounts.advance(lambda *_: True, lambda *_: False)

    def events(kind):
        return [event for event in recorder.events(0, 99) if event["kind"] == kind]

    def figures():
        return headcounts.status("inside").headcount

    with closing(State(folder)) as state:
        recorder = Recorder(state, 30, system=clock)
        recorder.close(30)  # Its thread would keep real time.
        (headcounts := Headcounts(recorder)).configure(SimpleNamespace(site=site_in(folder), device="pole7"))
        yield SimpleNamespace(
            cross=cross, wait=wait, figures=figures, events=events, recorder=recorder, counts=headcounts
        )
        assert recorder.flush()


def test_what_was_left_at_a_reset_is_stored_and_in_the_history(tmp_path):
    clock = SetClock(START + 3 * HOUR - 600)
    with counting(tmp_path, clock) as own:
        own.cross("in", "in", "in", "out")
        own.wait(900)
        assert own.figures() == (0, START + 27 * HOUR, ((START + 3 * HOUR, 2),))
        own.cross("in")
    with counting(tmp_path, clock) as own:
        assert own.figures() == (1, START + 27 * HOUR, ((START + 3 * HOUR, 2),))
        [reset] = own.events("headcount")
        assert (reset["direction"], reset["figure"], reset["time"][11:19]) == ("reset", 2, "03:00:00")
    rows = (count_values(row, "") for row in read_history(site_in(tmp_path), now=clock.true))
    found = [(row["in"], row["out"], row["left"]) for row in rows if row["kind"] == "headcount"]
    assert found == [(3, 1, None), (1, None, 2)]


@pytest.mark.parametrize(("downtime", "value"), [(20, 3), (90, None)])
def test_a_long_downtime_makes_it_unknown_until_it_is_corrected(tmp_path, downtime, value):
    with counting(tmp_path, clock := SetClock(START + 12 * HOUR)) as own:
        own.wait(120)
        own.cross("in", "in", "in")
        own.wait(30)
    clock.advance(downtime)
    with counting(tmp_path, clock) as own:
        assert own.figures().value == value
        assert own.counts.correct("inside", 1) and not own.counts.correct("outside", 1)
        own.wait(60)
        assert own.figures().value == 1 and own.recorder.flush()
        assert [event["direction"] for event in own.events("alert")] == ["raised", "cleared"]


def test_every_commit_has_the_value_that_its_crossings_give(tmp_path):
    chance, stop = random.Random(0), threading.Event()
    with counting(tmp_path, SetClock(START + 12 * HOUR)) as own:
        own.cross(*["in"] * 200)

        def cross():
            while not stop.wait(0.001):
                own.cross(chance.choice(["in", "in", "out"]))

        (thread := threading.Thread(target=cross)).start()
        try:
            for _ in range(40):
                assert own.recorder.flush()
                came, went = (
                    getattr(own.recorder.totals["gate"].sums.get(("line", "door", way, "person")), "count", 0)
                    for way in ("in", "out")
                )
                assert own.recorder.state.meta("headcounts")["inside"]["state"]["count"] == came - went
        finally:
            stop.set()
            thread.join()


@pytest.mark.parametrize("mishap", ["emptied", "restored"])
def test_a_state_that_has_gone_back_gives_no_value(tmp_path, mishap):
    folder, clock = tmp_path / "state", SetClock(START + 12 * HOUR)
    with counting(folder, clock) as own:
        own.cross("in")
        own.recorder.flush()
        back_up(folder, tmp_path / "copy.sqlite")
        own.cross("in")
    if mishap == "restored":
        restore(folder, tmp_path / "copy.sqlite", "pole7")
    else:
        shutil.move(folder / "state.sqlite", tmp_path)
    with counting(folder, clock) as own:
        assert own.figures().value is None
        own.counts.correct("inside", 2)
    with counting(folder, clock) as own:
        assert own.figures().value == 2


def test_a_correction_must_be_a_whole_number_and_a_renamed_door_keeps_the_value(tmp_path):
    with bare_site(tmp_path, TABLES) as site:
        for value in -1, 1.5, True, "3", None, 10**30:
            assert site.ask("/api/headcount", {"headcount": "inside", "value": value}).status_code == 400
        assert site.ask("/api/headcount", {"headcount": "shop", "value": 1}).status_code == 404
        assert site.ask("/api/headcount", {"headcount": "inside", "value": 4}).status_code == 200
        site.reload(TABLES.replace("front", "street"))
        site.settle()
        assert site.get("/api/counts")["inside"]["headcount"]["value"] == 4
