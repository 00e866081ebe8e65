"""MOTChallenge text: `frame,id,x,y,w,h,…`, the form of detections, results and ground truth alike."""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError

_LAYOUT = "frame,id,x,y,w,h"
_ROW = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,%s\n"  # It takes half the time of an f-string.
_MIN_COLUMNS = 6
_MAX_TITLE_LINES = 20
_PLAIN_LINE = re.compile(r"[-0-9.,]*[0-9]\n")
_PLAIN_LINES = re.compile(r"[0-9][-0-9.,\n]*\n")
_MAX_LINE, _BLOCK_LINES = 65536, 256
_MAX_FRAMES = 10_000_000

# What people call the first seven columns, in lower case and with letters and digits alone.
_COLUMN_NAMES = (
    {"frame", "frameid", "framenumber", "frameno", "frameindex"},
    {"id", "trackid", "objectid", "identity"},
    {"x", "left", "bbleft", "bboxleft", "x1", "xmin"},
    {"y", "top", "bbtop", "bboxtop", "y1", "ymin"},
    {"w", "width", "bbwidth", "bboxwidth"},
    {"h", "height", "bbheight", "bboxheight"},
    {"score", "conf", "confidence", "consider"},
)


class _BadLineError(Exception):
    """An error in one line, to which the reader adds the line's number."""


def read_rows(path: str | PathLike[str]) -> NDArray[np.float64]:
    """Read a file into one row per box, with all the file's columns, in the file's order.

    Commas, semicolons, tabs, bars or spaces may separate the values. Empty rows, `#` comments, a title and
    a header are skipped; a header that names the columns in another order is obeyed. A file with no rows
    gives shape (0, 10). Frame numbers are whole and not negative; other values may be NaN.
    """
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            return _parse(iter(lambda: file.readline(_MAX_LINE), ""), str(path))
    except OSError as error:
        raise EdgeMotError(f"cannot read {path}: {error.strerror}") from error


def check_frame_numbers(table: NDArray[np.float64], path: str | PathLike[str]) -> None:
    """Refuse rows whose frame numbers start from 0, or are implausibly high."""
    if (table[:, 0] < 1).any():
        raise EdgeMotError(f"{path} has a frame 0, but frames count from 1; add 1 to its first column")
    if (table[:, 0] > _MAX_FRAMES).any():
        raise EdgeMotError(f"{path} has frame {table[:, 0].max():.0f}; the limit is {_MAX_FRAMES:,} frames")


def format_row(frame: int, track_id: int, box: Iterable[float], score: float, hidden: bool = False) -> str:
    """One line of results, for a box given as x1, y1, x2, y2. A hidden one has visibility 0."""
    x1, y1, x2, y2 = box
    # The eighth column is no place for a class: TrackEval refuses results in which it is above 1.
    rest = "-1,0,-1" if hidden else "-1,-1,-1"
    return _ROW % (frame, track_id, x1, y1, x2 - x1, y2 - y1, score, rest)


def _parse(lines: Iterator[str], name: str) -> NDArray[np.float64]:
    table, number = _Table(), 0
    while block := list(islice(lines, _BLOCK_LINES if table.width else 1)):
        for offset, line in enumerate(() if table.add_plain(block) else block, 1):
            if "\0" in line or len(line) == _MAX_LINE:
                raise EdgeMotError(f"{name} is not MOTChallenge text: it must be UTF-8 rows of {_LAYOUT},…")
            try:
                table.add(line)
            except _BadLineError as error:
                raise EdgeMotError(f"{name}, line {number + offset}: {error}") from None
        number += len(block)
        if len(table.titles) > _MAX_TITLE_LINES:
            break
    if table.width:
        return np.array(table.values).reshape(table.count, -1)
    if table.order is None and any(not cells[0].startswith("#") for cells in table.titles):
        raise EdgeMotError(f"{name} is not MOTChallenge text: it has no rows of {_LAYOUT},…")
    return np.empty((0, 10))


