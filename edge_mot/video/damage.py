"""Stretches of a file that FFmpeg skips with no word, and what they do to the times of the rest."""

from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from av.video.stream import VideoStream

_SKIPPED_BYTES = 512
"""More than any container puts between two packets, unless it pads or indexes them."""
_AVI_CHUNK_HEADER = 8
_BARE_FORMATS = {"h264", "hevc", "mjpeg", "jpeg_pipe"}
_ZEROS, _SEARCHED_BYTES = bytes(512), 1 << 16


class Damage:
    """A watch on all of a file's packets, in order. It puts an AVI's timestamps right."""

    def __init__(self, path: Path, file_format: str, stream: VideoStream) -> None:
        self.has_holes = False
        """Whether a gap in the timestamps may be where frames were lost, and not where none were made."""
        self.skipped = 0
        """The frames that an AVI's index lists, and that were not found."""
        self._path, self._format, self._stream = path, file_format, stream
        self._reached: int | None = None  # The byte after the last packet.
        self._jumped_from: int | None = None  # That, where bytes were skipped since the last video packet.
        self._count = self._size = self._shift = 0
        self._tick: int | None = None
        self._timed_frames: int | None = None

    def has_lost_time(self, index: int) -> bool:
        """Whether an unknown number of frames is missing before this one."""
        return self._timed_frames is not None and index >= self._timed_frames

    def note(self, packet: "av.Packet[Any]") -> None:
        if packet.pos is not None:
            if self._reached is not None and packet.pos - self._reached > _SKIPPED_BYTES:
                self._jumped_from = self._reached
            self._reached = packet.pos + packet.size
        if packet.stream_index != self._stream.index:
            return
        if self._format == "avi":
            self._time_by_index(packet)
        elif self._format in _BARE_FORMATS and packet.size > 3 * self._size > 0:
            # With no headers to find, FFmpeg takes all that was wiped for one picture.
            self._lose_time(_ZEROS in bytes(packet).rstrip(b"\0"))
        self.has_holes |= packet.is_corrupt or self.skipped > 0
        if self._jumped_from is not None and packet.dts is not None and self._tick is not None:
            is_late = (packet.dts - self._tick) * (packet.time_base or 0) > 1
            self.has_holes |= is_late and _ZEROS in self._read(self._jumped_from, _SEARCHED_BYTES)
        self._count, self._size, self._tick = self._count + 1, packet.size, packet.dts
        self._jumped_from = None

    def _read(self, place: int, size: int) -> bytes:
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(place)
            return file.read(size)
        return b""

    def _time_by_index(self, packet: "av.Packet[Any]") -> None:
        """FFmpeg times an AVI's frames by counting those that it finds. The index knows their true places."""
        if packet.dts is None or packet.pos is None:
            return
        if self._jumped_from is not None:
            index, place = self._stream.index_entries, packet.pos - _AVI_CHUNK_HEADER
            number = bisect_left(range(len(index)), place, key=lambda n: index[n].pos)
            is_listed = number < len(index) and index[number].pos == place
            if is_listed and (shift := index[number].timestamp - packet.dts) > self._shift:
                self.skipped, self._shift = max(number - self._count, 1), shift
            elif (place - self._jumped_from) * self._count > 2 * self._jumped_from:  # Two frames' worth.
                # With no index in the file, FFmpeg makes one as it counts.
                name = self._read(self._jumped_from + self._jumped_from % 2, 4)
                self._lose_time(not name.isalnum())  # Padding has a chunk's name.
        packet.dts += self._shift

    def _lose_time(self, is_lost: bool) -> None:
        if is_lost and self._timed_frames is None:
            self._timed_frames = self._count
