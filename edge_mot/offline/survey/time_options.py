"""The options by which a user says when the recordings began."""

from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path


@dataclass(frozen=True)
class TimeOptions:
    """What the user has said about the recordings' times."""

    zone: tzinfo | None = None
    """The site's."""
    start: float | None = None
    recorder_zone: tzinfo | None = None
    pattern: str | None = None
    starts: Path | None = None
    joined: bool = False
