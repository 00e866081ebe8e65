"""Lists and sizes as people type them. A mistake is a ValueError that says the fix."""

import re

from edge_mot.core.types import Size


def parse_names(value: object) -> list[str]:
    """From "person,car", or a list of names and numbers."""
    parts = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if not all(type(part) in (str, int) for part in parts):
        raise ValueError('write a list of names, such as ["person", "car"]')
    pieces = re.split("[,;]", value) if isinstance(value, str) else map(str, parts)
    return [name for piece in pieces if (name := piece.strip())]


def parse_size(value: object) -> Size:
    """From "1088x608" or a pair. One number means a square."""
    sides = value if isinstance(value, list | tuple) else re.split("[xX×*,]", str(value))
    if len(sides) not in (1, 2) or not all(re.fullmatch(r"\s*[1-9][0-9]{0,5}\s*", str(n)) for n in sides):
        raise ValueError("write WIDTHxHEIGHT, such as 1088x608")
    return int(sides[0]), int(sides[-1])
