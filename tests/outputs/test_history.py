import csv
import random
import tracemalloc
from contextlib import closing
from datetime import datetime

import pytest
from rich.cells import cell_len

from edge_mot import Event
from edge_mot.cli.main import main
from edge_mot.config import Site
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.state import State
from edge_mot.outputs.tables import count_cells, count_values
from tests.daemon.running import LINE, camera


@pytest.fixture
def counts(tmp_path, capsys):
    """Three crossings, and 90 minutes of tracking, on the day on which Europe's clocks went back."""
    start, batch = int(datetime.fromisoformat("2024-10-27T00:00+00:00").timestamp()), Batch()
    for seconds, class_name in ((10, "person"), (3610, "person"), (3620, "car")):
        batch.add("pole7", Event("=gate", 0, "line", "door", "in", class_name, 1), start + seconds)
    batch.tracked.update({(start + 300 * n, "=gate", "line", "door"): 300 for n in range(18)})
    with closing(State(tmp_path)) as state:
        state.write(batch, "only", 0.0, 0.0)

    def counts(*options, zone="Europe/Paris", since="2024-10-27", until="2024-10-28", tables=None):
        (tmp_path / "c.toml").write_text(
            f'state_dir = "."\ntimezone = "{zone}"\n' + (tables or camera("=gate", "0"))
        )
        status = main(["counts", str(tmp_path / "c.toml"), "--since", since, "--until", until, *options])
        out, err = capsys.readouterr()
        return err if status else list(csv.DictReader(out.splitlines())) if "--csv" in options else out

    return counts


def test_hours_follow_the_sites_clock_and_untracked_time_has_no_counts(counts):
    rows = counts("--csv")
    assert len(rows) == 25
    assert [(row["start"][11:], row["in"], row["tracked"]) for row in rows[2:5]] == [
        ("02:00:00+02:00", "1", "1.000"),
        ("02:00:00+01:00", "2", "0.500"),
        ("03:00:00+01:00", "", "0.000"),
    ]
    assert [row["out"] for row in rows[2:5]] == ["0", "0", ""] and rows[0]["camera"] == "'=gate"
    assert counts().splitlines()[1].split()[-2:] == ["door", "0.0%"]


def test_what_an_untracked_camera_counted_is_shown_but_no_zero(tmp_path):
    batch = Batch()
    batch.add("pole7", Event("gate", 0, "line", "door", "in", "car", 1), 1.8e9)
    batch.tracked[1_800_000_300, "gate", "line", "door"] = 0.1 + 0.2 - 0.3  # It has all been taken back.
    with closing(State(tmp_path)) as state:
        state.write(batch, "only", 0.0, 0.0)
    rows = [
        count_values(row, "") for row in read_history(Site(state_dir=str(tmp_path)), "5m", now=1.8e9 + 600)
    ]
    assert [(row["in"], row["out"], row["tracked"]) for row in rows] == [(1, None, 0), (None, None, 0)]


def test_speeds_are_given_each_way_to_three_figures_with_how_many_were_measured(counts, tmp_path):
    batch, at = Batch(), 1_729_987_200
    for hour, way, speed in ((0, "in", 0.036), (0, "out", 0.072), (1, "in", 40), (1, "in", None)):
        batch.add("", Event("belt", 0, "line", "end", way, "box", 1, None, None, speed), at + 3600 * hour)
    with closing(State(tmp_path)) as state:
        state.write(batch, "more", 0.0, 0.0)
    rows = counts("--csv")
    keys = "mean_speed_kmh", "mean_speed_in_kmh", "mean_speed_out_kmh", "speeds_measured"
    assert [[row[key] for key in keys] for row in rows if row["camera"] == "belt"][2:5] == [
        ["0.0540", "0.0360", "0.0720", "2"],
        ["", "", "", "1"],
        ["", "", "", ""],
    ]
    assert not any(row["speeds_measured"] for row in rows if row["camera"] != "belt")
    assert list(rows[0]).index("device") == 14 and "speeds_measured_out" in counts()


def test_days_weeks_months_and_classes(counts):
    assert [
        (row["class"], row["in"], row["tracked"]) for row in counts("--csv", "--every", "day", "--by-class")
    ] == [
        ("car", "1", "0.060"),
        ("person", "2", "0.060"),
    ]
    assert counts("--every", "week").splitlines()[1].split() == (
        ["2024-10-27", "00:00+02:00", "2024-10-28", "00:00+01:00", "=gate", "line", "door", "3", "0", "6.0%"]
    )
    assert [row["start"][:10] for row in counts("--csv", "--every", "Month", until="2024-11-02")] == [
        "2024-10-27",
        "2024-11-01",
    ]


def test_a_zone_that_is_off_by_part_of_an_hour(counts):
    rows = [row for row in counts("--csv", zone="Asia/Kathmandu") if row["in"] not in ("0", "")]
    assert [(row["start"][11:], row["in"]) for row in rows] == [
        ("05:00:00+05:45", "1"),
        ("06:00:00+05:45", "2"),
    ]


