"""Reading rows straight from the pages of an SQLite file, as its published file format lays them out.

SQLite finds a row by way of the first page and of each page above the row's own, so one bad page there hides
a whole table. Read like this, a bad page costs only the rows that are on it.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from edge_mot.outputs.store.schema import PAGE_BYTES, Values

_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8)
_LEAST_LOCAL = (PAGE_BYTES - 12) * 32 // 255 - 23
_MOST_LOCAL = {_TABLE_LEAF: PAGE_BYTES - 35} | dict.fromkeys(
    (_INDEX_BRANCH, _INDEX_LEAF), (PAGE_BYTES - 12) * 64 // 255 - 23
)
_DEEPEST = 20
_BAD_BYTES = (ValueError, IndexError, struct.error)


class Pages:
    """A file whose pages are numbered from 1."""

    def __init__(self, file: BinaryIO) -> None:
        self._descriptor = file.fileno()
        self._count = -(-os.fstat(self._descriptor).st_size // PAGE_BYTES)

    def rows(self) -> Iterator[Values]:
        """Those of every table and index, from every page in use. The caller must tell which are sound."""
        free = self._free_pages()
        for number in range(2, self._count + 1):
            if number not in free:
                yield from (cell[1:] for cell in self._cells(number) if isinstance(cell, tuple))

    def table(self, root: int) -> Iterator[Values | None]:
        """One table's rows in order, each after its rowid or None; and a None wherever some are lost."""
        seen = set()

        def below(number: int, depth: int) -> Iterator[Values | None]:
            is_loop = number in seen or depth > _DEEPEST
            seen.add(number)
            for cell in [None] if is_loop else self._cells(number):
                yield from below(cell, depth + 1) if isinstance(cell, int) else [cell]

        return below(root, 0)

    def _page(self, number: int) -> bytes:
        with suppress(OSError):  # A bad sector.
            return os.pread(self._descriptor, PAGE_BYTES, (number - 1) * PAGE_BYTES)
        return b""

    def _free_pages(self) -> set[int]:
        """A write that was rolled back may have left rows on them."""
        free, trunk = set[int](), int.from_bytes(self._page(1)[32:36], "big")
        with suppress(struct.error):
            while trunk and trunk not in free:
                following, count = struct.unpack_from(">II", page := self._page(trunk))
                leaves = struct.unpack_from(f">{count}I", page, 8)
                if max(following, 0, *leaves) > self._count:
                    break
                free.update((trunk, *leaves))
                trunk = following
        return free

    def _cells(self, number: int) -> Iterator[Values | int | None]:
        """A page's rows and the numbers of the pages below it, in order, with a None for what is bad."""
        page = self._page(number)
        if len(page) < 12 or page[0] not in (_TABLE_BRANCH, *_MOST_LOCAL):
            yield None
            return
        kind, count = page[0], min(int.from_bytes(page[3:5], "big"), (len(page) - 12) // 2)
        is_branch = kind in (_INDEX_BRANCH, _TABLE_BRANCH)
        for at in struct.unpack_from(f">{count}H", page, 12 if is_branch else 8):
            if is_branch:
                yield int.from_bytes(page[at : at + 4], "big")
            if kind != _TABLE_BRANCH:
                try:
                    yield self._row(page, at + 4 * is_branch)
                except _BAD_BYTES:
                    yield None
        if is_branch:
            yield int.from_bytes(page[8:12], "big")

    def _row(self, page: bytes, at: int) -> Values:
        size, at = _varint(page, at)
        values: list[Any] = [None]
        if page[0] == _TABLE_LEAF:
            values[0], at = _varint(page, at)
        record = self._record(page, at, size)
        header_end, at = _varint(record, 0)
        start = header_end
        while at < header_end:
            kind, at = _varint(record, at)
            if kind >= 12:
                data = record[start : (start := start + (kind - 12) // 2)]
                values.append(data.decode() if kind % 2 else data)
            elif kind == 7:
                values += struct.unpack_from(">d", record, start)
                start += 8
            elif kind in (0, 8, 9):
                values.append(kind - 8 if kind else None)
            else:
                data = record[start : (start := start + _INTEGER_BYTES[kind])]
                values.append(int.from_bytes(data, "big", signed=True))
        if start != size or len(record) != size:
            raise ValueError("the record's length is wrong")
        return tuple(values)

    def _record(self, page: bytes, at: int, size: int) -> bytes:
        """A long one goes on in a chain of overflow pages."""
        if size <= _MOST_LOCAL[page[0]]:
            return page[at : at + size]
        local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % (PAGE_BYTES - 4)
        local = local if local <= _MOST_LOCAL[page[0]] else _LEAST_LOCAL
        record, seen = bytearray(page[at : at + local]), {0}
        (number,) = struct.unpack_from(">I", page, at + local)
        while len(record) < size and number not in seen:
            seen.add(number)
            (number,) = struct.unpack_from(">I", overflow := self._page(number))
            record += overflow[4:]
        return bytes(record[:size])


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[at + 8], at + 9
