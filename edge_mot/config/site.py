"""Reading the config file, and what its tables mean together."""

import dataclasses
import difflib
import typing
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli
from pydantic import BaseModel, ValidationError

from edge_mot.analytics import Line, Zone
from edge_mot.analytics.shapes import Shape
from edge_mot.config.schema import (
    CameraTable,
    DetectorTable,
    Document,
    HttpTable,
    LineTable,
    MqttTable,
    ZoneTable,
)
from edge_mot.core.classes import plain
from edge_mot.core.errors import EdgeMotError
from edge_mot.tracking import Settings

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

    from edge_mot.pipeline import Region
    from edge_mot.video import CameraOptions

_LARGEST_FILE = 1 << 20


class ConfigError(EdgeMotError):
    """All the mistakes in a file, each as "key: what to do"."""

    def __init__(self, path: str | PathLike[str], mistakes: Sequence[str]) -> None:
        more = f" (and {len(mistakes) - 1} more, which edge-mot check lists)" * (len(mistakes) > 1)
        super().__init__(f"{path}: {mistakes[0]}{more}")
        self.mistakes = list(mistakes)


class Config(Document):
    """A config whose tables agree with each other. Its secrets are still `${NAME}`."""

    def choose_camera(self, name: str | None, source: str | None = None) -> CameraTable:
        """The section for a single source: the one named, the only one, or the one with this source."""
        if name is None and len(self.camera) <= 1:
            return self.camera[0] if self.camera else CameraTable(name="camera")
        fitting = [c for c in self.camera if (c.name == name if name else source and c.source == source)]
        if len(fitting) != 1:
            names = ", ".join(camera.name for camera in self.camera) or "it has none"
            raise EdgeMotError(f"give --camera the name of one of the config's cameras: {names}")
        return fitting[0]

    def classes(self, camera: CameraTable) -> list[str] | None:
        """The classes that a camera tracks, with groups spelled out. None is all."""
        names = camera.classes or self.detector.classes
        return None if names is None else list(self._labels(names))

    def region(self, camera: CameraTable) -> "Region":
        from edge_mot.pipeline import Region

        crop: dict[str, Any] = {} if camera.crop is None else {"crop": camera.crop}
        return Region(ignore=tuple(camera.ignore), **crop)

    def camera_options(self, camera: CameraTable) -> "CameraOptions":
        from edge_mot.video import CameraOptions

        return CameraOptions(camera.capture_size, camera.capture_fps, camera.ca_file)

    def shapes(self, camera: CameraTable) -> list[Shape]:
        inherited = camera.classes or self.detector.classes or list(self.groups)
        return [
            (Line if isinstance(table, LineTable) else Zone)(
                table.name,
                table.points,
                self._labels(table.classes or inherited),
                others=table.classes is None,
                anchor=table.anchor or camera.anchor,
            )
            for table in _shape_tables(camera)
        ]

    def class_lists(self) -> Iterator[tuple[str, list[str]]]:
        """Every key that names classes, with the names that are not groups."""
        lists = [("detector.classes", self.detector.classes)]
        for camera in self.camera:
            lists.append((f"{camera_key(camera)}.classes", camera.classes))
            lists += [
                (f"{_shape_key(camera, table)}.classes", table.classes) for table in _shape_tables(camera)
            ]
        groups = set(map(plain, self.groups))
        yield from ((f"groups.{name}", members) for name, members in self.groups.items())
        yield from (
            (key, [name for name in names if plain(name) not in groups]) for key, names in lists if names
        )

    def secret_texts(self) -> dict[str, str]:
        """By key, the values in which `${NAME}` stands for a secret."""
        texts = {f"{camera_key(camera)}.source": camera.source for camera in self.camera}
        texts["http.token"] = self.http.token
        if self.mqtt:
            texts |= {f"mqtt.{key}": getattr(self.mqtt, key) for key in ("url", "username", "password")}
        return {key: text for key, text in texts.items() if text}

    def _labels(self, names: Sequence[str]) -> dict[str, str]:
        """A class that is listed by itself keeps its name, even beside its group."""
        groups = {plain(name): name for name in self.groups}
        chosen = [groups[plain(name)] for name in names if plain(name) in groups]
        grouped = {plain(member): group for group in reversed(chosen) for member in self.groups[group]}
        return grouped | {plain(name): plain(name) for name in names if plain(name) not in groups}

    def _disagreements(self) -> Iterator[str]:
        yield from _repeats("camera", [camera.name for camera in self.camera])
        for camera in self.camera:
            yield from _repeats(f"{camera_key(camera)}.line", [line.name for line in camera.line])
            yield from _repeats(f"{camera_key(camera)}.zone", [zone.name for zone in camera.zone])
            for table, shape in zip(_shape_tables(camera), self.shapes(camera), strict=True):
                if (camera.crop or camera.ignore) and not shape.can_count(camera.crop, camera.ignore):
                    where = (
                        "in what the camera ignores"
                        if shape.can_count(camera.crop, [])
                        else "outside the camera's crop"
                    )
                    yield (
                        f"{_shape_key(camera, table)}.points: it lies wholly {where}, so it would count "
                        "nothing; move it (points are fractions of the whole frame)"
                    )
            tracked = self.classes(camera)
            for table in _shape_tables(camera):
                for name in self._labels(table.classes or []):
                    if tracked is not None and name not in tracked:
                        yield (
                            f"{_shape_key(camera, table)}.classes: this camera does not track {name!r}; "
                            f"add it to {camera_key(camera) if camera.classes else 'detector'}.classes"
                        )


