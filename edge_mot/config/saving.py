"""Writing a site back to its file, in which only the keys that differ are touched, so that comments stay."""

import re
from pathlib import Path
from typing import Any

import tomli
import tomlkit
from tomlkit.exceptions import TOMLKitError

from edge_mot.config.file import load_site
from edge_mot.config.site import Site, validated
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically

_HEADER = r"[ \t]*\[\[?[ \t]*[A-Za-z][\w. \t]*\]\]?[ \t]*(?:#.*)?\n"
_LEAD = r"(?:[ \t]*(?:#.*)?\n)*"


def save_site(site: Site, path: Path) -> None:
    exists = path.is_file()
    text = path.read_bytes().decode("utf-8-sig") if exists else ""
    before = load_site(path).as_document() if exists else {}
    try:
        edited = _edited(text.replace("\r\n", "\n"), before, site.as_document())
        is_right = validated(tomli.loads(edited), path) == validated(site.as_document(), path)
    except (TOMLKitError, ValueError, EdgeMotError):
        is_right = False
    if not is_right:
        raise EdgeMotError(
            f"{path} is laid out in a way that cannot be rewritten; keep each camera's tables together"
        )
    write_atomically(path, (edited.replace("\n", "\r\n") if "\r\n" in text else edited).encode())


def _edited(text: str, before: dict[str, Any], after: dict[str, Any]) -> str:
    """To tomlkit, the comments above a table belong to the one before. So they travel inside their own."""
    leads: list[str] = []

    def tuck(match: re.Match[str]) -> str:
        leads.append(match[1])
        return f"{match[2]}#^{len(leads) - 1}\n"

    def untuck(match: re.Match[str]) -> str:
        return (leads[int(match[2])] if match[2] else "\n" * bool(match.start())) + match[1]

    text += "\n" * (not text.endswith("\n") and bool(text))
    ending = re.search(f"^{_LEAD}\\Z", text, re.MULTILINE)
    body, tail = (text[: ending.start()], ending[0]) if ending and ending.start() else (text, "")
    document = tomlkit.parse(re.sub(f"^({_LEAD})({_HEADER})", tuck, body, flags=re.MULTILINE))
    _update(document, before, after)
    restored = re.sub(rf"^\n*({_HEADER})(?:#\^([0-9]+)\n)?", untuck, document.as_string(), flags=re.MULTILINE)
    return restored.rstrip("\n") + "\n" + tail


def _update(table: Any, before: dict[str, Any], after: dict[str, Any]) -> None:
    for key in before.keys() - after.keys():
        del table[key]
    for key, new in after.items():
        old = before.get(key)
        if isinstance(old, dict):
            _update(table[key], old, new)
        elif old and new and isinstance(old, list) and isinstance(old[0], dict):
            _update_named(table[key], old, new)
        elif new != old:
            table[key] = new


def _update_named(tables: Any, before: list[dict[str, Any]], after: list[dict[str, Any]]) -> None:
    """A new name stands for one that has gone, if their tables are otherwise the same."""
    places = {old["name"]: place for place, old in enumerate(before)}
    gone = [place for name, place in places.items() if name not in [new["name"] for new in after]]
    kept = []
    for new in after:
        renamed = (
            place for place in gone if place not in kept and before[place] | {"name": new["name"]} == new
        )
        kept.append(place := places.get(new["name"], next(renamed, None)))
        if place is not None:
            _update(tables[place], before[place], new)
    if kept != list(range(len(before))):
        written = list(tables)
        tables.clear()
        tables.extend(
            new if place is None else written[place] for place, new in zip(kept, after, strict=True)
        )
