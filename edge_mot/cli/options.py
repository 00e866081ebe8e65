"""Options that several commands take."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from typer import BadParameter, Option

from edge_mot.core.errors import EdgeMotError
from edge_mot.cues.choice import CUES

T = TypeVar("T")

_DETECTOR_KEYS = ("classes", "size", "backend", "precision", "cues", "reid")
_CAMERA_KEYS = ("fps", "budget_ms", "detect_every", "capture_size", "capture_fps", "ca_file")


def parse_option(parse: Callable[[Any], T], value: object, option: str) -> T | None:
    """An option's value, for a command that has no config. None stays None."""
    try:
        return None if value is None else parse(value)
    except ValueError as error:
        raise EdgeMotError(f"{option}: {error}") from None


def spell(key: str) -> str:
    """The option that stands for a key of the config, or for a keyword of `track`."""
    return "--" + key.removesuffix("_ms").replace("_", "-")


def _parse_rate(text: str) -> float:
    with suppress(ValueError, ZeroDivisionError):
        if len(text) < 30 and "e" not in text.lower() and 0.001 <= (rate := float(Fraction(text))) <= 10_000:
            return rate
    raise BadParameter("it must be from 0.001 to 10000, such as 25 or 30000/1001")


output_option = partial(Option, "--output", "-o", metavar="FILE")
_rate = partial(Option, metavar="RATE", parser=_parse_rate)

Fps = Annotated[float | None, _rate(help="The frame rate, where the source states none or a wrong one.")]
CaptureSize = Annotated[
    str | None, Option(metavar="WxH", help="The size to ask of a USB camera. Default: up to 1280x720.")
]
CaptureFps = Annotated[
    float | None, _rate(help="The rate to ask of a USB camera. Default: its full rate, up to 60.")
]
CaFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Trust a TLS camera by this certificate: its own, or its issuer's."),
]
ModelOption = Annotated[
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
    Option(
        "--budget",
        metavar="MS",
        help="The time from decoding a frame to its answer. Default: one frame period.",
    ),
]
DetectEvery = Annotated[
    int | None, Option(metavar="N", help="Detect one frame in N, and carry the boxes through the others.")
]
Cues = Annotated[
    list[str] | None,
    Option(
        metavar="NAMES",
        help=f"What to read from the pixels: default, none, or some of {', '.join(CUES)}.",
    ),
]
ReidOption = Annotated[
    Path | None, Option(metavar="FILE", help="A re-identification network (.onnx), for doubtful matches.")
]


def keys_of(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that are keys of a config. A repeated option becomes one text."""
    keys = {key: arguments[key] for key in (*_DETECTOR_KEYS, *_CAMERA_KEYS) if key in arguments}
    return {key: ",".join(value) if isinstance(value, list) else value for key, value in keys.items()}