class _Table:
    """A parser's state: the rows that have been read so far, and the layout of their columns."""

    def __init__(self) -> None:
        self.values, self.count, self.width = array("d"), 0, 0
        self.titles: list[list[str]] = []
        self.order: list[int] | None = None

    def add(self, line: str) -> None:
        cells = _split(line)
        if not cells or cells in self.titles or (self.width and cells[0].startswith("#")):
            return
        if not self.width and _is_title(cells):
            self.order = _column_order(cells) or self.order
            self.titles.append(cells)
            return
        self.values.extend(_numbers(cells, self.width, self.order))
        self.width, self.count = len(cells), self.count + 1

    def add_plain(self, lines: list[str]) -> bool:
        """Add many lines at once, which is several times as quick, if all are sound rows with commas."""
        if not self.width or self.order is not None or not _PLAIN_LINES.fullmatch("".join(lines)):
            return False
        try:
            rows = np.loadtxt(lines, delimiter=",", ndmin=2)
        except ValueError:
            return False
        if rows.shape != (len(lines), self.width) or (rows[:, 0] < 0).any() or (rows[:, 0] % 1).any():
            return False
        self.values.frombytes(rows.tobytes())
        self.count += len(rows)
        return True


def _split(line: str) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    if _PLAIN_LINE.fullmatch(line):
        return line.rstrip().split(",")
    line = line.rstrip().lstrip(" ").replace("−", "-")
    separator = next((mark for mark in ";\t|" if mark in line), None)
    if separator is None and "," in line and not re.search(r"\d\s+[-\d]", line):
        separator = ","
    cells = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True), [])
    # Beside another separator, a comma can only be a decimal comma.
    cells = [cell.strip().strip(",").replace(",", ".") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _is_title(cells: list[str]) -> bool:
    if len(cells) >= _MIN_COLUMNS and _is_number(cells[0]):
        return False
    return cells[0].startswith("#") or 2 * sum(map(_is_number, cells)) <= len(cells)


def _column_order(header: list[str]) -> list[int] | None:
    """Where a header puts each column, or None for a line that is not a header."""
    names = [re.sub(r"[^a-z0-9]", "", cell.lower()) for cell in header]
    if len(names) < _MIN_COLUMNS:
        return None
    if {"x2", "xmax", "right", "cx", "xc", "xcenter", "centerx"} & set(names):
        raise _BadLineError(f"the header names corners or centres, but the columns must be {_LAYOUT},…")
    # The first match counts: the standard header ends with a second x and y, the place in the world.
    found = [next((i for i, name in enumerate(names) if name in known), None) for known in _COLUMN_NAMES]
    order = [place for place in found if place is not None]
    if None not in found[:_MIN_COLUMNS]:
        return order + [place for place in range(max(order), len(names)) if place not in order]
    if len(order) >= 3 and any(place not in (None, i) for i, place in enumerate(found[:_MIN_COLUMNS])):
        raise _BadLineError(f"the header does not name the columns {_LAYOUT},…")
    return None


def _numbers(cells: list[str], width: int, order: list[int] | None) -> list[float]:
    if width and len(cells) != width:
        hint = "; is the row cut short?" if len(cells) < width else ""
        raise _BadLineError(f"{len(cells)} values, where the rows above have {width}{hint}")
    if len(cells) < _MIN_COLUMNS:
        raise _BadLineError(f"{len(cells)} values, but a row needs at least {_LAYOUT}")
    if order is not None:
        if len(cells) <= max(order[:_MIN_COLUMNS]):
            raise _BadLineError(f"{len(cells)} values, fewer than the header names")
        cells = [cells[place] for place in order if place < len(cells)] + cells[max(order) + 1 :]
    try:
        row = [float(cell) for cell in cells]
    except ValueError:
        column, cell = next((i, cell) for i, cell in enumerate(cells, 1) if not _is_number(cell))
        raise _BadLineError(f"value {column}, {cell[:40]!r}, is not a number") from None
    if not (row[0].is_integer() and row[0] >= 0):
        raise _BadLineError(f"the frame number must be whole and not negative, not {cells[0]}")
    return row