def load_config(path: str | PathLike[str], *, for_history: bool = False) -> Config:
    """Read and check a file. Its relative paths start from its own folder.

    `for_history` overlooks unknown keys and disagreements that cannot change how stored counts are read.
    """
    try:
        with Path(path).open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise EdgeMotError(f"{path} is over 1 MB, which no config is")
        document = tomli.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise EdgeMotError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise EdgeMotError(f"{path} is not a UTF-8 TOML file: {error}") from error
    if for_history:
        _drop_unknown(document, Config)
        document.pop("tracker", None)
    try:
        config = Config.model_validate(document, context=Path(path).absolute().parent)
    except ValidationError as error:
        errors = sorted(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        raise ConfigError(path, [_explain(one, document) for one in errors]) from None
    if not for_history and (mistakes := list(config._disagreements())):
        raise ConfigError(path, mistakes)
    return config


def _drop_unknown(document: Any, table: type[BaseModel]) -> None:
    for one in document if isinstance(document, list) else [document]:
        for key in list(one) if isinstance(one, dict) else ():
            if under := _table_under(table, key):
                _drop_unknown(one[key], under)
            elif key not in table.model_fields and not difflib.get_close_matches(
                key.lower(), ["state_dir", "timezone"]
            ):
                del one[key]


def camera_key(camera: CameraTable) -> str:
    return f"camera[{camera.name}]"


def _shape_key(camera: CameraTable, table: LineTable | ZoneTable) -> str:
    return f"{camera_key(camera)}.{'line' if isinstance(table, LineTable) else 'zone'}[{table.name}]"


def _shape_tables(camera: CameraTable) -> list[LineTable | ZoneTable]:
    return [*camera.line, *camera.zone]


def _repeats(key: str, names: list[str]) -> Iterator[str]:
    for name in dict.fromkeys(name for name in names if names.count(name) > 1):
        yield f"{key}[{name}].name: it is used twice; give each a name of its own"


def _explain(error: "ErrorDetails", document: Any) -> str:
    """pydantic's finding as "key: what to do". It quotes no value, which could be a password."""
    key, table, owner = "", Config, Config
    for part in error["loc"]:
        owner = table
        if isinstance(part, int):
            document = document[part] if isinstance(document, list) else None
            name = document.get("name") if isinstance(document, dict) else None
            key += f"[{name if isinstance(name, str) and name.isprintable() and name else part + 1}]"
        elif part != "[key]":
            document = document.get(part) if isinstance(document, dict) else None
            key += f".{part}"
            table = _table_under(table, part) or table  # type: ignore[assignment]
    key, last = key[1:], str(error["loc"][-1])
    header = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        return f"{key}: unknown key; {_suggest(last, owner)}"
    fixes = {
        "missing": "it is missing; add it",
        "list_type": f"write [[{header}]], in double brackets" if table is not owner else "write a list",
        "model_type": f"write a table, under a [{header}] line",
        "dict_type": f"write a table, under a [{header}] line",
        "string_type": "write text, in quotes",
    }
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    return f"{key}: {fixes.get(error['type'], message)}"


def _table_under(table: type[BaseModel], key: str) -> type[BaseModel] | None:
    annotation = table.model_fields[key].annotation if key in table.model_fields else None
    for kind in (annotation, *typing.get_args(annotation)):
        if typing.get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel):
            return kind
    return None


def _suggest(key: str, table: type[BaseModel]) -> str:
    if table is not Config and key in Config.model_fields and _table_under(Config, key) is None:
        return "move it to the top of the file, above the first [table]"
    if table is Config and key in ("line", "zone"):
        return f"write [[camera.{key}]], below its camera"
    homes = {
        "[[camera]], above that camera's first line or zone": CameraTable.model_fields,
        "[detector]": DetectorTable.model_fields,
        "[tracker]": [setting.name for setting in dataclasses.fields(Settings)],
        "[http]": HttpTable.model_fields,
        "[mqtt]": MqttTable.model_fields,
        "[[camera.line]] or [[camera.zone]]": LineTable.model_fields,
    }
    if fitting := [home for home, keys in homes.items() if key in keys]:
        return f"it belongs under {', or under '.join(fitting)}"
    if near := difflib.get_close_matches(key.lower(), list(table.model_fields), n=1):
        return f"did you mean {near[0]}?"
    return f"the keys here are {', '.join(table.model_fields)}"
