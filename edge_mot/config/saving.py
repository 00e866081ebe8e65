"""Writing a site back to its file, in which only the keys that differ are touched, so that comments stay."""

import re
from difflib import SequenceMatcher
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
_TRAILING = r"(?:[ \t]*#.*\n)+(?=[ \t]*\n)"
"""Comments that touch the keys above them, and not the next header."""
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
    """To tomlkit, the comments above a table belong to the one before, and would move or go with that.

    So they are taken out, and each table carries the number of its own. A removed table's stay behind.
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
        return "".join(lead for lead in leads[first:number] if lead.strip()) + leads[number] + match[1]

    # The ending is a table of its own for now, so that new ones come before the file's last comments.
    pattern = f"^(?P<own>{_TRAILING})?(?P<lead>{_LEAD})(?P<header>{_HEADER})"
    document = tomlkit.parse(
        re.sub(pattern, take_out, f"{text.rstrip()}\n\n[end]\n".lstrip(), flags=re.MULTILINE)
    )
    _update(document, before, after)
    body = re.sub(
        r"^\[end\]\n(#\^[0-9]+\n)(.*)", r"\2[end]\n\1", document.as_string(), flags=re.MULTILINE | re.DOTALL
    )
    restored = re.sub(rf"^\n*({_HEADER})(?:#\^([0-9]+)\n)?", put_back, body, flags=re.MULTILINE)
    return restored.removesuffix("[end]\n").strip("\n") + "\n"


def _update(table: Any, before: dict[str, Any], after: dict[str, Any]) -> None:
    for key in before.keys() - after.keys():
        del table[key]
    for key, new in after.items():
        old = before.get(key)
        if isinstance(old, dict):
            _update(table[key], old, new)
        elif old and new and isinstance(old, list) and isinstance(old[0], dict):
            _update_named(table[key], old, new)
        elif new != old and _are_lists(table.get(key), old, new):
            _update_list(table[key], old, new)
        elif new != old:
            table[key] = new


def _are_lists(written: Any, before: Any, after: Any) -> bool:
    """Whether the file has a list just as it was read. Some keys may be written in other forms."""
    return isinstance(written, list) and isinstance(after, list) and bool(before) and written == before


def _update_list(written: Any, before: Any, after: Any) -> None:
    """Item by item, since each may have a comment."""
    matcher = SequenceMatcher(None, list(map(repr, before)), list(map(repr, after)), autojunk=False)
    for tag, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        olds, news = before[start:end], after[new_start:new_end]
        for place in reversed(range(max(len(olds), len(news))) if tag != "equal" else range(0)):
            if place >= len(news):
                del written[start + place]
            elif place >= len(olds):
                written.insert(end, news[place])
            elif _are_lists(written[start + place], olds[place], news[place]):
                _update_list(written[start + place], olds[place], news[place])
            else:
                written[start + place] = news[place]


def _update_named(tables: Any, before: list[dict[str, Any]], after: list[dict[str, Any]]) -> None:
    """A new name stands for one that has gone, so that a renamed table keeps its comments."""
    places = {old["name"]: place for place, old in enumerate(before)}
    gone = (place for name, place in places.items() if name not in [new["name"] for new in after])
    kept = [places[new["name"]] if new["name"] in places else next(gone, None) for new in after]
    for place, new in zip(kept, after, strict=True):
        if place is not None:
            _update(tables[place], before[place], new)
    if kept != list(range(len(before))):
        written = list(tables)
        tables.clear()
        tables.extend(
            new if place is None else written[place] for place, new in zip(kept, after, strict=True)
        )
