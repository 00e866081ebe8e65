"""A site as a TOML file: reading it, and writing it back."""

import difflib
from os import PathLike
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from edge_mot.config.mistakes import ConfigError, keys_of, table_under
from edge_mot.config.site import Site, validated
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import read_toml, write_atomically


def load_site(path: str | PathLike[str], *, for_history: bool = False) -> Site:
    """Read and check a file. Its relative paths start from its own folder.

    `for_history` overlooks unknown keys and disagreements that cannot change how stored counts are read.
    """
    if not isinstance(path, str | PathLike):
        raise EdgeMotError(f"the config must be the path of a TOML file, not a {type(path).__name__}")
    document = read_toml(Path(path))
    if for_history:
        _drop_unknown(document, Site)
        document.pop("tracker", None)
    site = validated(document, path)
    if not for_history and (mistakes := list(site.disagreements())):
        raise ConfigError(path, mistakes)
    return site


def save_site(site: Site, path: Path) -> None:
    """Write a site. In a file that exists, only the keys that differ are touched, so its comments stay."""
    exists = path.is_file()
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if exists else "")
    _update(document, load_site(path).as_document() if exists else {}, site.as_document())
    write_atomically(path, document.as_string().encode())


def _update(table: Any, before: dict[str, Any], after: dict[str, Any]) -> None:
    for key in before.keys() - after.keys():
        del table[key]
    for key, new in after.items():
        old = before.get(key)
        if isinstance(old, dict):
            _update(table[key], old, new)
        elif old and new and isinstance(old, list) and isinstance(old[0], dict):  # Tables, each with a name.
            known = {one["name"]: (written, one) for written, one in zip(table[key], old, strict=True)}
            for one in new:
                if one["name"] in known:
                    _update(*known[one["name"]], one)
            if list(known) != [one["name"] for one in new]:
                table[key].clear()
                table[key].extend(known.get(one["name"], [one])[0] for one in new)
        elif new != old:
            table[key] = new


def _drop_unknown(document: Any, table: type[BaseModel]) -> None:
    for one in document if isinstance(document, list) else [document]:
        for key in list(one) if isinstance(one, dict) else ():
            if under := table_under(table, key):
                _drop_unknown(one[key], under)
            elif key not in keys_of(table) and not difflib.get_close_matches(
                key.lower(), ["state_dir", "timezone"]
            ):
                del one[key]
