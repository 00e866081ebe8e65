"""MPEG program streams whose video FFmpeg does not recognise, as recorders export them.

With no stream map, FFmpeg guesses the codec from the first packets. Where they show too little it takes the
video for sound, or gives up. PyAV cannot name a codec for it, so the video is passed on behind a map
that does.
"""

import re
import struct
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from pathlib import Path

from av.container import InputContainer

from edge_mot.core.errors import EdgeMotError

_VIDEO_IDS = range(0x1E0, 0x1F0)
_START = b"\0\0\1"
_PACKET = re.compile(rb"\0\0\x01([\xbb-\xff])(..)", re.DOTALL)
# What follows a packet's length in MPEG-1: stuffing, a buffer size, and two times, one or none.
_MPEG1_HEADER = re.compile(rb"\xff*(?:[\x40-\x7f].)?(?:[\x30-\x3f].{9}|[\x20-\x2f].{4}|\x0f)", re.DOTALL)
_NO_TIMES = b"\x0f"
# By the map's number for the codec: the start of an H.264 SPS, and of an H.265 VPS.
_PARAMETER_SETS = {
    0x1B: re.compile(rb"\0\0\x01[\x27\x47\x67][\x42\x4d\x58\x64\x6e\x7a\xf4]"),
    0x24: re.compile(rb"\0\0\x01\x40\x01..\xff\xff", re.DOTALL),
}
_LARGEST_PAYLOAD = 60_000
_BLOCK = 1 << 20

_Packet = tuple[bytes, bytes]
"""A PES packet's header, which holds its times, and its payload."""


def hides_video(container: InputContainer) -> bool:
    """Whether this is a program stream with video packets, in which FFmpeg has found no picture."""
    return (
        container.format.name == "mpeg"
        and any(stream.id in _VIDEO_IDS for stream in container.streams)
        and not any(stream.codec_context and stream.codec_context.width for stream in container.streams.video)
    )


class MappedVideo:
    """A file for FFmpeg to read: a stream map, then the video from its first parameter set."""

    def __init__(self, path: Path) -> None:
        for prepare in (iter, _with_start_codes):
            self._packets = _video_packets(path)
            self._chunks = _behind_a_map(prepare(self._packets))
            self._waiting = next(self._chunks, b"")
            if self._waiting:
                return
        raise EdgeMotError(
            f"{path} is an MPEG program stream whose video lacks the headers (H.264 or H.265 parameter sets) "
            "that any decoder needs; if it was copied from an MP4, use that, or copy it again with ffmpeg's "
            "-bsf:v h264_mp4toannexb"
        )

    def read(self, size: int) -> bytes:
        self._waiting = self._waiting or next(self._chunks, b"")
        data, self._waiting = self._waiting[:size], self._waiting[size:]
        return data

    def close(self) -> None:
        self._packets.close()


def _video_packets(path: Path) -> Generator[_Packet, None, None]:
    """The first video stream's."""
    data, place, chosen = b"", 0, None
    with path.open("rb") as file:
        while True:
            found = _PACKET.search(data, place)
            end = found.end() + int.from_bytes(found[2], "big") if found else 0
            if found is None or end > len(data):
                if not (block := file.read(_BLOCK)):
                    return
                data, place = data[found.start() if found else max(place, len(data) - 5) :] + block, 0
                continue
            body, place = data[found.end() : end], end
            if 0x100 + found[1][0] not in _VIDEO_IDS or len(body) < 3:
                continue
            chosen = chosen or found[1]
            if found[1] == chosen:
                old = _MPEG1_HEADER.match(body)
                length = old.end() if old else 3 + body[2]
                yield body[:length], body[length:]


def _with_start_codes(packets: Iterable[_Packet]) -> Iterator[_Packet]:
    """Video that was copied out of an MP4 has a length before each unit, where a start code belongs."""
    held, place = b"", 0  # The start of a length that a packet's end has split, and where the next one is.
    for header, payload in packets:
        data = bytearray(held + payload)
        while place + 4 <= len(data):
            length = int.from_bytes(data[place : place + 4], "big")
            data[place : place + 4] = b"\0" + _START
            place += 4 + length
        done = min(place, len(data))
        held, place = bytes(data[done:]), place - done
        yield header, bytes(data[:done])


def _behind_a_map(packets: Iterator[_Packet]) -> Iterator[bytes]:
    seen = b""
    for header, payload in packets:
        seen = seen[-8:] + payload
        for codec, pattern in _PARAMETER_SETS.items():
            if found := pattern.search(seen):
                # One stream, 0xE0, with no descriptors. FFmpeg does not look at the checksum.
                yield _START + struct.pack(">BHBBHHBBHI", 0xBC, 14, 0xE0, 0xFF, 0, 4, codec, 0xE0, 0, 0)
                for packet in chain([(header, seen[found.start() :])], packets):
                    yield from _wrap(*packet)
                return


def _wrap(header: bytes, payload: bytes) -> Iterator[bytes]:
    for start in range(0, len(payload), _LARGEST_PAYLOAD):
        body = (_NO_TIMES if start else header) + payload[start : start + _LARGEST_PAYLOAD]
        yield _START + struct.pack(">BH", 0xE0, len(body)) + body
