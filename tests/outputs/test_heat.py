"""Heat maps in the state: their sums and their size, and what backup, repair and the clock do to them."""

from contextlib import closing
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edge_mot.outputs.store import heat
from edge_mot.outputs.store.backup import back_up, restore
from edge_mot.outputs.store.heat import HeatMap, hour_of, read_heat, summed
from edge_mot.outputs.store.recovery import examine
from edge_mot.outputs.store.state import State, open_existing
from tests.outputs.clocks import SetClock
from tests.outputs.test_clock import DAY, HOUR, START, running


def crowd(metres, middle=(0, 0), count=20_000, seed=0):
    places = np.random.default_rng(seed).uniform(-metres / 2, metres / 2, (count, 2)) + middle
    return HeatMap.of(places, np.full(count, 0.2))


def stand(run, hours, own=None):
    """By default, 100 s in each hour."""
    for _ in range(hours):
        run(1, HOUR / 2).add_heat("shop", own or HeatMap.of(np.array([[1.1, -2.1]]), np.array([100.0])))
        run(1, HOUR / 2)


def seconds(folder, start=0, end=2 * START):
    with open_existing(folder) as database:
        return read_heat(database, "shop", start, end).seconds.sum()


@pytest.mark.parametrize(("metres", "middle", "cell"), [(12, (0, 0), 0.25), (200, (-5e5, 5.4e6), 4)])
def test_a_map_keeps_every_second_in_a_few_kilobytes(metres, middle, cell):
    own = crowd(metres, middle)
    again = HeatMap.decode(own.cell, text := own.encode())
    assert again.cells() == own.cells() and own.cell == cell and len(text) < 8000
    assert own.seconds.sum() == pytest.approx(4000)
    assert np.average(np.array(own.cells())[:, :2], 0, own.seconds) + cell / 2 == pytest.approx(middle, abs=1)


def test_a_fine_map_is_added_to_a_coarse_one_in_the_right_square():
    fine = HeatMap.of(np.array([[-0.1, 1.9]]), np.array([1.0]))
    assert summed([fine, HeatMap(2.0, np.array([[-1, 0]]), np.array([2.0]))]).cells() == [[-2, 0, 3]]


def test_hours_are_the_sites_own():
    assert hour_of(START + 100.5, ZoneInfo("Asia/Kolkata")) == START - HOUR / 2


def test_only_the_newest_hours_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(heat, "MOST_HOURS", 3)
    with running(tmp_path, SetClock(START)) as run:
        stand(run, 5)
    assert seconds(tmp_path) == seconds(tmp_path, START + 2 * HOUR) == 300
    assert seconds(tmp_path, START + 3 * HOUR, START + 4 * HOUR) == 100


def test_hours_move_when_the_clock_is_put_right(tmp_path):
    with running(tmp_path, clock := SetClock(START, error=-3 * DAY)) as run:
        stand(run, 2)
        clock.error = 0
        stand(run, 1)
    assert [seconds(tmp_path, START + n * HOUR, START + (n + 1) * HOUR) for n in range(3)] == [100] * 3
    assert seconds(tmp_path) == 300


def test_damage_costs_only_its_own_hour_and_a_backup_has_them_all(tmp_path):
    folder, own = tmp_path / "state", crowd(16)
    with running(folder, SetClock(START)) as run:
        stand(run, 3, own)
        stand(run, 1, other := crowd(16, seed=1))
    back_up(folder, tmp_path / "copy.sqlite")
    data, mark = (folder / "state.sqlite").read_bytes(), summed([other]).encode().encode()[200:240]
    (folder / "state.sqlite").write_bytes(data.replace(mark, mark.swapcase()))
    assert examine(folder).name == "repaired"
    with closing(State(folder)):
        assert seconds(folder) == pytest.approx(3 * 4000)
    restore(folder, tmp_path / "copy.sqlite", "pole7")
    assert seconds(folder) == pytest.approx(4 * 4000)
