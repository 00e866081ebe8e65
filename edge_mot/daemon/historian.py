"""Answering questions about the past in a process of its own, whose work can delay no frame.

Run as a program, it is that process. It ends when the daemon does, or has not been asked for a while.
"""

import json
import pickle
import select
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.machine import give_way
from edge_mot.outputs.store.history import read_heat_map, read_history
from edge_mot.outputs.tables import count_lines, count_values

_IDLE_SECONDS = 600.0
_MOST_ROWS = 30_000
_FILTERS = ("camera", "kind", "name", "class")
_KEYS = ("every", "since", "until", "by_class", "format", *_FILTERS)


class Historian:
    """The daemon's end. Any thread may ask, and they take turns."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, question: str, site: Site, device: str, query: Mapping[str, str]) -> bytes:
        """For "history" or "heat", JSON or CSV. A mistake in the query is an EdgeMotError."""
        with self._lock:
            for _ in range(2):  # It may have ended since the last question.
                if self._process is None:
                    pipe = subprocess.PIPE
                    self._process = subprocess.Popen(
                        [sys.executable, "-m", __name__], stdin=pipe, stdout=pipe
                    )
                with suppress(OSError, EOFError, pickle.UnpicklingError):
                    assert self._process.stdin and self._process.stdout
                    pickle.dump((question, site, device, dict(query)), self._process.stdin)
                    self._process.stdin.flush()
                    if isinstance(answer := pickle.load(self._process.stdout), str):
                        raise EdgeMotError(answer)
                    return bytes(answer)
                self.close()
        raise OSError("the process that reads the history has failed; see the log")

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


def _check_keys(query: Mapping[str, str], keys: Sequence[str]) -> None:
    for key in query.keys() - set(keys):
        raise EdgeMotError(f"there is no parameter {key!r}; they are {', '.join(keys)}")


def _heat(site: Site, query: Mapping[str, str]) -> bytes:
    _check_keys(query, ("area", "since", "until"))
    since, until, heat = read_heat_map(site, query["area"], query.get("since"), query.get("until"))
    span = {"since": since.isoformat(timespec="seconds"), "until": until.isoformat(timespec="seconds")}
    return json.dumps({"cell": heat.cell, "cells": heat.cells()} | span).encode()


def _history(site: Site, device: str, query: Mapping[str, str]) -> bytes:
    _check_keys(query, _KEYS)
    only = {key: query[key] for key in _FILTERS if key in query}
    by_class = query.get("by_class", "0") not in ("0", "false") or "class" in only
    span = query.get("every", "hour"), query.get("since"), query.get("until")
    rows = read_history(site, *span, by_class=by_class, only=only, most_rows=_MOST_ROWS)
    if query.get("format") == "csv":
        return "".join(count_lines(rows, device, by_class)).encode()
    return json.dumps([count_values(row, device) for row in rows]).encode()


def _serve() -> None:
    give_way()
    while select.select([sys.stdin], [], [], _IDLE_SECONDS)[0]:
        question, site, device, query = pickle.load(sys.stdin.buffer)
        try:
            answer: bytes | str = _heat(site, query) if question == "heat" else _history(site, device, query)
        except EdgeMotError as error:
            answer = str(error).replace("--", "")
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        _serve()
