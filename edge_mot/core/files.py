"""Reading a TOML file, recognising a file, and writing one that a power cut cannot tear."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import tomli

from edge_mot.core.errors import EdgeMotError

_LARGEST_TOML = 1 << 20
_SAMPLE_BYTES = 1 << 20


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            if len(data := file.read(_LARGEST_TOML + 1)) > _LARGEST_TOML:
                raise EdgeMotError(f"{path} is over 1 MB, which is too large for a config or a recipe")
        return tomli.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise EdgeMotError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise EdgeMotError(f"{path} is not UTF-8 text (at line {line}): save it as UTF-8") from error
    except ValueError as error:
        raise EdgeMotError(f"{path} has a TOML syntax error: {error}") from error


def fingerprint(path: Path) -> str:
    """What tells a file from another, whatever its name: its size and both ends."""
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(_SAMPLE_BYTES))
        file.seek(max(path.stat().st_size - _SAMPLE_BYTES, 0))
        digest.update(file.read() + str(file.tell()).encode())
    return digest.hexdigest()[:32]


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file so that a reader finds the old one or the new one, never a part."""
    if path.exists() and not path.is_file():  # Renaming would replace a pipe or a device.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.partial")
    try:
        # Never written through, since the service may have left a link there.
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            with suppress(FileNotFoundError, PermissionError):  # It may be private, and a service's to read.
                shutil.copymode(path, partial)
                shutil.chown(partial, path.stat().st_uid, path.stat().st_gid)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        sync_folder(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file's contents are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    """Wait until its files' names are on the disk. Until then, a power cut can undo a renaming."""
    try:
        sync(folder)
    except OSError as error:  # Some file systems cannot sync a folder, and some folders may not be read.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise
