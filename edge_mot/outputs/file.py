"""An output file that is readable at every moment."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from edge_mot.core.errors import EdgeMotError


class OutputFile:
    """A file that grows by whole records: one that does not fit on the disk is taken back.

    Opening proves that the file can be written, but what it held stays until the first `append`. So a run
    that fails to start destroys nothing, and leaves nothing behind.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._size: int | None = None
        self._failure: EdgeMotError | None = None
        try:
            self._is_new = not os.path.lexists(path)
            self._file = path.open("ab", buffering=0)
        except FileNotFoundError:
            raise EdgeMotError(f"cannot write {path}: the folder {path.parent} does not exist") from None
        except OSError as error:
            raise EdgeMotError(f"cannot write {path}: {error.strerror}") from error
        self._is_regular = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)

    def append(self, record: bytes) -> None:
        if self._failure:  # A smaller record might fit, and leave a hole before it.
            raise self._failure
        try:
            if self._size is None:
                self._size = 0
                self._trim()
            rest = memoryview(record)
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            with suppress(OSError):
                self._trim()
            self._failure = EdgeMotError(f"cannot write {self.path}: {error.strerror}")
            raise self._failure from error
        self._size += len(record)

    def close(self) -> None:
        try:
            self._file.close()
            if self._size is None and self._is_new:
                self.path.unlink(missing_ok=True)
        except OSError as error:
            raise EdgeMotError(f"cannot write {self.path}: {error.strerror}") from error

    def _trim(self) -> None:
        if self._is_regular:
            self._file.truncate(self._size)
