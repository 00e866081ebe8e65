"""The check that no output would overwrite an input, which every command makes before it writes."""

from collections.abc import Iterable
from os import PathLike
from os.path import realpath
from pathlib import Path

from edge_mot.core.errors import EdgeMotError


def check_outputs(
    outputs: Iterable[str | PathLike[str]], inputs: Iterable[str | PathLike[str] | None]
) -> None:
    """Refuse an output that is one of the input files under any name, or that is given twice.

    Links count as the file that they lead to. An input that is None is ignored. Nothing is written.
    """
    taken = {_identity(Path(path)): path for path in inputs if path is not None}
    seen = set()
    for output in outputs:
        identity = _identity(Path(output))
        if identity in taken:
            raise EdgeMotError(f"{output} would overwrite the input {taken[identity]}; choose another output")
        if identity in seen:
            raise EdgeMotError(f"{output} is given as an output twice")
        seen.add(identity)


def _identity(path: Path) -> tuple[int, int] | str:
    try:
        status = path.stat()
    except OSError:
        return realpath(path)
    return status.st_dev, status.st_ino
