"""The config file's tables. Each mistake is a ValueError that says the fix; `config` adds the key."""

import os
import re
import socket
import zoneinfo
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from edge_mot.analytics.shapes import Point
from edge_mot.core.errors import EdgeMotError
from edge_mot.cues.choice import CueChoice
from edge_mot.tracking import Settings
from edge_mot.tracking.settings import CONFIG_FORMAT

MAX_CAMERAS = 64
DEFAULT_STATE_DIR = Path("/var/lib/edge-mot")


def _name(value: str) -> str:
    # A broker hangs up on a topic with a control character or one of Unicode's noncharacters.
    forbidden = re.search("[\\x00-\\x1f\\x7f-\\x9f\\u2028\\u2029\\ufdd0-\\ufdef]", value.strip())
    if not 0 < len(value.strip()) <= 64 or forbidden or any(ord(c) & 0xFFFE == 0xFFFE for c in value):
        raise ValueError("give a name of 1 to 64 characters, on one line")
    return value.strip()


def _word(value: Any) -> Any:
    return value.strip().lower().replace("center", "centre") if isinstance(value, str) else value


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _names(value: Any) -> Any:
    parts = re.split("[,;]", value) if isinstance(value, str) else value
    if not isinstance(parts, list) or not all(type(part) in (str, int) for part in parts):
        raise ValueError('write a list of names, such as ["person", "car"]')
    names = [name for part in parts if (name := str(part).strip())]
    if not names:
        raise ValueError("the list is empty: name something, or leave the key out")
    return names


def _points(value: Any) -> tuple[Point, ...]:
    if not isinstance(value, list) or not all(
        isinstance(point, list) and len(point) == 2 and all(type(x) in (int, float) for x in point)
        for point in value
    ):
        raise ValueError(
            "write a list of [x, y] pairs, with decimal points, such as [[0.5, 0.0], [0.5, 1.0]]"
        )
    for x, y in value:
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise ValueError(
                f"[{x}, {y}] is outside the frame: points are fractions from 0 to 1, so divide pixels by the "
                "frame's width and height"
            )
    return tuple((float(x), float(y)) for x, y in value)


def _two_ends(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if len(points) != 2 or points[0] == points[1]:
        raise ValueError("a line needs exactly two points, which differ")
    return points


def _polygon(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if len(points) > 200:
        raise ValueError(f"a polygon may have 200 points, not {len(points)}")
    edges = list(zip(points, points[1:] + points[:1], strict=True))

    def turn(a: Point, b: Point, c: Point) -> float:
        return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])

    for index, (a, b) in enumerate(edges):
        for c, d in edges[:index]:
            if turn(a, b, c) * turn(a, b, d) < 0 and turn(c, d, a) * turn(c, d, b) < 0:
                raise ValueError("the polygon's edges cross: list its corners in order round the outline")
    if abs(sum(turn(points[0], a, b) for a, b in edges)) < 1e-6:
        raise ValueError("a polygon needs three points or more, not all in a row")
    return points


def _polygons(value: Any) -> Any:
    first = value[0] if isinstance(value, list) and value else None
    if isinstance(first, list) and first and not isinstance(first[0], list):
        raise ValueError("it is a list of polygons, so put one more pair of brackets round the points")
    return value


def _crop(value: Any) -> tuple[float, float, float, float]:
    if isinstance(value, list) and len(value) == 4 and not isinstance(value[0], list):
        value = [value[:2], value[2:]]
    if isinstance(value, list) and len(value) == 2 and isinstance(value[0], list):
        (x1, y1), (x2, y2) = _points(value)
        if x1 < x2 and y1 < y2:
            return x1, y1, x2, y2
    raise ValueError(
        "write [left, top, right, bottom] as fractions of the frame, such as [0.2, 0.3, 0.8, 1.0]"
    )


def _size(value: Any) -> tuple[int, int]:
    sides = value if isinstance(value, list) else re.split("[xX×*,]", str(value))
    if len(sides) not in (1, 2) or not all(
        re.fullmatch(r"\s*[1-9][0-9]{0,5}\s*", str(side)) for side in sides
    ):
        raise ValueError('write "WIDTHxHEIGHT", such as "1088x608"')
    return int(sides[0]), int(sides[-1])


def _cues(value: Any) -> CueChoice:
    try:
        return CueChoice.parse([] if value == [] else _names(value))
    except EdgeMotError as error:
        raise ValueError(str(error)) from None


def _tracker(table: dict[str, Any]) -> dict[str, Any]:
    Settings.of(table)
    return table


def _time_zone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'unknown time zone {name!r}: give an IANA name, such as "Europe/Paris"') from None
    return name


