"""state-1.sqlite.gz is a state that release 0.1.0's daemon wrote. It never changes."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from edge_mot import Event
from edge_mot.config import Site
from edge_mot.outputs.store import backup, recovery
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.schema import TABLES
from edge_mot.outputs.store.state import State
from tests.outputs.test_damage import zero

NOW = 1_798_867_900


@pytest.fixture
def path(tmp_path):
    (tmp_path / "state").mkdir()
    (path := tmp_path / "state/state.sqlite").write_bytes(
        gzip.decompress(Path(__file__).with_name("state-1.sqlite.gz").read_bytes())
    )
    return path


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        rows = {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in TABLES}
        return database.execute("PRAGMA user_version").fetchone()[0], rows


def history(path):
    return list(read_history(Site(state_dir=str(path.parent), timezone="UTC"), "5m", now=NOW))


def test_it_migrates_whole_and_a_copy_is_kept(path):
    (_, before), rows = contents(path), history(path)
    assert recovery.examine(path.parent) is None and contents(path) == (1, before)
    assert [(row.came.count, row.went.mean_dwell) for row in rows] == [(3, None), (3, 0.6)]
    with closing(State(path.parent)) as state:
        version, after = contents(path)
        assert version == 2 and history(path) == rows
        for table in TABLES:
            assert [new[: len(old)] for old, new in zip(before[table], after[table], strict=True)] == before[
                table
            ]
        (batch := Batch()).add(
            "pole7", Event("gate", 0, "zone", "queue", "out", "object", 3, (0.5, 0.5), 3, 20), NOW - 1
        )
        state.write(batch, "new", 20, NOW)
        assert state.events(8, 9)[0]["speed_kmh"] == 20 and not state.visits()
    left = history(path)[1].went
    assert (left.mean_dwell, left.dwell_percentile(0.5)) == (1.4, None)
    assert [contents(copy) for copy in path.parent.glob("format-1-*.sqlite")] == [(1, before)]


def test_a_migration_that_is_broken_off_changes_nothing(path, monkeypatch):
    before, upgrade = contents(path), recovery.upgrade
    monkeypatch.setattr(recovery, "upgrade", lambda database: upgrade(database) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        State(path.parent)
    assert contents(path) == before and not list(path.parent.glob("format-*"))


@pytest.mark.parametrize("way", ["restored", 0, 2, 4])
def test_an_old_backup_or_a_damaged_old_state_opens_too(path, tmp_path, way):
    if way == "restored":
        backup.back_up(path.parent, tmp_path / "copy")
        backup.restore(path.parent, tmp_path / "copy", "pole7")
    else:
        zero(path, way)
    with closing(State(path.parent)) as state:
        assert sum(own.count for own in state.totals()["gate"].sums.values()) == 8
    assert contents(path)[0] == 2 and recovery.examine(path.parent) is None
