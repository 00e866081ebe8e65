"""Mistakes in a config, each said as "key: what to do"."""

import dataclasses
import difflib
import typing
from collections.abc import Sequence
from os import PathLike
from typing import Any

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from edge_mot.config.counting import LineConfig
from edge_mot.config.schema import CameraConfig, DetectorConfig, Document, HttpConfig, MqttConfig
from edge_mot.core.errors import EdgeMotError
from edge_mot.tracking import Settings


class ConfigError(EdgeMotError):
    """All the mistakes in a file, each as "key: what to do"."""

    def __init__(self, path: str | PathLike[str] | None, mistakes: Sequence[str]) -> None:
        more = f" (and {len(mistakes) - 1} more, which edge-mot check lists)" * (len(mistakes) > 1)
        super().__init__(f"{path}: {mistakes[0]}{more}")
        self.mistakes = list(mistakes)


def explain(error: ErrorDetails, document: Any) -> str:
    """pydantic's finding as "key: what to do". It quotes no value, which could be a password."""
    key, table, owner = "", Document, Document
    for part in error["loc"]:
        owner = table
        if isinstance(part, int):
            document = document[part] if isinstance(document, list) else None
            name = document.get("name") if isinstance(document, dict) else None
            key += f"[{name if isinstance(name, str) and name.isprintable() and name else part + 1}]"
        elif part != "[key]":
            document = document.get(part) if isinstance(document, dict) else None
            key += f".{part}"
            table = table_under(table, part) or table  # type: ignore[assignment]
    key, last = key[1:], str(error["loc"][-1])
    header = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        return f"{key}: unknown key; {_suggest(last, owner)}"
    fixes = {
        "missing": "it is missing; add it",
        "list_type": f"write [[{header}]], in double brackets" if table is not owner else "write a list",
        "model_type": f"write a table, under a [{header}] line",
        "dict_type": f"write a table, under a [{header}] line",
        "too_long": f"there may be {error.get('ctx', {}).get('max_length')} at most",
        "too_short": "the list is empty; name something",
        "string_type": "write text, in quotes",
    }
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    return f"{key}: {fixes.get(error['type'], message)}"


def keys_of(table: type[BaseModel]) -> list[str]:
    """As a file spells them."""
    return [field.alias or name for name, field in table.model_fields.items()]


def table_under(table: type[BaseModel], key: str) -> type[BaseModel] | None:
    annotation = table.model_fields[key].annotation if key in table.model_fields else None
    for kind in (annotation, *typing.get_args(annotation)):
        if typing.get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel):
            return kind
    return None


def _suggest(key: str, table: type[BaseModel]) -> str:
    if table is not Document and key in Document.model_fields and table_under(Document, key) is None:
        return "move it to the top of the file, above the first [table]"
    if table is Document and key in ("line", "zone", "movement", "alert"):
        return f"write [[camera.{key}]], below its camera"
    if table is Document and key == "ground":
        return "write [camera.ground], below its camera"
    if key == "points" and "metres" in table.model_fields:
        return "an area's shapes lie on the ground; write metres"
    homes = {
        "[[camera]], above that camera's first line or zone": CameraConfig.model_fields,
        "[detector]": DetectorConfig.model_fields,
        "[tracker]": [setting.name for setting in dataclasses.fields(Settings)],
        "[http]": HttpConfig.model_fields,
        "[mqtt]": MqttConfig.model_fields,
        "[[camera.line]] or [[camera.zone]]": LineConfig.model_fields,
    }
    if fitting := [home for home, keys in homes.items() if key in keys]:
        return f"it belongs under {', or under '.join(fitting)}"
    if near := difflib.get_close_matches(key.lower(), keys_of(table), n=1):
        return f"did you mean {near[0]}?"
    return f"the keys here are {', '.join(keys_of(table))}"
