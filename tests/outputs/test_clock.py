"""Counts and retention under clocks that are wrong, and are put right."""

import ctypes
import time
from contextlib import closing, contextmanager
from datetime import datetime
from types import SimpleNamespace

import pytest

from edge_mot.config import Site
from edge_mot.outputs.store.backup import back_up, restore
from edge_mot.outputs.store.clock import SiteClock, SystemClock
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.recovery import examine
from edge_mot.outputs.store.state import State
from tests.outputs.clocks import SetClock
from tests.outputs.test_damage import zero
from tests.outputs.test_state import DOOR, crossing

START, HOUR, DAY, YEAR = 1_800_057_600, 3600, 86_400, 365 * 86_400  # It starts at midnight in UTC.


@contextmanager
def running(folder, clock, retention_days=30):
    """Yields a function that runs the daemon for some steps, with a crossing in the middle of each."""

    def run(steps, seconds=100):
        for _ in range(steps):
            clock.advance(seconds)
            recorder.record("pole7", "gate", [crossing()], 1, frame_time=seconds / 2)
            recorder.tracked("gate", [DOOR], min(seconds, 600))
            assert recorder.flush()
            recorder.prune()
        return recorder

    with closing(State(folder)) as state:
        recorder = Recorder(state, retention_days, system=clock)
        recorder.close(30)  # Its thread would keep real time.
        yield run


def counted(folder, since="2027-01-01", every="5m", now=START + 5 * DAY):
    rows = read_history(Site(state_dir=str(folder), timezone="UTC"), every, since, now=now)
    return {
        row.start.timestamp() - START: (row.came.count, round(row.tracked, 6))
        for row in rows
        if row.tracked or row.came.count
    }


def times(recorder):
    return [
        datetime.fromisoformat(e["time"][:-1] + "+00:00").timestamp() - START for e in recorder.events(0, 999)
    ]


@pytest.mark.parametrize("has_server", [True, False])
@pytest.mark.parametrize("error", [-3 * DAY, -3 * DAY + 137.5, 7 * HOUR + 11, 40 - START, -20])
def test_a_runs_counts_move_to_their_true_time_and_an_earlier_runs_stay(tmp_path, error, has_server):
    clock = SetClock(START, has_server=has_server)
    with running(tmp_path, clock) as run:
        run(9)
    clock.true, clock.error = START + 3 * DAY, error
    with running(tmp_path, clock) as run:
        run(8)
        clock.error = 0
        recorder = run(4)
        assert times(recorder) == [
            day + 50 + 100 * n for day, steps in ((0, 9), (3 * DAY, 12)) for n in range(steps)
        ]
        assert recorder.totals["gate"].figures(DOOR)["in"] == 21 and "jumped" in recorder.clock.problem
        assert recorder.state._rows("SELECT min(start) FROM intervals") == [(START,)]
    starts = [0, 300, 600, *range(3 * DAY, 3 * DAY + 1200, 300)]
    assert counted(tmp_path, "2027-01-15") == dict.fromkeys(starts, (3, 1.0)) and examine(tmp_path) is None


def test_minutes_that_a_wrong_clock_showed_twice_are_untracked(tmp_path):
    for true, error in ((START, 0), (START + DAY, 300 - DAY)):
        with running(tmp_path, SetClock(true, error)) as run:
            run(6)
    assert counted(tmp_path, "2027-01-15") == {0: (3, 1.0), 300: (6, 0.0), 600: (3, 1.0)}


def test_counts_whose_events_have_gone_move_too_and_so_do_their_days(tmp_path):
    clock = SetClock(START + 3 * DAY, -3 * DAY + 20)
    with running(tmp_path, clock, retention_days=1e-9) as run:
        assert run(6).state.sum_a_day(None, 0, START + 2 * DAY)
        clock.error = 0
        run(3)
    assert {day: count for day, (count, _) in counted(tmp_path, every="day").items()} == {3 * DAY: 9}


@pytest.mark.parametrize(("has_server", "error"), [(True, 2 * DAY), (False, 9 - START), (True, 20 * YEAR)])
def test_a_clock_that_was_right_and_goes_wrong_for_a_while_moves_nothing_in_the_end(
    tmp_path, has_server, error
):
    with running(tmp_path, clock := SetClock(START, has_server=has_server)) as run:
        run(4)
        clock.error = error
        assert times(run(4))[:4] == [50, 150, 250, 350]
        clock.error = 0
        assert times(run(4)) == list(range(50, 1200, 100))
    assert counted(tmp_path, "2027-01-15") == dict.fromkeys(range(0, 1200, 300), (3, 1.0))