def _address(value: Any) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[(.+)\]:|([\w.-]+):)?([0-9]{1,5})", str(value).strip())
    if match is None or not 0 < int(match[3]) < 65536:
        raise ValueError('write "ADDRESS:PORT", such as "127.0.0.1:8470"')
    return match[1] or match[2] or "127.0.0.1", int(match[3])


def _beside_config(value: Any, info: ValidationInfo) -> Path:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("write a path, in quotes")
    # Path's own raises on an unknown ~name.
    return Path(info.context or ".") / os.path.expanduser(value)  # noqa: PTH111


def _model(value: str, info: ValidationInfo) -> str:
    return str(_beside_config(value, info)) if Path(value).suffix else value


def _format(value: int) -> int:
    if value != CONFIG_FORMAT:
        raise ValueError(f"this edge-mot reads format {CONFIG_FORMAT}, not {value}: upgrade it")
    return value


Name = Annotated[str, BeforeValidator(_number_as_text), AfterValidator(_name)]
Names = Annotated[list[str], BeforeValidator(_names)]
Polygon = Annotated[tuple[Point, ...], BeforeValidator(_points), AfterValidator(_polygon)]
Anchor = Annotated[Literal["bottom", "centre", "top"], BeforeValidator(_word)]
File = Annotated[Path, BeforeValidator(_beside_config)]
Secret = Annotated[str, Field(min_length=1)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class DetectorTable(Table):
    model: Annotated[str, AfterValidator(_model)] | None = None
    classes: Names | None = None
    size: Annotated[tuple[int, int], BeforeValidator(_size)] | None = None
    backend: Annotated[Literal["tensorrt", "onnxruntime"], BeforeValidator(_word)] | None = None
    precision: Annotated[Literal["fp16", "fp32"], BeforeValidator(_word)] = "fp16"
    reid: File | None = None
    cues: Annotated[CueChoice, BeforeValidator(_cues)] = CueChoice()


class HttpTable(Table):
    listen: Annotated[tuple[str, int], BeforeValidator(_address)] = ("127.0.0.1", 8470)
    token: Secret | None = None


class MqttTable(Table):
    url: Secret
    username: Secret | None = None
    password: Secret | None = None
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    prefix: Annotated[str, AfterValidator(_name)] = "edge-mot"
    tracks: bool = False
    protocol: Annotated[Literal["5", "3.1.1"], BeforeValidator(_number_as_text)] = "5"


class ShapeTable(Table):
    name: Name
    classes: Names | None = None
    anchor: Anchor | None = None


class LineTable(ShapeTable):
    points: Annotated[tuple[Point, ...], BeforeValidator(_points), AfterValidator(_two_ends)]


class ZoneTable(ShapeTable):
    points: Polygon


class CameraTable(Table):
    name: Name
    source: Annotated[Secret, BeforeValidator(_number_as_text)] | None = None
    """Only `serve` needs it: `track` is given its own."""
    budget_ms: Annotated[float, Field(ge=1, le=60_000, strict=True)] | None = None
    fps: Annotated[float, Field(ge=0.01, le=1000, strict=True)] | None = None
    capture_size: Annotated[tuple[int, int], BeforeValidator(_size)] | None = None
    capture_fps: Annotated[float, Field(ge=0.01, le=1000, strict=True)] | None = None
    ca_file: File | None = None
    detect_every: Annotated[int, Field(ge=1, le=1000, strict=True)] = 1
    classes: Names | None = None
    anchor: Anchor = "bottom"
    crop: Annotated[tuple[float, float, float, float], BeforeValidator(_crop)] | None = None
    ignore: Annotated[list[Polygon], BeforeValidator(_polygons)] = []
    line: Annotated[list[LineTable], Field(max_length=64)] = []
    zone: Annotated[list[ZoneTable], Field(max_length=64)] = []


class Document(Table):
    format: Annotated[int, AfterValidator(_format)] = CONFIG_FORMAT
    device: Name = Field(default_factory=socket.gethostname)
    state_dir: File = DEFAULT_STATE_DIR
    timezone: Annotated[str, AfterValidator(_time_zone)] | None = None
    retention_days: Annotated[float, Field(gt=0, le=36_500, strict=True)] = 30
    detector: DetectorTable = DetectorTable()
    tracker: Annotated[dict[str, Any], AfterValidator(_tracker)] = {}
    groups: dict[Name, Names] = {}
    http: HttpTable = HttpTable()
    mqtt: MqttTable | None = None
    camera: Annotated[list[CameraTable], Field(max_length=MAX_CAMERAS)] = []
