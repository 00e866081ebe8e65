"""A model-labelled sequence's record of which video it was cut from, and what labelled it."""

import json
from pathlib import Path
from typing import NamedTuple

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically

PROVENANCE_FILE = "model-labelled.json"


class Provenance(NamedTuple):
    """The contents of a sequence's `PROVENANCE_FILE`: where it was cut from, and what labelled it."""

    video: str
    first_frame: int
    """In that video, counting from 1."""
    request: str
    """What labelled it."""
    found_nothing: bool = False
    """Without this, labels that are empty were emptied by the user."""


def video_name(footage: Path) -> str:
    """What a video's labels are called."""
    return footage.resolve().name if footage.is_dir() else footage.stem


def write_provenance(folder: Path, provenance: Provenance) -> None:
    write_atomically(folder / PROVENANCE_FILE, json.dumps(provenance._asdict(), indent=1).encode())


def read_provenance(folder: Path) -> Provenance | None:
    """A sequence's record, or None if it is not model-labelled."""
    if not (folder / PROVENANCE_FILE).exists():
        return None
    try:
        provenance = Provenance(**json.loads((folder / PROVENANCE_FILE).read_text(encoding="utf-8-sig")))
        return provenance._replace(video=str(provenance.video), first_frame=int(provenance.first_frame))
    except (ValueError, TypeError) as error:
        raise EdgeMotError(f"{folder / PROVENANCE_FILE} is damaged") from error
