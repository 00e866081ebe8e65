"""States that earlier releases wrote. These files never change.

The daemon of commit babb7eb wrote state-1. That commit's store wrote day-in-format-1, which that of 624c59d
migrated and added a day to, giving days-in-format-2. Beside those two is what 624c59d read from them.
"""

import gzip
import json
import sqlite3
import threading
from contextlib import closing
from dataclasses import astuple
from pathlib import Path
from types import SimpleNamespace

import pytest

from edge_mot import Event
from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.outputs.store import backup, recovery
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.state import State
from edge_mot.outputs.tables import count_values
from tests.outputs.test_damage import PAGE, recording, zero
from tests.outputs.test_state import crossing
from tests.rtsp import wait_for

COLUMNS = "start", "name", "class", "in", "out", "mean_dwell", "tracked", "peak", "median_dwell"


def unpacked(name):
    return gzip.decompress(Path(__file__).with_name(f"{name}.gz").read_bytes())


def placed(folder, data):
    folder.mkdir()
    (folder / "state.sqlite").write_bytes(data)
    return folder


@pytest.fixture(params=["day-in-format-1", "days-in-format-2"])
def old(request, tmp_path):
    data, read = unpacked(f"{request.param}.sqlite"), json.loads(unpacked(f"{request.param}.json"))
    for row in read["history"]:  # That release gave zeros for untracked time.
        row[3:5] = row[3:5] if row[6] else (None, None)
    return SimpleNamespace(data=data, read=read, folder=placed(tmp_path / "state", data))


def history(folder):
    site = Site(state_dir=str(folder), timezone="Europe/Paris")
    span = site, "hour", "2024-10-26", "2024-10-29"
    # Those releases kept only the peak of all classes together, and gave it in each class's row.
    peaks = {(row.start.isoformat(), row.kind, row.name): row.peak for row in read_history(*span)}
    rows = (
        count_values(row, "") | {"peak": peaks[row.start.isoformat(), row.kind, row.name]}
        for row in read_history(*span, by_class=True)
    )
    return sorted([row[key] for key in COLUMNS] for row in rows)


def contents(folder):
    with closing(State(folder)) as state:
        read = {
            "events": [
                {key: value for key, value in event.items() if key not in ("shape", "figure") or value}
                for event in state.events(0, 9999)
                if event["kind"] != "state"
            ],
            "totals": sorted([*key, *astuple(own)[:7]] for key, own in state.totals()["gate"].sums.items()),
            "visits": [astuple(event)[:10] for event in state.visits().get("gate", [])],
            "raised": [astuple(event)[:10] for event in state.raised()],
            "sent": state.meta("cursors").get("broker"),
        } | {key: state.meta(key) for key in ("retained", "next_ids", "identity", "files")}
    return json.loads(json.dumps(read | {"history": history(folder)}))


def test_it_is_read_as_it_is_and_migrates_whole_and_the_old_file_is_kept(old):
    expected = old.read | {"history": sorted(old.read["history"])}
    assert recovery.examine(old.folder) is None and history(old.folder) == expected["history"]
    assert (old.folder / "state.sqlite").read_bytes() == old.data
    assert contents(old.folder) == expected
    assert [file.read_bytes() for file in old.folder.glob("format-*.sqlite")] == [old.data]
    with closing(State(old.folder)) as state:
        assert state._rows("PRAGMA user_version") == [(3,)] and state.incident() is None


def test_what_was_counted_before_there_were_speeds_does_not_empty_their_mean(tmp_path):
    first = json.loads(unpacked("day-in-format-1.json"))["totals"]
    with closing(State(placed(tmp_path / "state", unpacked("days-in-format-2.sqlite")))) as state:
        sums = state.totals()["gate"].sums
    lines = [(sums[tuple(total[:4])], total[4]) for total in first if total[0] == "line"]
    assert lines and all(count <= own.earlier <= own.count - own.with_speed for own, count in lines)


