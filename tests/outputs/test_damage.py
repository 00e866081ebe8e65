"""States that are damaged, emptied, backed up and restored."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from edge_mot import Event
from edge_mot.cli.main import main
from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.outputs.store import recovery
from edge_mot.outputs.store.backup import back_up
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.played import PlaybackPosition
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.recovery import examine
from edge_mot.outputs.store.schema import create_tables
from edge_mot.outputs.store.state import State
from tests.daemon.running import Mosquitto, Subscriber, camera
from tests.outputs.test_mqtt import cross, publishing
from tests.outputs.test_state import DOOR, crossing
from tests.rtsp import wait_for

PAGE, EVENTS, START = 4096, 1500, 1_700_000_100
ALL_INTERVALS = "SELECT * FROM intervals ORDER BY start, camera"


@pytest.fixture
def folder(tmp_path):
    """A state with an event in each five minutes, and its config beside it."""
    config = 'device = "pole7"\nstate_dir = "state"\ndetector.model = "motion"\n' + camera("gate", 0)
    (tmp_path / "site.toml").write_text(config)
    batch = Batch(next_ids={"gate": EVENTS + 1})
    for number in range(EVENTS):
        batch.add("pole7", crossing(number + 1), START + 300.0 * number)
        batch.tracked[START + 300 * number, "gate", "line", "door"] = 300
    with closing(State(tmp_path / "state")) as state:
        state.write(batch, "first", 1.0, START + 300.0 * EVENTS)
    return tmp_path / "state"


@contextmanager
def recording(folder):
    with closing(State(folder, "pole7")) as state:
        recorder = Recorder(state, 30)
        try:
            yield recorder
        finally:
            assert recorder.close(30)


def zero(path, page):
    with path.open("r+b") as file:
        file.seek(page * PAGE)
        file.write(bytes(PAGE))


def page_with(path, text):
    data = path.read_bytes()
    return [page for page in range(len(data) // PAGE) if text in data[page * PAGE :][:PAGE]][5]


def page_of_events(path):
    return page_with(path, b"gatelinedoorinperson")


def page_of_intervals(path):
    return page_with(path, b"[[0,300")


def total(recorder):
    return recorder.totals["gate"].figures(DOOR)["in"]


def command(folder, name, *options):
    return main([name, str(folder.with_name("site.toml")), *map(str, options)])


def assert_goes_on(recorder, name, above):
    """It says what happened, and gives no ID again."""
    (marker,) = recorder.events(above, 10)
    assert (marker["kind"], marker["name"], marker["device"]) == ("state", name, "pole7")
    assert recorder.news and recorder.first_id("gate") > above
    cross(recorder, 1)
    assert [event["id"] for event in recorder.events(marker["id"], 10)] == [marker["id"] + 1]


def intervals(folder):
    site = Site(state_dir=str(folder), timezone="UTC")
    rows = read_history(site, "5m", "2023-11-14", now=START + 300 * EVENTS)
    return Counter((row.counts[0], row.tracked) for row in list(rows)[-EVENTS:])


def copy_of(folder, name, data):
    (own := folder.with_name(str(name))).mkdir()
    (own / "ledger").write_bytes((folder / "ledger").read_bytes())
    (own / "state.sqlite").write_bytes(data)
    return own


def test_whichever_page_is_lost_only_its_own_rows_go(folder):
    with closing(State(folder)) as state:
        (batch := Batch()).add("pole7", crossing(), 5.0)  # In 1970.
        state.write(batch, "wrong date", 1.0, START + 300.0 * EVENTS)
    sound = (folder / "state.sqlite").read_bytes()
    for page in [*range(8), *range(8, len(sound) // PAGE, 6)]:  # The header, and every table's root.
        zero((own := copy_of(folder, page, sound)) / "state.sqlite", page)
        damaged = (own / "state.sqlite").read_bytes()
        with recording(own) as recorder:
            assert total(recorder) == EVENTS + 1 and len(recorder.events(0, 9999)) > EVENTS - 70, page
            assert_goes_on(recorder, "repaired", EVENTS + 1)
        assert [file.read_bytes() for file in own.glob("damaged-*.sqlite")] == [damaged]
        assert examine(own) is None
        found = intervals(own)
        assert found.keys() <= {(1, 1.0), (None, 0.0)} and found[1, 1.0] > EVENTS - 70, page


def test_a_total_outlives_the_loss_of_some_intervals_and_then_of_its_own_row(folder):
    path = folder / "state.sqlite"
    zero(path, page_of_intervals(path))
    assert intervals(folder).keys() == {(1, 1.0), (None, 0.0)}  # Before any repair, too.
    with closing(State(folder)) as state:
        state._rows("DELETE FROM totals")
    with recording(folder) as recorder:
        assert total(recorder) == EVENTS


def test_no_bit_of_the_header_stops_the_daemon(tmp_path):
    with recording(folder := tmp_path / "state") as recorder:
        cross(recorder, 3)
    sound = (folder / "state.sqlite").read_bytes()
    for place in [*range(15, 24), 28, 31, 35, 39, 47, 55, 59, 60, 63, 100, 104]:
        for bit in (1, 2, 4, 128):
            data = bytearray(sound)
            data[place] ^= bit
            with closing(State(copy_of(folder, f"{place}-{bit}", data))) as state:
                (batch := Batch()).add("pole7", crossing(), START)
                state.write(batch, "next", 1.0, START)
                assert state.totals()["gate"].figures(DOOR)["in"] == 4, (place, bit)


def test_long_rows_are_saved_and_deleted_ones_stay_deleted(folder):
    batch = Batch()
    for number in range(3000):
        batch.add(
            "", Event("yard", 0, "zone", "bay", "out", "car", 1, None, 1.007**number), START, sums_only=True
        )
    with closing(State(folder)) as state:
        state.write(batch, "spread", 2.0, START)
        state.prune(1.0, 1000)
        before = state.totals(), state.events(0, 9999), state._rows(ALL_INTERVALS)
    zero(folder / "state.sqlite", 0)
    with closing(State(folder)) as state:
        assert (state.totals(), state.events(0, 9999)[:-1], state._rows(ALL_INTERVALS)) == before


@pytest.mark.parametrize("harm", ["page", "hidden rows"])
def test_a_large_state_counts_at_once_and_is_checked_meanwhile(folder, monkeypatch, harm):
    monkeypatch.setattr("edge_mot.outputs.store.state.SMALL_BYTES", 0)
    path = folder / "state.sqlite"
    if harm == "page":
        zero(path, page_of_intervals(path))
    else:  # The keys on the root page of the table's index, by which searches go.
        data = bytearray(path.read_bytes())
        for found in re.finditer(rb"(?s)....gatelinedoor", data[5 * PAGE : 6 * PAGE]):
            data[5 * PAGE + found.start()] ^= 0x10
        path.write_bytes(data)
    with closing(State(folder, "pole7")) as state:
        assert state.incident() is None and state.totals()["gate"].figures(DOOR)["in"] == EVENTS
        with pytest.raises(sqlite3.DatabaseError):
            list(state.sweep())
    with recording(folder) as recorder:
        cross(recorder, 1)
        wait_for(lambda: recorder.news and total(recorder) == EVENTS + 1)
    assert examine(folder) is None and intervals(folder)[1, 1.0] > EVENTS - 70


@pytest.mark.parametrize("when", ["at the start", "part way"])
def test_a_repair_on_a_full_disk_says_what_room_it_needs(folder, monkeypatch, when):
    zero(path := folder / "state.sqlite", 0)
    damaged = path.read_bytes()
    if when == "at the start":
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    else:
        monkeypatch.setattr(
            recovery,
            "create_tables",
            lambda new: create_tables(new) or new.execute("PRAGMA max_page_count = 9"),
        )
    with pytest.raises(EdgeMotError, match=f"repairing the state needs 2 MB of room in {folder}"):
        State(folder)
    assert path.read_bytes() == damaged and not list(folder.glob("*partial*"))


@pytest.mark.parametrize(
    ("harm", "name", "words"),
    [
        (lambda path: zero(path, path.stat().st_size // PAGE - 1), "repaired", "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9000]), "repaired", "is damaged"),
        (lambda path: path.write_bytes(b"not a database" * 100), "repaired", "is damaged"),
        (lambda path: path.write_bytes(b""), "emptied", "has been emptied"),
        (Path.unlink, "emptied", "is missing"),
        (lambda path: shutil.rmtree(path.parent), "emptied", "is missing"),
    ],
    ids=["last page", "cut short", "overwritten", "0 bytes", "deleted", "folder deleted"],
)
def test_check_and_the_start_notice(folder, capsys, harm, name, words):
    assert command(folder, "check") == 0
    harm(folder / "state.sqlite")
    assert command(folder, "check") == 1 and words in capsys.readouterr().err
    with recording(folder) as recorder:
        assert_goes_on(recorder, name, EVENTS)
    assert command(folder, "check") == 0


@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE events SET time = 1e300 WHERE id = 7",
        "UPDATE events SET name = CAST(x'64ff6f72' AS TEXT) WHERE id = 7",
        "UPDATE events SET track_id = 'door' WHERE id = 7",
        "UPDATE totals SET count = 3",
        "UPDATE intervals SET parts = replace(parts, '1', '3') WHERE start = 1700000100",
        "DROP TABLE days",
        "UPDATE meta SET value = 'x' WHERE key = 'cursors'",
        "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = replace(sql, 'track_id', 'track_ie')",
    ],
)
def test_a_wrong_value_on_a_sound_page_is_found_and_mended(folder, harm):
    with closing(sqlite3.connect(folder / "state.sqlite")) as database:
        database.executescript(harm)
    assert examine(folder).name == "repaired"
    with recording(folder) as recorder:
        assert total(recorder) == EVENTS and len(recorder.events(0, 9999)) >= EVENTS
        assert recorder.unsent == EVENTS + 1
    assert examine(folder) is None and intervals(folder).keys() <= {(1, 1.0), (None, 0.0)}


def test_a_files_place_outlives_the_page_that_holds_it(folder):
    with recording(folder) as recorder:
        recorder.record("pole7", "gate", [], 1, file=("its fingerprint", PlaybackPosition(70)))
    zero(path := folder / "state.sqlite", path.read_bytes().index(b"its fingerprint") // PAGE)
    with recording(folder) as recorder:
        assert recorder.played.place("gate", "its fingerprint") == PlaybackPosition(70)


@pytest.mark.parametrize("loss", ["emptied", "emptied, and the backup is damaged", "repaired"])
def test_a_backup_destroys_no_earlier_one_that_may_hold_more(folder, tmp_path, loss):
    path, copy = folder / "state.sqlite", tmp_path / "copy.sqlite"
    for _ in range(2):
        with recording(folder) as recorder:
            cross(recorder, 1)
        assert command(folder, "backup", "-o", copy) == 0
    if "damaged" in loss:
        zero(copy, 2)
    earlier = copy.read_bytes()
    zero(path, page_of_intervals(path)) if loss == "repaired" else path.unlink()
    State(folder).close()
    assert command(folder, "backup", "-o", copy) == 0
    assert [file.read_bytes() for file in tmp_path.glob("copy-*")] == [earlier]


def test_a_backup_overwrites_no_other_kind_of_file(folder, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("gate code 4711")
    with closing(sqlite3.connect(tmp_path / "photos.db")) as database:
        database.execute("CREATE TABLE photos (name)")
    State(tmp_path / "another").close()
    for name in ("notes.txt", "photos.db", "another/state.sqlite"):
        before = (tmp_path / name).read_bytes()
        assert command(folder, "backup", "-o", tmp_path / name) == 1
        assert "is not a backup" in capsys.readouterr().err and (tmp_path / name).read_bytes() == before


def test_a_backup_and_a_restore_are_on_the_disk_when_they_say_so(folder, tmp_path, monkeypatch):
    synced, copy = [], tmp_path / "copy.sqlite"

    def note(descriptor):
        inode = os.fstat(descriptor).st_ino
        synced.append((inode, target.exists() and target.stat().st_ino))

    monkeypatch.setattr("os.fsync", note)
    for target, arguments in ((copy, ("backup", "-o")), (folder / "state.sqlite", ("restore", "--from"))):
        assert command(folder, *arguments, copy) == 0
        (file, named_before), (parent, named_after) = synced[-2:]
        assert named_before != file == named_after == target.stat().st_ino
        assert parent == target.parent.stat().st_ino


def test_unsent_events_flow_past_a_page_that_is_lost_while_running(folder, tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as subscriber, recording(folder) as recorder:
        zero(folder / "state.sqlite", page_of_events(folder / "state.sqlite"))
        recorder.state._rows("PRAGMA shrink_memory")
        with publishing(recorder, url=f"mqtt://127.0.0.1:{broker.port}"):
            wait_for(lambda: recorder.news)
            cross(recorder, 1)
            wait_for(lambda: recorder.sent == recorder.last_event > EVENTS and total(recorder) > EVENTS)
            wait_for(lambda: [event["kind"] for event in subscriber.events()[-2:]] == ["state", "line"])
        assert len({event["id"] for event in subscriber.events()}) > EVENTS - 100


@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["deleted", "0 bytes"]
)
def test_a_state_that_is_emptied_while_running_loses_no_new_event(folder, harm):
    with recording(folder) as recorder:
        harm(folder / "state.sqlite")
        cross(recorder, 3)
        wait_for(lambda: total(recorder) == 3)
        assert [event["name"] for event in recorder.events(EVENTS, 9)] == ["emptied", "door", "door", "door"]


def test_a_busy_state_is_copied_whole(folder, tmp_path):
    done = threading.Event()
    with recording(folder) as recorder:
        cross(recorder, 40_000)
        writer = threading.Thread(
            target=lambda: [cross(recorder, 2) for _ in iter(lambda: done.wait(0.01), True)]
        )
        writer.start()
        try:
            arguments = ["-m", "edge_mot", "backup", folder.with_name("site.toml"), "-o", tmp_path / "copy"]
            subprocess.run([sys.executable, *arguments], check=True)
        finally:
            done.set()
            writer.join()
    with closing(sqlite3.connect(tmp_path / "copy")) as copy:
        [(summed, events)] = copy.execute("SELECT sum(count), (SELECT count(*) FROM events) FROM totals")
    assert summed == events > EVENTS + 40_000


@pytest.mark.parametrize("way", ["restore", "cp", "plain copy", "another machine"])
def test_after_a_restore_no_id_comes_again(folder, tmp_path, monkeypatch, way):
    path, copy = folder / "state.sqlite", tmp_path / "copy.sqlite"
    if way == "plain copy":
        shutil.copy(path, copy)
    else:
        assert command(folder, "backup", "-o", copy) == 0
    with recording(folder) as recorder:
        recorder.record("pole7", "gate", [crossing(20_000)] * 20_000, 20_000 + EVENTS)
    if way == "another machine":
        shutil.rmtree(folder)
        monkeypatch.setenv("EDGE_MOT_CACHE", str(tmp_path / "cache"))
    if way in ("cp", "plain copy"):
        shutil.copy(copy, path)
    else:
        assert command(folder, "restore", "--from", copy) == 0
    with recording(folder) as recorder:
        assert total(recorder) == EVENTS
        assert_goes_on(recorder, "restored", EVENTS + 20_000)
    assert len(list(folder.glob("replaced-*.sqlite"))) == (way == "restore")


def test_nothing_sound_is_replaced_by_what_is_not(folder, tmp_path, capsys):
    path, copy = folder / "state.sqlite", tmp_path / "copy.sqlite"
    assert command(folder, "backup", "-o", copy) == 0
    sound, backed_up = path.read_bytes(), copy.read_bytes()
    with recording(folder):
        assert command(folder, "restore", "--from", copy) == 1
    (tmp_path / "cut").write_bytes(backed_up[:-PAGE])
    (tmp_path / "empty").touch()
    sound = path.read_bytes()
    for bad in ("cut", "empty", "site.toml", "absent"):
        assert command(folder, "restore", "--from", tmp_path / bad) == 1
    for bad in (path, tmp_path, tmp_path / "site.toml", tmp_path / "absent/copy"):
        assert command(folder, "backup", "-o", bad) == 1
    assert path.read_bytes() == sound
    zero(path, page_of_events(path))
    assert command(folder, "backup", "-o", copy) == 1 and "is damaged" in capsys.readouterr().err
    assert copy.read_bytes() == backed_up and not list(tmp_path.rglob("*partial*"))


@pytest.mark.parametrize(
    "script",
    [
        ["state_kills.py", "--kills", "40"],
        ["state_year.py", "--short"],
        ["state_damage.py", "--days", "5", "--bits", "60", "--pages", "0"],
    ],
)
def test_the_long_checks_pass_in_short(script):
    name, *options = script
    subprocess.run([sys.executable, Path(__file__).parents[2] / "scripts/check" / name, *options], check=True)


@pytest.mark.parametrize(("device", "gate"), [("pole8", "gate"), ("pole7", "yard"), ("pole7", "gate")])
def test_a_backup_of_a_box_that_was_cloned_from_the_same_state_is_kept(folder, tmp_path, device, gate):
    clone, target = shutil.copytree(folder, tmp_path / "clone"), tmp_path / "copy"
    for own, name, where, events in ((folder, "pole7", "gate", 1), (clone, device, gate, 2)):
        batch = Batch()
        for _ in range(events):
            batch.add(name, Event(where, 0, "line", "door", "in", "person", 1), START + events)
        with closing(State(own)) as state:
            state.write(batch, "second", 1.0 + events, START)
    back_up(folder, target)
    first = target.read_bytes()
    assert back_up(clone, target)[1].read_bytes() == first
    assert back_up(clone, target)[1] is None


def test_a_mistake_in_a_camera_stops_no_backup(folder, tmp_path):
    config = tmp_path / "site.toml"
    config.write_text(config.read_text() + '\n[[camera.line]]\nname = "new"\npionts = [[0, 0], [1, 1]]\n')
    assert main(["backup", str(config), "-o", str(tmp_path / "copy")]) == 0
    assert (tmp_path / "copy").stat().st_size == (folder / "state.sqlite").stat().st_size
