"""The engine cache. Processes may share it, and the power may fail at any moment."""

import atexit
import hashlib
import logging
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically
from edge_mot.core.folders import cache_folder

log = logging.getLogger(__name__)

_DIGEST_BYTES = hashlib.sha256().digest_size
_DAY = 24 * 3600
KEEP_DAYS = 90
"""An engine that nothing has used for this long is deleted."""
_OUR_FILE = re.compile(r"\.?([0-9a-f]{32})\.(engine|checked|refused|lock|engine\.partial)")
_opened: set[Path] = set()
# Not at once: the process has yet to open its other engines, and a board with no battery to set its clock.
_next_pruning = time.monotonic() + 3600


class CacheEntry:
    """One engine's file: its bytes, then their SHA-256. TensorRT can crash on a damaged engine."""

    def __init__(self, key: str) -> None:
        self.path = cache_folder("engines") / f"{key}.engine"
        self._checked = self.path.with_suffix(".checked")
        self._used_at = 0.0
        _opened.add(self.path)

    def get(self, build: Callable[[], bytes], rejected: bytes | None = None) -> bytes:
        """The cached engine, built first if it is missing, damaged or `rejected`."""
        self.mark_used()
        try:
            # A whole file needs no lock, so a read-only cache works.
            if (plan := self._read()) is not None and plan != rejected:
                return plan
            self.path.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path.with_suffix(".lock"))
            try:
                held = lock.acquire(timeout=0)
            except Timeout:
                log.info("waiting for another process that is building the same engine")
                held = lock.acquire()
            with held:
                return self._read_or_build(build, rejected)
        except OSError as error:
            raise EdgeMotError(
                f"cannot keep engines in {self.path.parent}: {error.strerror}; "
                "set EDGE_MOT_CACHE to a writable folder"
            ) from error

    def mark_used(self) -> None:
        """Keep this engine, and prune the forgotten ones. Call it on every run: it acts once a day."""
        global _next_pruning
        if abs((now := time.time()) - self._used_at) >= _DAY:
            self._used_at = now
            _touch(self.path)
        if time.monotonic() >= _next_pruning:
            _next_pruning = time.monotonic() + _DAY
            prune()

    def is_checked(self, plan: bytes, gpu: str) -> bool:
        """Whether these very bytes have passed the first-frame check, on this GPU and driver."""
        try:
            return self._checked.read_bytes() == _seal(plan, gpu)
        except OSError:
            return False

    def mark_checked(self, plan: bytes, gpu: str) -> None:
        """Record an agreement. A torn or lost record only means that the check is made again."""
        try:
            self._checked.write_bytes(_seal(plan, gpu))
        except OSError as error:
            log.warning(
                "cannot write %s (%s): the engine will be checked again", self._checked, error.strerror
            )

    @property
    def is_refused(self) -> bool:
        """Whether this engine has proved faulty, so that another is used in its place."""
        return self.path.with_suffix(".refused").exists()

    def refuse(self) -> None:
        with suppress(OSError):
            self.path.with_suffix(".refused").touch()

    def _read_or_build(self, build: Callable[[], bytes], rejected: bytes | None) -> bytes:
        plan = self._read()
        if plan is not None and plan != rejected:
            return plan
        if self.path.exists():
            log.warning("the cached engine %s is damaged or stale, so it is being rebuilt", self.path)
        plan = build()
        write_atomically(self.path, plan + hashlib.sha256(plan).digest())
        return plan

    def _read(self) -> bytes | None:
        if not self.path.exists():
            return None
        data = self.path.read_bytes()
        plan = data[:-_DIGEST_BYTES]
        return plan if hashlib.sha256(plan).digest() == data[-_DIGEST_BYTES:] else None


@atexit.register
def prune() -> None:
    """Delete the forgotten engines, but none that this process has opened."""
    opened = list(_opened)
    for path in opened:
        _touch(path)
    for folder in {path.parent for path in opened}:
        with suppress(OSError):
            _prune(folder, time.time() - KEEP_DAYS * _DAY, {path.stem for path in opened})


def _touch(path: Path) -> None:
    with suppress(OSError):  # It is not built yet, or the cache is read-only.
        if path.stat().st_mtime < time.time():  # A clock that is not set yet would age it.
            os.utime(path)


def _prune(folder: Path, oldest: float, spared: set[str]) -> None:
    """Delete each engine, with its records, if none of its files has been touched since `oldest`."""
    ours = {path: found[1] for path in folder.iterdir() if (found := _OUR_FILE.fullmatch(path.name))}
    in_use = spared | {key for path, key in ours.items() if path.stat().st_mtime >= oldest}
    for path, key in ours.items():
        if key not in in_use:
            log.debug("deleting %s, which has not been used for %d days", path, KEEP_DAYS)
            path.unlink(missing_ok=True)


def _seal(plan: bytes, gpu: str) -> bytes:
    return f"{hashlib.sha256(plan).hexdigest()} {gpu}\n".encode()