def test_new_counts_join_the_old(tmp_path):
    now, folder = 1_798_867_900, placed(tmp_path / "state", unpacked("state-1.sqlite"))
    (batch := Batch()).add(
        "pole7", Event("gate", 0, "zone", "queue", "out", "object", 3, (0.5, 0.5), 3, 20), now - 1
    )
    with closing(State(folder)) as state:
        state.write(batch, "new", 20, now)
        assert state.events(8, 9)[0]["speed_kmh"] == 20 and not state.visits()
    rows = list(read_history(Site(state_dir=str(folder), timezone="UTC"), "5m", now=now))
    assert [(row.came.count, row.went.mean_dwell) for row in rows] == [(3, None), (3, 1.4)]
    assert rows[1].went.dwell_percentile(0.5) is None


def test_a_large_one_counts_while_it_is_migrated(old, monkeypatch):
    monkeypatch.setattr("edge_mot.outputs.store.state.SMALL_BYTES", 0)
    may_end, convert, last = threading.Event(), recovery.convert, old.read["events"][-1]["id"]
    monkeypatch.setattr(recovery, "convert", lambda *files: may_end.wait(30) and convert(*files))
    with recording(old.folder) as recorder:
        assert recorder.first_id("gate") == old.read["next_ids"]["gate"] and recorder.state.visits()
        recorder.record("pole7", "gate", [crossing()], 1)
        with pytest.raises(sqlite3.OperationalError, match="being migrated"):
            recorder.events(0, 1)
        assert "being migrated" in recorder.problem
        may_end.set()
        wait_for(lambda: recorder.last_event == last + 1)
        assert recorder.events(last, 9)[0]["name"] == "door" and recorder.incident is None
        assert recorder.problem is None


def test_a_migration_that_is_broken_off_or_has_no_room_changes_nothing(old, monkeypatch):
    convert = recovery.convert
    monkeypatch.setattr(recovery, "convert", lambda *files: convert(*files) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        State(old.folder)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(EdgeMotError, match="migrating the state needs 2 MB of room"):
        State(old.folder)
    assert [file.read_bytes() for file in old.folder.glob("*sqlite*")] == [old.data]


@pytest.mark.parametrize("is_backed_up_anew", [True, False])
def test_an_old_backup_is_restored_whole(old, tmp_path, is_backed_up_anew):
    (copy := tmp_path / "copy").write_bytes(old.data)
    if is_backed_up_anew:
        assert backup.back_up(old.folder, copy)[1].read_bytes() == old.data
    backup.restore(old.folder, copy, "pole7")
    restored = contents(old.folder)
    assert all(restored[key] == old.read[key] for key in ("events", "totals", "visits"))
    assert restored["history"] == sorted(old.read["history"])


def assert_exact_or_untracked(old, folder):
    found = contents(folder)
    assert [total[:5] for total in found["totals"]] == [total[:5] for total in old.read["totals"]]
    truth = {tuple(row[:3]): row for row in old.read["history"]}
    assert all(row == truth[tuple(row[:3])] for row in found["history"] if row[6] == 1 and row[2])
    assert recovery.examine(folder) is None
    return sum(row[6] for row in found["history"]) / sum(row[6] for row in truth.values())


def test_a_damaged_old_state_is_exact_or_untracked(old, tmp_path):
    kept = []
    for page in [*range(9), *range(9, len(old.data) // PAGE, 4)]:
        zero((folder := placed(tmp_path / str(page), old.data)) / "state.sqlite", page)
        kept.append(assert_exact_or_untracked(old, folder))
    assert kept[0] == 1 and sorted(kept)[2] > 0.5  # But for the roots of the buckets and of tracked time.


@pytest.mark.parametrize("change", ["count = count + 4", "start = start + 4", "name = 'porte'"])
def test_an_old_bucket_that_has_changed_is_untracked(old, change):
    with closing(sqlite3.connect(old.folder / "state.sqlite")) as database, database:
        [(start,)] = database.execute("SELECT start FROM buckets WHERE kind = 'line' LIMIT 1 OFFSET 99")
        database.execute(f"UPDATE buckets SET {change} WHERE start = ? AND kind = 'line'", (start,))
    assert 0.98 < assert_exact_or_untracked(old, old.folder) < 1
