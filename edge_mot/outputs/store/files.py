"""State files as wholes: opening one of any format, making a new one, and making that the state."""

import errno
import math
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import sync, sync_folder
from edge_mot.outputs.store.old_formats import Span, convert
from edge_mot.outputs.store.schema import (
    STATE_FILE,
    STATE_FORMAT,
    check_format,
    connect,
    create_tables,
    is_blank,
    noticing_damage,
)

_SPARE_BYTES = 1 << 20


@contextmanager
def in_present_format(
    database: sqlite3.Connection, path: Path, span: Span | None = None
) -> Iterator[sqlite3.Connection]:
    """The database itself; or if its format is older, a temporary copy of it all, or of a span of it."""
    with noticing_damage():
        is_present = check_format(database, path) == STATE_FORMAT
    if is_present:
        yield database
        return
    with closing(sqlite3.connect("", isolation_level=None)) as copy:
        create_tables(copy)
        with snapshot(database), snapshot(copy):
            convert(database, copy, span)
        yield copy


@contextmanager
def snapshot(database: sqlite3.Connection) -> Iterator[None]:
    """A transaction, in which no other writer changes anything."""
    with database:
        database.execute("BEGIN")
        yield


def format_of_state(path: Path) -> int | None:
    """None if there is no file, or a blank one."""
    if not path.exists():
        return None
    with closing(connect(path)) as database, noticing_damage():
        return None if is_blank(database) else check_format(database, path)


@contextmanager
def making(partial: Path, source: Path, task: str, growth: float = 1.0) -> Iterator[sqlite3.Connection]:
    """A new, empty database, to be filled from `source`. It is then on the disk, or else it is deleted."""
    partial.unlink(missing_ok=True)
    needed, free = source.stat().st_size * growth + _SPARE_BYTES, shutil.disk_usage(partial.parent).free
    no_room = EdgeMotError(
        f"{task} needs {math.ceil(needed / 1e6):,} MB of room in {partial.parent} for a new copy of "
        f"{source.name}, and {free // 10**6:,} MB are free: make room there; nothing has been changed"
    )
    if free < needed:
        raise no_room
    try:
        partial.touch(exist_ok=False)
        with closing(connect(partial)) as database:
            database.executescript(
                "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON"
            )
            yield database
        sync(partial)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if "disk is full" in str(error) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise no_room from error
        raise


def swap_in(new: Path, aside: Path) -> None:
    """Make a finished file the state, and keep the one that was there, with its journal."""
    path, ready = new.with_name(STATE_FILE), new.replace(_ready(new.parent))
    with suppress(FileNotFoundError):
        journal_of(path).rename(journal_of(aside))
    with suppress(FileNotFoundError):
        path.rename(aside)
    ready.rename(path)
    sync_folder(path.parent)


def finish_swap(folder: Path) -> None:
    """In case the power went in the middle of one."""
    if not (folder / STATE_FILE).exists() and _ready(folder).exists():
        _ready(folder).rename(folder / STATE_FILE)


def unused_name(folder: Path, word: str) -> Path:
    stem = f"{word}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (folder / f"{stem}{f'-{number}' * (number > 1)}.sqlite" for number in range(1, 1_000_000))
    return next(name for name in names if not name.exists())


def journal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def _ready(folder: Path) -> Path:
    return folder / f"{STATE_FILE}.new"
