"""Reading a site from a TOML file."""

import difflib
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from edge_mot.config.disagreements import disagreements
from edge_mot.config.mistakes import ConfigError, keys_of, table_under
from edge_mot.config.site import Site, validated
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import read_toml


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
    if not for_history and (mistakes := list(disagreements(site))):
        raise ConfigError(path, mistakes)
    return site


def load_state_dir(path: Path) -> Path:
    """That key alone, so that a mistake elsewhere, which a running daemon has refused, stops no backup."""
    document = read_toml(path)
    keys = [key for key in document if difflib.get_close_matches(key.lower(), ["state_dir"])]
    if not keys and "state_dir" in str(document):  # It may have slipped into a table.
        return load_site(path, for_history=True).state_dir
    return validated({key: document[key] for key in keys}, path).state_dir


def _drop_unknown(document: Any, table: type[BaseModel]) -> None:
    for one in document if isinstance(document, list) else [document]:
        for key in list(one) if isinstance(one, dict) else ():
            if under := table_under(table, key):
                _drop_unknown(one[key], under)
            elif key not in keys_of(table) and not difflib.get_close_matches(
                key.lower(), ["state_dir", "timezone"]
            ):
                del one[key]
