"""The folder of evidence: what is in it, and when that is deleted."""

import json
import logging
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import sync, write_atomically
from edge_mot.core.types import Size
from edge_mot.outputs.encoder import VideoEncoder
from edge_mot.outputs.file import OutputFile
from edge_mot.outputs.privacy import Privacy

log = logging.getLogger(__name__)

MOST_ITEMS = 50_000
_SPARE_SHARE, _MOST_SPARE = 0.2, 2 << 30
"""What is left free on the disk: that share of it, or that many bytes if they are fewer."""
_BLOCK = 4096
_LARGEST_CLIP = 2_000_000
_SUFFIXES = ".jpg", ".mp4", ".json"
_shared = lru_cache(maxsize=1024)(lambda privacy: privacy)


class NoRoomError(EdgeMotError):
    """The disk is too full for evidence, even with none on it."""


class Key(NamedTuple):
    """What names an item's files. An alert's number is its event's ID."""

    kind: Literal["alert", "check"]
    number: int


@dataclass(frozen=True, slots=True)
class Item:
    """What is kept in memory of an alert or a check."""

    place: str
    camera: str | None
    """The camera whose pictures it has."""
    privacy: Privacy
    """What those hide."""
    running: float
    """The state's running time when it was made, by which it is deleted."""
    days: float


@contextmanager
def open_video(path: Path, size: Size, fps: float) -> Iterator[VideoEncoder]:
    """On the caller's thread alone, and of no finer a quality than the stills that it is made from."""
    with (
        closing(OutputFile(path)) as file,
        closing(VideoEncoder(file, size, fps, threads=1, crf=29)) as encoder,
    ):
        yield encoder


class Archive:
    """Each item is a JSON file, with perhaps a picture and a video beside it. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.is_short_of_room = False
        """The last to be deleted went before its time."""
        self.lock = threading.RLock()
        self._items: dict[Key, Item] = {}
        """Oldest first."""

    def load(self, running: float) -> None:
        """Read the folder. What a crash has left unfinished, or is too damaged to be dated, is deleted."""
        self.folder.mkdir(0o700, exist_ok=True)
        items, files = {}, defaultdict(list)
        for path in self.folder.glob("*-[0-9]*"):
            kind, _, number = path.stem.lstrip(".").partition("-")
            if kind in ("alert", "check") and path.suffix == ".partial":
                path.unlink()
            elif kind in ("alert", "check") and number.isdecimal():
                files[Key(kind, int(number))].append(path)  # type: ignore[arg-type]
        for key, paths in files.items():
            try:
                kept = json.loads(self.path(key, ".json").read_bytes())["kept"]
                privacy = _shared(Privacy.from_lists(*kept["privacy"]))
                made, days = float(kept["running"]), float(kept["days"])
                items[key] = Item(kept["place"], kept["camera"], privacy, made, days)
            except (FileNotFoundError, ValueError, KeyError, TypeError):
                for path in paths:
                    path.unlink()
        with self.lock:
            self._items = dict(sorted(items.items(), key=lambda pair: (pair[1].running, pair[0])))
        for key, item in items.items():
            if item.running > running and self.get(key):  # The state has been replaced by an earlier one.
                self._items[key] = replace(item, running=running)
                with suppress(NoRoomError):
                    self.amend(key, {})

    def get(self, key: Key) -> Item | None:
        return self._items.get(key)

    def items(self) -> dict[Key, Item]:
        with self.lock:
            return self._items.copy()

    def path(self, key: Key, suffix: str) -> Path:
        return self.folder / f"{key.kind}-{key.number}{suffix}"

    def read(self, key: Key) -> dict[str, Any] | None:
        """What was saved with an item, if it is still there and can be read."""
        try:
            record: dict[str, Any] = json.loads(self.path(key, ".json").read_bytes())["record"]
        except (FileNotFoundError, ValueError):
            return None
        return record

    def save(self, key: Key, item: Item, record: dict[str, Any]) -> None:
        kept = {name: getattr(item, name) for name in Item.__slots__}
        with self.lock:
            self.write(key, ".json", json.dumps({"kept": kept, "record": record}).encode())
            self._items[key] = replace(item, privacy=_shared(item.privacy))

    def amend(self, key: Key, changes: dict[str, Any], privacy: Privacy | None = None) -> None:
        """Change an item, unless it has been deleted."""
        with self.lock:
            if (item := self.get(key)) and (record := self.read(key)) is not None:
                self.save(key, replace(item, privacy=privacy or item.privacy), record | changes)

    def write(self, key: Key, suffix: str, data: bytes) -> None:
        with self.lock:
            self.make_room(len(data), key)
            write_atomically(self.path(key, suffix), data)

    @contextmanager
    def writing_video(self, key: Key, size: Size, fps: float) -> Iterator[VideoEncoder]:
        """An item's video, which takes the place of any that it had once it is whole."""
        path = self.path(key, ".mp4")
        partial = path.with_suffix(".partial")
        self.make_room(2 * path.stat().st_size if path.exists() else _LARGEST_CLIP, key)
        try:
            with open_video(partial, size, fps) as encoder:
                yield encoder
            sync(partial)
            with self.lock:
                if key in self._items:
                    partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def delete(self, key: Key, suffixes: tuple[str, ...] = _SUFFIXES) -> int:
        """Returns the bytes that this frees."""
        freed = 0
        with self.lock:
            for path in filter(Path.exists, (self.path(key, suffix) for suffix in suffixes)):
                freed += 512 * path.stat().st_blocks
                path.unlink()
            if ".json" in suffixes:
                self._items.pop(key, None)
        return freed

    def expire(self, expiry: Callable[[float], float], days: float | None) -> None:
        """`expiry` gives the running time up to which items are so many days old.

        With no `days`, each item has those that it was stored with.
        """
        expiry = lru_cache(expiry)
        for key, item in self.items().items():
            if item.running <= expiry(days or item.days):
                self.delete(key)
                self.is_short_of_room = False

    def make_room(self, size: int, sparing: Key | None = None) -> None:
        """Delete the oldest items until so many bytes fit. Checks go last: they took somebody's time."""
        with self.lock:
            self.folder.mkdir(0o700, exist_ok=True)
            disk = shutil.disk_usage(self.folder)
            spare = min(_SPARE_SHARE * disk.total, _MOST_SPARE)
            lacking = spare + size + _BLOCK - disk.free
            while lacking > 0 or len(self._items) > MOST_ITEMS:
                others = (
                    key
                    for kind in ("alert", "check")
                    for key in self._items
                    if key.kind == kind and key != sparing
                )
                if (oldest := next(others, None)) is None:
                    raise NoRoomError(f"nothing is stored while the disk has under {spare / 1e6:.0f} MB free")
                if not self.is_short_of_room:
                    log.warning("evidence: to make room, the oldest is deleted before its time")
                self.is_short_of_room = True
                lacking -= self.delete(oldest)
