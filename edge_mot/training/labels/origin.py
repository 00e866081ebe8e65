"""A model-labelled sequence's record of which video it was cut from, and what labelled it."""

import json
from pathlib import Path
from typing import NamedTuple

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically

ORIGIN_FILE = "model-labelled.json"


class Origin(NamedTuple):
    """The contents of a sequence's `ORIGIN_FILE`: where it was cut from, and what labelled it."""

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


def write_origin(folder: Path, origin: Origin) -> None:
    write_atomically(folder / ORIGIN_FILE, json.dumps(origin._asdict(), indent=1).encode())


def read_origin(folder: Path) -> Origin | None:
    """None for a sequence that is not model-labelled."""
    if not (folder / ORIGIN_FILE).exists():
        return None
    try:
        origin = Origin(**json.loads((folder / ORIGIN_FILE).read_text(encoding="utf-8-sig")))
        return origin._replace(video=str(origin.video), first_frame=int(origin.first_frame))
    except (ValueError, TypeError) as error:
        raise EdgeMotError(f"{folder / ORIGIN_FILE} is damaged") from error
