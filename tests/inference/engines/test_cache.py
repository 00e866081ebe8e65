import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference import open_detector
from edge_mot.inference.engines import cache as engine_cache
from edge_mot.inference.engines.cache import CacheEntry, prune
from tests.inference import toys

DAY = 24 * 3600


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    monkeypatch.setattr(engine_cache, "_opened", set())
    monkeypatch.setattr(engine_cache, "_next_pruning", time.monotonic() + 3600)


def test_users_of_one_engine_wait_for_one_build():
    builds = []

    def build():
        builds.append(None)
        time.sleep(0.2)
        return b"engine"

    with ThreadPoolExecutor(4) as pool:
        plans = list(pool.map(lambda _: CacheEntry("key").get(build), range(4)))
    assert (plans, len(builds)) == ([b"engine"] * 4, 1)


def test_a_failed_write_leaves_the_old_engine_and_no_litter(monkeypatch, cache):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    entry = CacheEntry("key")
    entry.get(lambda: b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(EdgeMotError, match=r"No space left.*EDGE_MOT_CACHE"):
        entry.get(lambda: b"new", rejected=b"old")
    assert entry.get(lambda: b"unused") == b"old"
    assert {path.name for path in (cache / "engines").iterdir()} <= {"key.engine", "key.lock"}


def test_a_check_holds_for_those_bytes_on_that_gpu():
    entry = CacheEntry("key")
    entry.get(lambda: b"engine")
    assert not entry.is_checked(b"engine", "Orin")
    entry.mark_checked(b"engine", "Orin")
    assert entry.is_checked(b"engine", "Orin")
    assert not entry.is_checked(b"rebuilt", "Orin")
    assert not entry.is_checked(b"engine", "Thor")


def aged(cache, days, *names):
    for name in names:
        (path := cache / "engines" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        os.utime(path, (time.time() - days * DAY,) * 2)


def test_only_our_own_long_unused_engines_are_pruned(cache):
    old, recent, building, wanted = (letter * 32 for letter in "abcd")
    CacheEntry(wanted).get(lambda: b"engine")
    aged(cache, 91, f"{old}.engine", f"{old}.checked", f"{old}.lock", f".{old}.engine.partial")
    kept = ["mine.engine", f"{recent}.checked", f"{building}.engine", f"{wanted}.engine", f"{wanted}.lock"]
    aged(cache, 400, *kept)
    aged(cache, 89, f"{recent}.engine")
    aged(cache, 0, f"{building}.lock")
    assert CacheEntry(wanted).get(lambda: b"rebuilt") == b"engine"
    prune()
    left = {path.name for path in (cache / "engines").iterdir()}
    assert left == {*kept, f"{recent}.engine", f"{building}.lock"}


def test_an_engine_that_has_run_for_a_year_is_in_use(machine, toy, cache, monkeypatch):
    with open_detector(toy, frame_size=(128, 64)) as detector:
        files = [path.name for path in (cache / "engines").iterdir()]
        aged(cache, 365, *files, f"{'a' * 32}.engine")
        tomorrow = time.time() + DAY
        monkeypatch.setattr(time, "time", lambda: tomorrow)
        monkeypatch.setattr(engine_cache, "_next_pruning", time.monotonic())
        toys.detect(detector, toys.scene(red=None))
    assert sorted(path.name for path in (cache / "engines").iterdir()) == sorted(files)


def test_a_short_run_after_a_long_rest_keeps_its_engines_and_prunes_at_exit(cache):
    keys = [letter * 32 for letter in "abc"]
    for key in keys:
        CacheEntry(key).get(lambda: b"engine")
    aged(cache, 100, *(cache / "engines").iterdir())
    run = "from edge_mot.inference.engines.cache import CacheEntry\n"
    run += f"for key in {keys[:2]}: CacheEntry(key).get(None)"
    subprocess.run([sys.executable, "-c", run], check=True)
    assert {path.stem for path in (cache / "engines").iterdir()} == set(keys[:2])


def test_setting_the_clock_costs_no_open_engine(cache, monkeypatch):
    entries = [CacheEntry(letter * 32) for letter in "ab"]
    for entry in entries:
        entry.get(lambda: b"engine")
    later = time.time() + 1000 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    entries[0].mark_used()
    prune()
    assert all(entry.path.exists() for entry in entries)


def test_a_clock_that_is_behind_does_not_age_an_engine(cache):
    aged(cache, -1000, "key.engine")
    CacheEntry("key").mark_used()
    prune()
    assert (cache / "engines" / "key.engine").stat().st_mtime > time.time() + 999 * DAY
