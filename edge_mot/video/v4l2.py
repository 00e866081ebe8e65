"""The modes that a V4L2 camera offers, and the choice of one."""

import errno
import fcntl
import os
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Size

# The requests of linux/videodev2.h: each one's number, and the 32-bit words in its structure.
_ENUM_FMT, _ENUM_FRAMESIZES, _ENUM_FRAMEINTERVALS = (2, 16), (74, 11), (75, 13)
_VIDEO_CAPTURE = _DISCRETE = 1
# Those that OpenCV converts, by preference: plain pixels need no decoding, and have no JPEG's blocks.
_FORMATS = ("YUYV", "UYVY", "NV12", "NV21", "YU12", "YV12", "BGR3", "RGB3", "MJPG", "JPEG", "GREY", "Y16 ")
_USUAL_SIZE: Size = (1280, 720)
"""It fills a detector's input. More pixels cost decoding time, and are scaled away."""
_SMOOTH_FPS, _HIGHEST_FPS = 30, 60
_RATE_TOLERANCE = 0.02
"""29.97 counts as 30."""


@dataclass(frozen=True)
class Mode:
    """A pixel format, size and frame rate that a camera offers together."""

    format: str
    size: Size
    fps: float


def list_modes(device: str, size: Size | None, fps: float | None) -> list[Mode]:
    """The modes that can be read. Of a range of sizes or rates: its ends, and what is wanted of it."""
    descriptor = os.open(device, os.O_RDWR | os.O_NONBLOCK)
    try:
        return [
            Mode(name, offered, rate)
            for code in (words[11] for words in _enumerate(descriptor, _ENUM_FMT, _VIDEO_CAPTURE))
            if (name := struct.pack("<I", code).decode("latin-1")) in _FORMATS
            for offered in _sizes(descriptor, code, size or _USUAL_SIZE)
            for rate in _rates(descriptor, code, offered, fps or _SMOOTH_FPS)
        ]
    finally:
        os.close(descriptor)


def choose_mode(modes: Sequence[Mode], size: Size | None, fps: float | None) -> Mode:
    """What was asked for. What was not is chosen for a smooth rate first, and a useful size second."""
    fitting = [m for m in modes if size in (None, m.size) and (fps is None or same_rate(m.fps, fps))]
    if not fitting:
        raise EdgeMotError(f"it has no mode of {describe(size, fps)}; it offers {_catalogue(modes)}")
    smooth = min(_SMOOTH_FPS, max(mode.fps for mode in fitting)) * (1 - _RATE_TOLERANCE)

    def merit(mode: Mode) -> tuple[float, ...]:
        pixels = _up_to(mode.size[0] * mode.size[1], _USUAL_SIZE[0] * _USUAL_SIZE[1])
        return mode.fps >= smooth, pixels, _up_to(round(mode.fps), _HIGHEST_FPS), -_FORMATS.index(mode.format)

    return max(fitting, key=merit)


def same_rate(first: float, second: float) -> bool:
    return abs(first - second) <= _RATE_TOLERANCE * second


def describe(size: Size | None, fps: float | None) -> str:
    return " at ".join(filter(None, [size and f"{size[0]}x{size[1]}", f"{fps:.4g} fps" if fps else None]))


def _up_to(value: float, limit: float) -> float:
    """More is better up to the limit. Beyond it, less is."""
    return value if value <= limit else -value


def _catalogue(modes: Sequence[Mode]) -> str:
    rates: dict[Size, dict[str, None]] = {}
    for mode in sorted(modes, key=lambda mode: (mode.size, mode.fps), reverse=True):
        rates.setdefault(mode.size, {})[f"{mode.fps:.4g}"] = None
    return ", ".join(f"{describe(size, None)} at {'/'.join(names)} fps" for size, names in rates.items())


def _sizes(descriptor: int, code: int, wanted: Size) -> Iterator[Size]:
    for _, _, kind, *words in _enumerate(descriptor, _ENUM_FRAMESIZES, code):
        if kind == _DISCRETE:
            yield words[0], words[1]
            continue
        yield from ((words[0], words[3]), (words[1], words[4]))
        ranges = (range(low, high + 1, step or 1) for low, high, step in (words[:3], words[3:6]))
        if all(side in allowed for side, allowed in zip(wanted, ranges, strict=True)):
            yield wanted


def _rates(descriptor: int, code: int, size: Size, wanted: float) -> Iterator[float]:
    for words in _enumerate(descriptor, _ENUM_FRAMEINTERVALS, code, *size):
        periods = [words[5:7]] if words[4] == _DISCRETE else [words[5:7], words[7:9]]
        rates = [denominator / numerator for numerator, denominator in periods if numerator and denominator]
        yield from rates
        if rates and rates[-1] < wanted < rates[0]:
            yield wanted


def _enumerate(descriptor: int, request: tuple[int, int], *question: int) -> Iterator[tuple[int, ...]]:
    """The driver's answers for index 0, 1 and so on. Each of these structures starts with that index."""
    number, length = request
    layout = struct.Struct(f"={length}I")
    code = 3 << 30 | layout.size << 16 | ord("V") << 8 | number
    for index in count():
        asked = layout.pack(index, *question, *[0] * (length - 1 - len(question)))
        try:
            yield layout.unpack(fcntl.ioctl(descriptor, code, asked))
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTTY):  # The list's end, or a driver with no list.
                raise
            return
