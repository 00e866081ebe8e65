"""Options that several commands take."""

import re

from edge_mot.errors import EdgeMotError


def parse_size(text: str | None) -> tuple[int, int] | None:
    """`--size` as width and height. One number means a square."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*([1-9][0-9]{0,5})\s*(?:[x×*,]\s*([1-9][0-9]{0,5})\s*)?", text.lower())
    if match is None:
        raise EdgeMotError(f"--size must be WIDTHxHEIGHT, such as 1088x608, not {text!r}")
    return int(match[1]), int(match[2] or match[1])
