"""The kinds of value in a config. Each mistake is a ValueError that says the fix; `mistakes` adds the key."""

import datetime
import math
import os
import re
import zoneinfo
from itertools import combinations, pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, ValidationInfo

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.parsing import parse_names, parse_size
from edge_mot.core.types import Point
from edge_mot.cues import CueChoice
from edge_mot.tracking import Settings

FORMAT = 1
EVENT_KINDS = ("alert", "line", "zone", "movement", "unfinished", "headcount", "state")


def checked_name(value: str) -> str:
    # A broker hangs up on a topic with a control character or one of Unicode's noncharacters.
    forbidden = re.search(
        "[\\x00-\\x1f\\x7f-\\x9f\\u2028\\u2029\\ud800-\\udfff\\ufdd0-\\ufdef]", value.strip()
    )
    if not 0 < len(value.strip()) <= 64 or forbidden or any(ord(c) & 0xFFFE == 0xFFFE for c in value):
        raise ValueError("give a name of 1 to 64 characters, on one line")
    return value.strip()


def _word(value: Any) -> Any:
    return value.strip().lower().replace("center", "centre") if isinstance(value, str) else value


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _names(value: Any) -> Any:
    if not (names := parse_names(value)):
        raise ValueError("the list is empty: name something, or leave the key out")
    return names


def _pairs(value: Any) -> Any:
    if not isinstance(value, list) or not all(
        isinstance(point, list) and len(point) == 2 and all(type(x) in (int, float) for x in point)
        for point in value
    ):
        raise ValueError(
            "write a list of [x, y] pairs, with decimal points, such as [[0.5, 0.0], [0.5, 1.0]]"
        )
    return value


def _points(value: Any) -> tuple[Point, ...]:
    for x, y in _pairs(value):
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise ValueError(
                f"[{x}, {y}] is outside the frame: points are fractions from 0 to 1, so divide pixels by the "
                "frame's width and height"
            )
    return tuple((float(x), float(y)) for x, y in value)


def _turn(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _cross(edges: list[tuple[Point, Point]]) -> bool:
    return any(
        _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0
        for (a, b), (c, d) in combinations(edges, 2)
    )


def _line(points: tuple[Point, ...]) -> tuple[Point, ...]:
    edges = list(pairwise(points))
    if not 2 <= len(points) <= 200 or any(a == b for a, b in edges):
        raise ValueError("a line needs from two to 200 points, each of which differs from the one before")
    turns_back = any(
        abs(_turn(a, b, c)) < 1e-9 and math.dist(a, c) < max(math.dist(a, b), math.dist(b, c))
        for (a, b), (_, c) in pairwise(edges)
    )
    if turns_back or _cross(edges):
        raise ValueError("the line crosses or retraces itself: list its points in order from end to end")
    return points


def _polygon(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if len(points) > 200:
        raise ValueError(f"a polygon may have 200 points, not {len(points)}")
    edges = list(zip(points, points[1:] + points[:1], strict=True))
    if _cross(edges):
        raise ValueError("the polygon's edges cross: list its corners in order round the outline")
    if abs(sum(_turn(points[0], a, b) for a, b in edges)) < 1e-6:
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


def _cues(value: Any) -> tuple[str, ...]:
    try:
        return CueChoice.parse([] if value == [] else _names(value)).names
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


def _time_of_day(value: Any) -> datetime.time:
    if isinstance(value, datetime.time):
        return value
    match = re.fullmatch(r"([01]?[0-9]|2[0-4])[:.h]([0-5][0-9])(?::([0-5][0-9]))?", str(value).strip())
    if match is None or not isinstance(value, str):
        raise ValueError('write a time of day on the 24-hour clock, in quotes, such as "03:00"')
    return datetime.time(int(match[1]) % 24, int(match[2]), int(match[3] or 0))


def _event_kinds(value: Any) -> list[str]:
    kinds = [_word(kind).removesuffix("s") for kind in _names(value)]
    if unknown := [kind for kind in kinds if kind not in EVENT_KINDS]:
        raise ValueError(
            f"there is no event of the kind {unknown[0]!r}; choose from {', '.join(EVENT_KINDS)}"
        )
    return kinds


def _headers(table: dict[str, str]) -> dict[str, str]:
    for name in table:
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ValueError(f"{name!r} is no header's name; use letters, digits and hyphens, with no colon")
    return table


def _format(value: int) -> int:
    if value != FORMAT:
        raise ValueError(f"this edge-mot reads format {FORMAT}, not {value}: upgrade it")
    return value


Name = Annotated[str, BeforeValidator(_number_as_text), AfterValidator(checked_name)]
Names = Annotated[list[str], BeforeValidator(_names)]
Polygon = Annotated[tuple[Point, ...], BeforeValidator(_points), AfterValidator(_polygon)]
Anchor = Annotated[Literal["bottom", "centre", "top"], BeforeValidator(_word)]
File = Annotated[Path, BeforeValidator(_beside_config)]
Secret = Annotated[str, Field(min_length=1)]
Text = Annotated[Secret, BeforeValidator(_number_as_text)]
Rate = Annotated[float, Field(ge=0.001, le=10_000, strict=True)]
Dimensions = Annotated[
    tuple[int, int], BeforeValidator(parse_size), PlainSerializer(lambda s: f"{s[0]}x{s[1]}")
]
Line = Annotated[tuple[Point, ...], BeforeValidator(_points), AfterValidator(_line)]
Points = Annotated[tuple[Point, ...], BeforeValidator(_points)]
Metres = Annotated[tuple[Point, ...], BeforeValidator(_pairs)]
GroundLine = Annotated[Metres, AfterValidator(_line)]
GroundPolygon = Annotated[Metres, AfterValidator(_polygon)]
Count = Annotated[int, Field(ge=0, strict=True)]
TimeOfDay = Annotated[datetime.time, BeforeValidator(_time_of_day)]
EventKinds = Annotated[list[str], BeforeValidator(_event_kinds)]
Headers = Annotated[dict[str, Secret], AfterValidator(_headers)]
Seconds = Annotated[float, Field(ge=0, le=86_400, strict=True)]
Pictures = Annotated[Literal["plain", "blurred", "off"], BeforeValidator(_word)]
Direction = Annotated[Literal["in", "out"], BeforeValidator(_word)]
Polygons = Annotated[list[Polygon], BeforeValidator(_polygons)]
Crop = Annotated[tuple[float, float, float, float], BeforeValidator(_crop)]
ModelName = Annotated[str, AfterValidator(_model)]
Backend = Annotated[Literal["tensorrt", "onnxruntime"], BeforeValidator(_word)]
Precision = Annotated[Literal["fp16", "fp32"], BeforeValidator(_word)]
Cues = Annotated[tuple[str, ...], BeforeValidator(_cues)]
Address = Annotated[
    tuple[str, int],
    BeforeValidator(_address),
    PlainSerializer(lambda at: f"[{at[0]}]:{at[1]}" if ":" in at[0] else f"{at[0]}:{at[1]}"),
]
MqttVersion = Annotated[Literal["5", "3.1.1"], BeforeValidator(_number_as_text)]
Format = Annotated[int, AfterValidator(_format)]
TimeZone = Annotated[str, AfterValidator(_time_zone)]
TrackerSettings = Annotated[dict[str, Any], AfterValidator(_tracker)]