def test_bad_options(counts):
    assert "--every takes" in counts("--every", "7m")
    assert "--since takes a date" in counts(since="01/02/2024")
    assert "before --until" in counts(since="2024-10-29")
    assert "in the future" in counts(since="2999-01-01", until="2999-01-02")
    assert "over 120,000 intervals" in counts(since="1971-01-01")


def test_a_long_history_is_summed_without_being_held_in_memory(tmp_path):
    start, batch = 1_800_000_000, Batch()
    for bucket in range(20_000):
        batch.add(
            "pole7", Event("gate", 0, "line", "door", "in", "car", 1), start + 300 * bucket, sums_only=True
        )
    with closing(State(tmp_path)) as state:
        state.write(batch, "only", 0.0, 0.0)
    config = Site(state_dir=str(tmp_path), timezone="UTC")
    tracemalloc.start()
    try:
        total = sum(row.came.count for row in read_history(config, "day", now=start + 300 * 20_000))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert total == 20_000 and peak < 2e6


def test_the_share_is_each_lines_own_and_outlives_a_rename(counts, tmp_path):
    batch = Batch()
    batch.tracked[1_729_987_200, "dead", "line", "door"] = 0.0
    with closing(State(tmp_path)) as state:
        state.write(batch, "more", 0.0, 0.0)
    rows = counts("--csv", "--every", "day", tables=camera("=gate", "0", LINE.replace("door", "new")))
    assert {(row["camera"], row["name"]): (row["in"], row["tracked"]) for row in rows} == {
        ("'=gate", "new"): ("", "0.000"),
        ("'=gate", "door"): ("3", "0.060"),
        ("dead", "door"): ("", "0.000"),
    }


def test_since_and_until_cut_an_interval(counts):
    (row,) = counts("--csv", "--every", "day", zone="UTC", since="2024-10-27T01:01", until="2024-10-27T01:02")
    assert (row["start"][11:16], row["end"][11:16], row["in"], row["tracked"]) == (
        "01:00",
        "01:05",
        "2",
        "1.000",
    )


def test_wide_names_keep_the_columns(counts):
    assert len(set(map(cell_len, counts(tables=camera("正門の北側", "0")).splitlines()))) == 1


def test_an_unknown_key_blocks_only_if_it_may_be_one_that_matters(counts):
    assert len(counts("--csv", tables=camera("=gate", "0", "budget = 1\n" + LINE))) == 25
    assert "unknown key" in counts(tables='time_zone = "UTC"\n')


def test_sums_by_day_change_no_answer_whatever_comes_late_or_the_zone_becomes(tmp_path):
    start, chance = 1_729_700_100, random.Random(0)

    def write(state, count):
        batch = Batch()
        for _ in range(count):
            at = start + 300 * chance.randrange(288 * 9)
            batch.add(
                "", Event("gate", 0, "zone", "queue", "out", "car", 1, None, chance.randrange(99), 30.0), at
            )
            batch.tracked[at, "gate", "zone", "queue"] += 200
            batch.note_occupancy(at, "gate", "queue", chance.randrange(50))
        state.write(batch, str(chance.random()), 0.0, 0.0)

    def answers(site):
        rows = (
            read_history(site, every, "2024-10-23T10:00", now=start + 20 * 86_400)
            for every in ("hour", "day", "week")
        )
        return [count_cells(row, "") for own in rows for row in own]

    with closing(State(tmp_path)) as state:
        for zone, count in (("Europe/Paris", 3000), ("Europe/Paris", 3), ("Asia/Kathmandu", 0)):
            site, after = Site(state_dir=str(tmp_path), timezone=zone), 0
            write(state, count)
            stale = answers(site)
            while after is not None:
                after = state.sum_a_day(site.zone, after, start + 20 * 86_400)
            days = state._rows("SELECT * FROM days")
            assert len({day[0] for day in days}) >= 10
            summed = answers(site)
            state._rows("DELETE FROM days")
            assert stale == summed == answers(site)
            for day in days:
                state._rows("INSERT INTO days VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *day)


def test_each_class_has_its_own_peak(tmp_path):
    batch, at = Batch(), 1_800_000_000
    for later, there in enumerate([{"car": 3, "person": 1}, {"car": 1, "person": 2}]):
        batch.note_occupancy(at + 300 * later, "gate", "queue", sum(there.values()), there)
        batch.tracked[at + 300 * later, "gate", "zone", "queue"] = 300
    with closing(State(tmp_path)) as state:
        state.write(batch, "one", 1.0, at)
    site = Site(state_dir=str(tmp_path), timezone="UTC")

    def peaks(by_class=True, **only):
        rows = read_history(site, by_class=by_class, only=only, now=at + 600)
        return {row.class_name: row.peak for row in rows}

    assert peaks(by_class=False) == {None: 4} and peaks() == {"car": 3, "person": 2}
    assert peaks(**{"class": "person"}) == {"person": 2} and peaks(**{"class": "bus"}) == {None: 0}
