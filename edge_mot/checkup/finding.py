"""One line of the report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """What was found of one part of the machine."""

    subject: str
    state: str
    fix: str | None = None
    """What to do, if something is wrong."""
