"""Files that a later run may use, if they are whole and this same code made them."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

from edge_mot.core.files import replacing, write_atomically

_PACKAGE = Path(__file__).parents[2]
_BLOCK = 1 << 20


def keep(path: Path, write: Callable[[IO[bytes]], dict[str, Any]]) -> dict[str, Any]:
    """What `write` returns is kept beside the file, with a checksum of both and of the code."""
    with replacing(path) as file:
        facts: dict[str, Any] = json.loads(json.dumps(write(file)))
    write_atomically(
        path.with_suffix(".json"), json.dumps(facts | {"checksum": _checksum(path, facts)}).encode()
    )
    return facts


def recall(path: Path) -> dict[str, Any] | None:
    """What was kept beside the file, or None if it has to be made again."""
    with suppress(OSError, ValueError):
        facts = json.loads(path.with_suffix(".json").read_bytes())
        if isinstance(facts, dict) and facts.pop("checksum", None) == _checksum(path, facts):
            return facts
    return None


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()


@cache
def code_digest(kind: str) -> str:
    """A digest of the package's files that match a pattern. Its version is the same for many commits."""
    return digest_of(repr(sorted(map(file_digest, _PACKAGE.rglob(kind)))))


def _checksum(path: Path, facts: dict[str, Any]) -> str:
    return digest_of(repr((code_digest("*.py"), code_digest("*.so"), path.name, file_digest(path), facts)))
