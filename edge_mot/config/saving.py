"""Writing a site back to its file, in which only the keys that differ are touched, so that comments stay."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tomli
import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from edge_mot.config.site import Site, validated
from edge_mot.config.toml_lists import WrittenList
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import read_toml, write_atomically

_HEADER = r"[ \t]*\[\[?[ \t]*[A-Za-z][\w. \t]*\]\]?[ \t]*(?:#.*)?\n"
_TRAILING = r"(?:[ \t]*#.*\n)+(?=[ \t]*\n)"
"""Comments that touch the keys above them, and not the next header."""
_LEAD = r"(?:[ \t]*(?:#.*)?\n)*"
_ATTACHED = r"(?:^[ \t]*#(?![# \t]*(?:[\w.]+[ \t]*=|\[)).*\n)+\Z"
"""Comments that touch the header below them, unless they are keys or headers that have been commented out."""

Origins = Mapping[str, Sequence[int | None]]
"""For a list's key, such as `camera[gate].line`: the index that each item had, or None if it is new."""


def save_site(site: Site, path: Path, origins: Origins | None = None) -> None:
    """Where `origins` does not say which item of a list is which, it is judged by their likeness."""
    exists = path.is_file()
    text = path.read_bytes().decode("utf-8-sig") if exists else ""
    before = validated(read_toml(path), path).as_document() if exists else {}
    try:
        edited = _edited(text.replace("\r\n", "\n"), before, site.as_document(), origins or {})
        is_right = validated(tomli.loads(edited), path) == validated(site.as_document(), path)
    except (TOMLKitError, ValueError, EdgeMotError):
        is_right = False
    if not is_right:
        raise EdgeMotError(
            f"{path} is laid out in a way that cannot be rewritten; keep each camera's tables together"
        )
    write_atomically(path, (edited.replace("\n", "\r\n") if "\r\n" in text else edited).encode())


def _edited(text: str, before: dict[str, Any], after: dict[str, Any], origins: Origins) -> str:
    """To tomlkit, the comments above a table belong to the one before, and would move or go with that.

    So they are taken out, and each table carries the number of its own. A removed table takes
    those that are attached to it, and the rest stay behind.
    """
    leads: list[str] = []

    def take_out(match: re.Match[str]) -> str:
        leads.append(match["lead"])
        return f"{match['own'] or ''}{match['header']}#^{len(leads) - 1}\n"

    def put_back(match: re.Match[str]) -> str:
        if not match[2]:
            return "\n" * bool(match.start()) + match[1]
        number = first = int(match[2])
        while first and f"#^{first - 1}\n" not in match.string:
            first -= 1
        left = [re.sub(_ATTACHED, "", lead, flags=re.MULTILINE).rstrip() for lead in leads[first:number]]
        own = "\n" + leads[number].lstrip("\n") if any(left) else leads[number]
        return "".join(f"{lead}\n" for lead in left if lead) + own + match[1]

    # The ending is a table of its own for now, so that new ones come before the file's last comments.
    pattern = f"^(?P<own>{_TRAILING})?(?P<lead>{_LEAD})(?P<header>{_HEADER})"
    document = tomlkit.parse(
        re.sub(pattern, take_out, f"{text.rstrip()}\n\n[end]\n".lstrip(), flags=re.MULTILINE)
    )
    _update(document, before, after, "", origins)
    body = re.sub(
        r"^\[end\]\n(#\^[0-9]+\n)(.*)", r"\2[end]\n\1", document.as_string(), flags=re.MULTILINE | re.DOTALL
    )
    restored = re.sub(rf"^\n*({_HEADER})(?:#\^([0-9]+)\n)?", put_back, body, flags=re.MULTILINE)
    return restored.removesuffix("[end]\n").strip("\n") + "\n"


def _update(table: Any, before: dict[str, Any], after: dict[str, Any], path: str, origins: Origins) -> None:
    for key in before.keys() - after.keys():
        del table[key]
    for key, new in after.items():
        old, written, own = before.get(key), table.get(key), f"{path}.{key}".lstrip(".")
        if new == old:
            continue
        if isinstance(old, dict):
            _update(written, old, new, own, origins)
        elif isinstance(written, Array) and isinstance(new, list):
            if key == "crop" and len(written) == 2:  # It may be written as two corners.
                old, new = written.unwrap(), [new[:2], new[2:]]
            table[key] = tomlkit.value(_rewritten(written.as_string(), old, new, own, origins))
        elif old and new and isinstance(written, list):
            _update_tables(written, old, new, own, origins)
        else:
            table[key] = new


def _update_tables(tables: Any, before: list[Any], after: list[Any], path: str, origins: Origins) -> None:
    kept = origins.get(path) or _likely_origins(before, after)
    for place, new in zip(kept, after, strict=True):
        if place is not None:
            _update(tables[place], before[place], new, f"{path}[{new.get('name')}]", origins)
    if list(kept) != list(range(len(before))):
        written = list(tables)
        tables.clear()
        tables.extend(
            new if place is None else written[place] for place, new in zip(kept, after, strict=True)
        )


def _rewritten(text: str, before: Any, after: Any, path: str, origins: Origins) -> str:
    """The text of a value, changed no more than it must be."""
    if before == after:
        return text
    if isinstance(before, dict):
        table = tomlkit.value(text)
        _update(table, before, after, f"{path}[{after.get('name')}]", origins)
        return table.as_string()
    if not text.startswith("[") or len((written := WrittenList(text)).items) != len(before):
        return _inline(after)
    kept = origins.get(path) or _likely_origins(before, after)
    own = path if after and isinstance(after[0], dict) else ""
    texts = [
        _inline(new) if old is None else _rewritten(written.items[old].text, before[old], new, own, origins)
        for old, new in zip(kept, after, strict=True)
    ]
    return written.with_items(kept, texts)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_inline(own)}" for key, own in value.items()) + "}"
    return str(tomlkit.item(value).as_string())


def _likely_origins(before: list[Any], after: list[Any]) -> list[int | None]:
    """Pairs off the items, the most alike first. A number is known by its place alone."""
    if all(isinstance(item, int | float) for item in before + after):
        return [place if place < len(before) else None for place in range(len(after))]
    if _are_points(before + after) and before and after and not any(point in before for point in after):
        after = (after + np.mean(before, axis=0) - np.mean(after, axis=0)).tolist()  # It has been dragged.
    pairs = product(enumerate(before), enumerate(after))
    costs = sorted((_unlikeness(old, new), abs(i - j), i, j) for (i, old), (j, new) in pairs)
    kept: dict[int, int] = {}
    for cost, _, old, new in costs:
        if cost < math.inf and new not in kept and old not in kept.values():
            kept[new] = old
    return [kept.get(place) for place in range(len(after))]


def _unlikeness(old: Any, new: Any) -> float:
    """Infinite if the new one is no edit of the old one."""
    if old == new:
        return 0
    if _are_points([old, new]):
        return math.dist(old, new)
    if isinstance(old, list):
        shared = sum(point in old for point in new)
        return 1 / shared if shared else math.inf
    if not isinstance(old, dict):
        return math.inf
    key = "points" if "points" in old else "metres"
    if old | {"name": ""} == new | {"name": ""}:
        return 1
    if old.get("name") == new.get("name"):
        return 2
    return 3 + _unlikeness(old[key], new[key]) if key in old else math.inf


def _are_points(items: list[Any]) -> bool:
    return all(isinstance(item, list) and isinstance(item[0], int | float) for item in items)
