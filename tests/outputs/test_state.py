import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge_mot import Event
from edge_mot.config import Site
from edge_mot.config.shapes import Shape
from edge_mot.core.errors import EdgeMotError
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.recovery import examine
from edge_mot.outputs.store.state import State
from tests.outputs.clocks import SetClock
from tests.rtsp import wait_for

DOOR, QUEUE = Shape("line", "door", ()), Shape("zone", "queue", ())


def crossing(track_id=1):
    return Event("gate", 0, "line", "door", "in", "person", track_id)


@pytest.fixture
def state(tmp_path):
    with closing(State(tmp_path)) as state:
        yield state


def test_format_1_opens_with_all_that_it_holds(tmp_path):
    """state-1.sql is frozen: every later release must pass this test with it unchanged."""
    with closing(sqlite3.connect(tmp_path / "state.sqlite")) as database:
        database.executescript(Path(__file__).with_name("state-1.sql").read_text())
    with closing(State(tmp_path)) as state:
        assert state.events(0, 1) == [
            {"id": 1, "time": "2027-01-15T08:00:00.000Z", "device": "pole7", "camera": "gate", "kind": "line"}
            | {"name": "door", "direction": "in", "class": "person", "track_id": 1}
        ]
        assert state.totals()["gate"].describe(QUEUE, by_class=True) == (
            "queue: inside 1, entries 2, exits 1, mean dwell 4.5 s"
        )
        assert state.visits() == {"gate": [Event("gate", 0, "zone", "queue", "in", "car", 3)]}
        assert state.retained() == ["edge-mot/pole7/availability"]
        assert (state.next_ids(), state.last_event()) == ({"gate": 1004}, 4)
        assert state.meta("cursors") == {"broker": 2}
        batch = Batch()
        batch.add("pole7", crossing(1004), 1_800_000_020)
        state.write(batch, "next", 200.0, 1_800_000_020)
        assert [event["id"] for event in state.events(3, 10)] == [4, 5]
    config = Site(state_dir=str(tmp_path), timezone="UTC")
    door, _ = read_history(config, "5m", now=1_800_000_300)
    assert (door.came.count, door.tracked) == (2, 0.5)


def test_commits_are_synchronous(state):
    assert state._rows("PRAGMA synchronous") == [(2,)]


def test_a_second_hold_a_newer_format_and_anothers_database_are_refused(state, tmp_path):
    with pytest.raises(EdgeMotError, match="another edge-mot is using"):
        State(tmp_path)
    state._rows("PRAGMA user_version = 4")
    state.close()
    with pytest.raises(EdgeMotError, match="has format 4"):
        State(tmp_path)
    with closing(sqlite3.connect(state.path)) as database:
        database.execute("PRAGMA user_version = 0")
    with pytest.raises(EdgeMotError, match="is not edge-mot's"):
        State(tmp_path)


def test_a_batch_that_is_tried_again_counts_once(state):
    batch = Batch()
    batch.add("pole7", crossing(), 0.0)
    for _ in range(2):
        state.write(batch, "same", 0.0, 0.0)
    assert state.totals()["gate"].figures(DOOR)["in"] == state.last_event() == 1


def test_totals_and_ids_outlive_the_events(state):
    recorder = Recorder(state, retention_days=1e-9)
    for last in (3000, 6000):
        recorder.record("pole7", "gate", [crossing()] * 3000, 1)
        wait_for(lambda last=last: recorder.last_event == last and not state.events(0, 1))
    recorder.close(30)
    assert state.totals()["gate"].figures(DOOR)["in"] == 6000


def test_each_consumer_has_a_cursor_of_its_own(state):
    recorder = Recorder(state, 30)
    recorder.record("pole7", "gate", [crossing()] * 9, 1)
    recorder.mark_sent(7)
    recorder.mark_sent(4, "another")
    recorder.close(30)
    after = Recorder(state, 30)
    after.close(30)
    assert (after.sent, after.unsent, after.events_after(after.cursors["another"])) == (7, 2, 5)


def test_numpys_values_pass_their_checksums(state):
    at, batch = (np.float32(0.25), np.float64(0.5)), Batch()
    batch.add(
        "pole7", Event("gate", 0, "line", "door", "in", np.str_("café"), np.int64(3), at), np.float64(9)
    )
    batch.tracked[0, "gate", "line", "door"] = np.float64(20)
    state.write(batch, "only", 0, 0)
    assert state.events(0, 1)[0]["position"] == [0.25, 0.5] and examine(state.path.parent) is None


def test_a_stored_visit_has_no_age_whatever_the_clock_says(state):
    batch = Batch()
    batch.add("pole7", Event("gate", 0, "zone", "queue", "in", "car", 1), 1000.0)
    state.write(batch, "before", 20.0, 1000.0)
    state.write(Batch(), "after", 50.0, 1.8e9)
    assert state.visits() == {"gate": [Event("gate", 0, "zone", "queue", "in", "car", 1)]}


def test_ids_are_reserved_ahead_of_those_seen(state):
    recorder = Recorder(state, 30)
    assert recorder.first_id("gate") == 1
    recorder.record("pole7", "gate", [], 900)
    assert recorder.first_id("gate") == 901
    recorder.close(30)
    recorder.record("pole7", "gate", [], 1300)  # Seen, and then the power goes.
    after = Recorder(state, 30)
    assert after.first_id("gate") > 1300
    after.close(30)


def test_on_a_full_disk_some_events_wait_and_all_are_counted(state):
    recorder = Recorder(state, 30, most_waiting=500)
    state._rows("PRAGMA max_page_count = 1")
    recorder.record("pole7", "gate", [crossing(n) for n in range(400)], 400)
    wait_for(lambda: recorder.error)
    recorder.record("pole7", "gate", [crossing(n) for n in range(400, 800)], 800)
    assert "full" in recorder.error
    assert (recorder.waiting, recorder.dropped, recorder.last_event, dict(recorder.totals)) == (
        500,
        300,
        0,
        {},
    )
    state._rows("PRAGMA max_page_count = 100000")
    assert recorder.close(30)
    assert [event["track_id"] for event in state.events(0, 1000)] == list(range(500))
    assert recorder.totals["gate"].figures(DOOR)["in"] == 800


def test_sums_that_wait_are_bounded_and_the_totals_stay_whole(state, monkeypatch):
    monkeypatch.setattr("edge_mot.outputs.store.batch.MOST_SUMS", 10)
    recorder = Recorder(state, 30, system=(clock := SetClock(1.8e9 - 1)))
    recorder.close(30)
    for _ in range(100):
        clock.advance(300)
        recorder.record("pole7", "gate", [crossing()], 1)
        recorder.tracked("gate", [DOOR], 150)
    assert len(recorder._pending.sums) + len(recorder._pending.tracked) == 11
    assert recorder.flush() and recorder.totals["gate"].figures(DOOR)["in"] == 100
    rows = read_history(Site(state_dir=str(state.path.parent)), "5m", now=1.8e9 + 30_000)
    assert [(row.came.count, row.tracked) for row in rows] == [(1, 0.5)] * 5 + [(0, 0.0)] * 95
