import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from edge_mot.errors import EdgeMotError
from edge_mot.inference.cache import CacheEntry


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