def test_a_drift_that_is_put_right_leaves_the_counts_from_before_it(tmp_path):
    with running(tmp_path, clock := SetClock(START)) as run:
        before = times(run(20, DAY))
        clock.error = 40
        assert times(run(1))[:20] == before


@pytest.mark.parametrize("has_server", [True, False])
def test_the_time_for_which_the_box_was_off_counts_once_the_clock_is_trusted(tmp_path, has_server):
    with running(tmp_path, clock := SetClock(START, has_server=has_server)) as run:
        run(5)
    clock.advance(90 * DAY)
    with running(tmp_path, clock) as run:
        assert len(times(run(1))) == (1 if has_server else 6)
        assert min(times(run(2, DAY / 2))) > 90 * DAY


@pytest.mark.parametrize(("has_server", "most_days"), [(True, 30), (False, 32)])
def test_a_box_that_is_on_for_ten_hours_a_day_keeps_real_days(tmp_path, has_server, most_days):
    clock = SetClock(START, has_server=has_server)
    for day in range(40):
        clock.true = START + day * DAY
        with running(tmp_path, clock) as run:
            ages = [(clock.true - START - at) / DAY for at in times(run(2, 5 * HOUR))]
    assert 29 < max(ages) < most_days + 0.2 and len(ages) >= 60


@pytest.mark.parametrize(
    ("has_server", "errors"),
    [
        (True, [0, 90 * DAY, 0]),
        (True, [-90 * DAY, 0]),
        (True, [9 - START, 0]),
        (False, [0, 12 * YEAR, 0]),
        (False, [0, 2 * YEAR]),
        (False, [0, -90 * DAY, 0]),
        (False, [9 - START, 0]),
    ],
)
@pytest.mark.parametrize("restarts", [True, False])
def test_a_wrong_clock_deletes_nothing(tmp_path, has_server, errors, restarts):
    clock = SetClock(START, has_server=has_server)
    for own in [[error] for error in errors] if restarts else [errors]:
        clock.error = own[0]
        with running(tmp_path, clock) as run:
            for clock.error in own:
                kept = times(run(3, DAY))
    assert len(kept) == 3 * len(errors)


def test_a_clock_that_is_behind_or_jumps_is_noticed():
    clock = SiteClock(5.0, START, [], system := SetClock(START, -1e6))
    assert "earlier than the last time stored" in clock.problem
    system.error = 0
    clock.look()
    assert "jumped by +1000000 s" in clock.problem
    system.advance(3601)
    clock.look()
    assert (clock.problem, clock.last_jump) == (None, 1e6)
    system.error = -START
    clock.look()
    assert "is ignored" in clock.problem and clock.now() == system.true


@pytest.mark.parametrize(
    ("microseconds", "error", "is_confirmed"), [(900, 0, True), (16_000_000, 0, False), (900, DAY, False)]
)
def test_the_kernel_confirms_its_own_time_while_its_error_is_known(
    monkeypatch, microseconds, error, is_confirmed
):
    ask, wall = ctypes.CDLL(None).ntp_gettime, time.time

    def answer(figures):
        status, figures[2] = ask(figures), microseconds
        return status

    monkeypatch.setattr("ctypes.CDLL", lambda _: SimpleNamespace(ntp_gettime=answer))
    monkeypatch.setattr("time.time", lambda: wall() + error)
    assert SystemClock().is_synchronised() == is_confirmed


@pytest.mark.parametrize("harm", ["restored", "repaired"])
def test_the_event_that_tells_of_a_break_is_as_old_as_the_break(tmp_path, harm):
    folder, clock = tmp_path / "state", SetClock(START, has_server=True)
    with running(folder, clock) as run:
        run(5)
    back_up(folder, tmp_path / "copy")
    clock.advance(90 * DAY)
    if harm == "restored":
        restore(folder, tmp_path / "copy", "pole7")
    else:
        zero(folder / "state.sqlite", 0)
    with running(folder, clock) as run:
        assert [event["name"] for event in run(1).events(0, 9)] == [harm, "door"]


@pytest.mark.parametrize("harm", ["emptied", "restored"])
def test_a_break_in_a_long_run_is_news_and_its_event_stays(tmp_path, harm):
    folder, clock = tmp_path / "state", SetClock(START)
    with running(folder, clock) as run:
        run(1)
        back_up(folder, tmp_path / "copy")
        run(0).mark_retained(["counts"])
        recorder = run(2, 20 * DAY)
        (folder / "state.sqlite").unlink()
        if harm == "restored":
            (tmp_path / "copy").rename(folder / "state.sqlite")
        assert not recorder.flush()
        assert harm in [event["name"] for event in run(1).events(0, 9)] and recorder.news
        assert recorder.state.retained() == ["counts"]
