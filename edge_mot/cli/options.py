"""Options that several commands take."""

import re
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from edge_mot.core.errors import EdgeMotError


def parse_size(text: str | None, option: str = "--size") -> tuple[int, int] | None:
    """`--size` as width and height. One number means a square."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*([1-9][0-9]{0,5})\s*(?:[x×*,]\s*([1-9][0-9]{0,5})\s*)?", text.lower())
    if match is None:
        raise EdgeMotError(f"{option} must be WIDTHxHEIGHT, such as 1088x608, not {text!r}")
    return int(match[1]), int(match[2] or match[1])


def _parse_rate(text: str, option: str = "--fps") -> float:
    with suppress(ValueError, ZeroDivisionError):
        if len(text) < 30 and "e" not in text.lower() and 0.001 <= (rate := float(Fraction(text))) <= 10_000:
            return rate
    raise EdgeMotError(f"{option} must be from 0.001 to 10000, such as 25 or 30000/1001, not {text!r}")


Fps = Annotated[
    float | None,
    Option(
        metavar="RATE",
        parser=_parse_rate,
        help="The frame rate, where the source states none or a wrong one.",
    ),
]
CaptureSize = Annotated[
    str | None, Option(metavar="WxH", help="The size to ask of a USB camera. Default: up to 1280x720.")
]
CaptureFps = Annotated[
    float | None,
    Option(
        metavar="RATE",
        parser=lambda text: _parse_rate(text, "--capture-fps"),
        help="The rate to ask of a USB camera. Default: its full rate, up to 60.",
    ),
]
CaFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Trust a TLS camera by this certificate: its own, or its issuer's."),
]
Model = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="yolox-nano, yolox-tiny, yolox-s (the default), yolox-m, motion, an .onnx file or a recipe.",
    ),
]
Classes = Annotated[
    list[str] | None, Option(metavar="NAMES", help="The classes to track, such as person,car. Default: all.")
]
NetworkSize = Annotated[
    str | None, Option(metavar="WxH", help="The network's input. Default: one that suits the frame.")
]
Backend = Annotated[
    Literal["tensorrt", "onnxruntime"] | None,
    Option(case_sensitive=False, help="Default: TensorRT where there is an NVIDIA GPU."),
]
Precision = Annotated[
    Literal["fp16", "fp32"] | None,
    Option(case_sensitive=False, help="The TensorRT engine's precision. Default: fp16."),
]
Budget = Annotated[
    float | None,
    Option(metavar="MS", help="The time from decoding a frame to its answer. Default: one frame period."),
]
DetectEvery = Annotated[
    int | None, Option(metavar="N", help="Detect one frame in N, and carry the boxes through the others.")
]
Cues = Annotated[
    list[str] | None,
    Option(
        metavar="NAMES",
        help="What to read from the pixels: default, none, or some of flow, camera, colour, embeddings, "
        "features and correlation.",
    ),
]
Reid = Annotated[
    Path | None, Option(metavar="FILE", help="A re-identification network (.onnx), for doubtful matches.")
]


def joined(values: list[str] | None) -> str | None:
    """A list option, which may be repeated or hold commas."""
    return ",".join(values) if values else None
