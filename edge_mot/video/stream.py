"""Video files and network streams, decoded by FFmpeg through PyAV."""

import heapq
import os
import struct
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from time import monotonic
from typing import Any

import av
from av.audio.stream import AudioStream
from av.codec.hwaccel import HWAccel
from av.video.stream import VideoStream

from edge_mot.core.errors import EdgeMotError, say
from edge_mot.core.frame import UPRIGHT, Frame, Orientation, shown_size
from edge_mot.core.types import Size
from edge_mot.core.url import public_name
from edge_mot.video.container import describe, open_file, open_url, video_stream
from edge_mot.video.damage import Damage
from edge_mot.video.source import Source
from edge_mot.video.timing import StreamClock, is_gap, mended, usual_rate
from edge_mot.video.tunnel import Tunnel

TIMEOUT_SECONDS = 10.0
KEYFRAME_SECONDS = 300.0
"""How long a camera may send video with no keyframe in it. Those that save bandwidth take a minute or two."""

# Formats whose header holds the true duration, and whose packets each hold one picture and its time.
_INDEXED_FORMATS = {"mov", "matroska"}
# Bare pictures, for which FFmpeg makes up a rate. H.264 and H.265 may state one themselves.
_UNTIMED_FORMATS = {"h264", "hevc", "mjpeg", "mpjpeg", "jpeg_pipe"}
# Live streams that arrive some seconds at a time.
_SEGMENTED_FORMATS = {"hls", "dash"}
_ENDLESS_FORMATS = {"mpjpeg", "rtsp", *_SEGMENTED_FORMATS}
# No codec shows a picture more than this many places from where it is stored.
_REORDER_DEPTH = 16
_MAX_DECODER_THREADS = 4
_MEASURED_PACKETS = 60
# FFmpeg decodes in software what the card cannot, and then gives other formats.
_HARDWARE_FORMATS = {"nv12", "p010le"}

_Moment = tuple[float | None, tuple[Size, av.VideoFrame | None]]
_Packets = Iterator["av.Packet[VideoStream]"]


class StreamSource(Source):
    """A video file or a URL. `fps` replaces a file's timestamps, but only the stated rate of a camera.

    `label` names a URL that is not the one that the user gave, as one by way of a `tunnel` is not.
    """

    def __init__(
        self,
        location: Path | str,
        *,
        fps: float | None = None,
        pixels: bool = True,
        live: bool = False,
        label: str | None = None,
        tunnel: Tunnel | None = None,
        hwaccel: HWAccel | None = None,
        report: Callable[[str], None] = say,
    ) -> None:
        self._tunnel, self._report = tunnel, report
        with ExitStack() as held:
            if isinstance(location, Path):
                self._label, self._container = str(location), open_file(location, held, hwaccel)
            else:
                self._label = label or public_name(location)
                opened = open_url(
                    location, self._label, TIMEOUT_SECONDS, tunnel.ffmpeg_options if tunnel else {}, hwaccel
                )
                self._container = held.enter_context(opened)
            self._start(location, fps, pixels, live)
            self.held.push(held.pop_all())

    def _start(self, location: Path | str, fps: float | None, pixels: bool, as_camera: bool) -> None:
        self._stream = stream = video_stream(self._container, self._label)
        self._format = self._container.format.name.split(",")[0]
        # Some MJPEG cameras state a huge length.
        bounded = self._container.duration or (
            (self._container.size or 0) > 0 and self._format not in _ENDLESS_FORMATS
        )
        self.live = isinstance(location, str) and not bounded
        self.decoder = f"FFmpeg {stream.codec_context.name}"
        in_hardware = stream.codec_context.is_hwaccel
        # Decoding several frames at once is quicker, but holds each of them back.
        stream.codec_context.thread_type = "SLICE" if self.live or as_camera or in_hardware else "AUTO"
        stream.codec_context.thread_count = min(os.cpu_count() or 1, _MAX_DECODER_THREADS)

        # A container's word on the pixels' shape wins. Otherwise the codec's counts, and it may change.
        self._pixel_aspect = float(stream.sample_aspect_ratio or 0)
        self._aspect_is_fixed = self._pixel_aspect != float(stream.codec_context.sample_aspect_ratio or 0)

        self._lead_ins: dict[int, float] = {}  # By stream.
        self._end = 0.0  # The latest time that any packet reaches.
        self._last_tick = 0
        self._pictured_at = self._video_at = monotonic()
        self._keyframe_at: float | None = None  # When the first since the last picture arrived.
        self._has_told_of_wait = self._has_pictured = False
        self._broken_off = False  # The last thing read was incomplete.
        self._read_error = ""
        self._lost = self._patched = 0
        self._has_pixels = pixels

        skim = not pixels and self._format in _INDEXED_FORMATS
        self.orientation = UPRIGHT
        is_file = isinstance(location, Path) and location.is_file()
        self._damage = Damage(Path(location), self._format, stream) if is_file else None
        packets, untimed = self._packets(), self._format in _UNTIMED_FORMATS
        head = list(islice(packets, _MEASURED_PACKETS if is_file and not untimed else 0))
        stamps = [stamp for packet in head if (stamp := self._seconds(packet.dts)) is not None]
        self._rate = rate = usual_rate(self._stated_rates(), stamps)
        moments = (self._skim if skim else self._decode)(chain(head, packets))
        first = next(moments, None)
        if first is None:
            cause = self._read_error or "it is cut short, damaged or not a video"
            raise EdgeMotError(f"{self._label} has no frame that can be decoded: {cause}")
        first_stamp, (size, picture) = first
        self._moments: Iterator[_Moment] = chain([first], moments)
        if rate and not untimed and fps is None and (is_file or (isinstance(location, str) and bounded)):
            self._moments = mended(self._moments, 1 / rate)
        if in_hardware and picture and picture.format.name in _HARDWARE_FORMATS:
            self.decoder += " on NVDEC"
        self.may_gain_by_hardware = pixels and not in_hardware and (isinstance(location, str) or is_file)
        self.indexed_codec = stream.codec_context.name if skim else None
        """The codec, if every frame's time is known without decoding."""

        self.has_timestamps = not untimed and first_stamp is not None
        self.stated_seconds = (self._container.duration or 0) / av.time_base
        self._even_times = not self.live and (fps is not None or untimed)
        self._clock_times = self.live and untimed
        length = stream.frames or round(self.stated_seconds * (rate or 0))
        name = location.stem if isinstance(location, Path) else self._label
        super().__init__(name, self.orientation.turn_size(size), fps or rate, length or None)
        self.files = [location] if isinstance(location, Path) else []

    @property
    def needs_pacing(self) -> bool:
        return not self.live or self._format in _SEGMENTED_FORMATS

    def _stated_rates(self) -> list[float]:
        stated = self._format in {"h264", "hevc"} and self._stream.codec_context.framerate
        if self._format in _UNTIMED_FORMATS and not stated:
            return []
        average, guess = self._stream.average_rate, self._stream.guessed_rate
        # Outside an indexed file, the average is the demuxer's default or counts empty frames.
        rates = (average, guess) if self._format in _INDEXED_FORMATS else (guess, average)
        return [float(rate) for rate in rates if rate and 0 < rate <= 1000]

    def _frames(self) -> Iterator[Frame]:
        timeline = StreamClock(self.fps)
        count, missing, last = 0, 0, None
        for count, (stamp, (size, picture)) in enumerate(self._moments, 1):
            index = count - 1
            stamp = monotonic() if self._clock_times else stamp
            if self._even_times and self._rate and self._follows_a_hole(last, stamp):
                missing += round(((stamp or 0) - (last or 0)) * self._rate) - 1
            time, last = (index + missing) / self.fps if self._even_times else timeline.place(stamp), stamp
            self.damaged_frames = self._patched + self._lost
            self.has_lost_time = self._damage is not None and self._damage.has_lost_time(index)
            kept = picture if self._has_pixels else None
            yield Frame(index, time, self.orientation.turn_size(size), kept, self.orientation)
        # FFmpeg skips the segments that it cannot get, with no error.
        if self._tunnel and self._tunnel.refusal and (self.live or count < (self.length or 0)):
            raise EdgeMotError(f"{self._label} stopped after {count} frames: {self._tunnel.refusal}")
        if self.live:
            if self._read_error:
                raise EdgeMotError(f"{self._label} stopped after {count} frames: {self._read_error}")
        elif self._read_error or self._broken_off or self._ends_early():
            total = f" of about {self.length}" if self.length and self.length > count else ""
            raise EdgeMotError(f"{self._label} is cut short: it breaks off after frame {count}{total}")
        elif lost := self._lost + (self._damage.skipped if self._damage else 0):
            raise EdgeMotError(f"{self._label} is damaged: {count} frames were decoded, {lost} were not")

    def _ends_early(self) -> bool:
        """Whether the data stops before the end that the header promised."""
        if self._format == "avi":
            ticks_per_frame = 1 / float((self._rate or self.fps) * (self._stream.time_base or 1))
            return self._last_tick + 1.5 * ticks_per_frame < self._stream.frames
        if self._format == "mpegts":
            # It promises nothing, but is made of whole blocks.
            size = self._container.size or 0
            return size > 0 and all(size % block for block in (188, 192, 204))
        if self._format in {*_INDEXED_FORMATS, "flv"} and self._container.duration:
            slack = max(0.1, 1.5 / (self._rate or self.fps))
            return self._end + slack < self._container.duration / av.time_base
        return False

    def _packets(self) -> _Packets:
        try:
            # Sound is read too, since it may be what fills the promised duration.
            for packet in self._container.demux():
                if not packet.size:
                    continue
                if self.live and (reason := self._why_give_up(packet)):
                    self._read_error = reason
                    return
                if self._damage:
                    self._damage.note(packet)
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._end = max(self._end, end + self._lead_in(packet))
                self._broken_off = packet.is_corrupt
                # Half a packet would make the decoder drop the pictures that it still holds.
                partial = packet.is_corrupt and self._format in _INDEXED_FORMATS
                if packet.stream_index == self._stream.index and not partial:
                    self._last_tick = packet.dts or 0
                    yield packet  # type: ignore[misc]
        except av.FFmpegError as error:
            self._read_error = describe(error, TIMEOUT_SECONDS)

    def _why_give_up(self, packet: "av.Packet[Any]") -> str | None:
        """A camera that sends data may still give no picture. Until its next keyframe, that is no fault."""
        now, is_video = monotonic(), packet.stream_index == self._stream.index
        if is_video:
            self._video_at = now
        if is_video and packet.is_keyframe and self._keyframe_at is None:
            self._keyframe_at = now
        if now - max(self._pictured_at, self._keyframe_at or self._video_at) > 2 * TIMEOUT_SECONDS:
            return f"data, but no picture for {now - self._pictured_at:.0f} s"
        if self._keyframe_at is None and now - self._pictured_at > KEYFRAME_SECONDS:
            return f"no keyframe for {KEYFRAME_SECONDS:g} s; shorten the camera's keyframe interval"
        is_waiting = is_video and self._keyframe_at is None and now - self._pictured_at > TIMEOUT_SECONDS / 3
        if is_waiting and not self._has_told_of_wait and not self._has_pictured:
            self._has_told_of_wait = True
            self._report(f"waiting for a keyframe from {self._label}, for up to {KEYFRAME_SECONDS:g} s")
        return None

    def _lead_in(self, packet: "av.Packet[Any]") -> float:
        """Matroska's length counts a sound encoder's lead-in, which FFmpeg takes off the packets' times."""
        stream = packet.stream
        is_new = stream.index not in self._lead_ins
        if is_new and self._format == "matroska" and isinstance(stream, AudioStream):
            skip = bytes(packet.get_sidedata("skip_samples")) if packet.has_sidedata("skip_samples") else b""
            rate = stream.codec_context and stream.codec_context.sample_rate
            self._lead_ins[stream.index] = int.from_bytes(skip[:4], "little") / rate if rate else 0.0
        return self._lead_ins.get(stream.index, 0.0)

    def _decode(self, packets: _Packets) -> Iterator[_Moment]:
        last: float | None = None
        # AVI holds one time a packet, in rising order, so a B-frame's own is its neighbour's.
        avi_ticks: deque[int] = deque(maxlen=2 * _REORDER_DEPTH)
        for packet in chain(packets, [None]):
            if packet is not None and packet.dts is not None and self._format == "avi":
                avi_ticks.append(packet.dts)
                packet.pts = packet.dts
            try:
                pictures = self._stream.decode(packet)
            except av.FFmpegError:
                # A recording may begin between two keyframes, which is no fault.
                self._lost += self._has_pictured
                continue
            for picture in pictures:
                if not self._has_pictured:
                    self.orientation, self._has_pictured = _read_orientation(picture), True
                is_in_order = picture.key_frame or not self._stream.codec_context.has_b_frames
                while is_in_order and avi_ticks and avi_ticks[0] < (picture.pts or 0):
                    avi_ticks.popleft()  # Its packet gave no picture.
                stamp = self._seconds(avi_ticks.popleft() if avi_ticks else picture.pts)
                if not picture.key_frame and self._follows_a_hole(last, stamp):
                    self._lost += 1  # It is drawn on a picture from before the hole.
                    continue
                self._patched, last = self._patched + picture.is_corrupt, stamp
                yield stamp, (self._shown_size(picture), picture)
                self._pictured_at, self._keyframe_at = monotonic(), None

    def _follows_a_hole(self, last: float | None, stamp: float | None) -> bool:
        if (
            self._damage is None
            or last is None
            or stamp is None
            or not (self._lost or self._damage.has_holes)
        ):
            return False
        return is_gap(stamp - last, 1 / (self._rate or 1))

    def _skim(self, packets: _Packets) -> Iterator[_Moment]:
        """Times from the packets alone. Only keyframes are decoded, since a new size starts at one."""
        waiting: list[tuple[int, Size]] = []
        size: Size | None = None
        start = 0
        for packet in packets:
            if packet.is_keyframe and (picture := self._decode_alone(packet)):
                if size is None:
                    self.orientation, start = _read_orientation(picture), packet.pts or 0
                size = self._shown_size(picture)
            # A decoder shows nothing from before its first keyframe, nor what an edit has cut out.
            if size and packet.pts is not None and packet.pts >= start and not packet.is_discard:
                heapq.heappush(waiting, (packet.pts, size))
            if len(waiting) > _REORDER_DEPTH:
                tick, shown = heapq.heappop(waiting)
                yield self._seconds(tick), (shown, None)
        for tick, shown in sorted(waiting):
            yield self._seconds(tick), (shown, None)

    def _decode_alone(self, keyframe: "av.Packet[VideoStream]") -> av.VideoFrame | None:
        decoder = self._stream.codec_context
        try:
            # A copy, as the decoder withholds the picture of a packet that an edit has cut out.
            return next(iter(decoder.decode(av.Packet(bytes(keyframe))) + decoder.decode(None)), None)
        except av.FFmpegError:
            return None
        finally:
            decoder.flush_buffers()

    def _shown_size(self, picture: av.VideoFrame) -> Size:
        # The decoder is some pictures ahead of this one, and a new shape starts at a keyframe.
        if picture.key_frame and not self._aspect_is_fixed:
            self._pixel_aspect = float(self._stream.codec_context.sample_aspect_ratio or 0)
        return shown_size((picture.width, picture.height), self._pixel_aspect)

    def _seconds(self, tick: int | None) -> float | None:
        return None if tick is None or not self._stream.time_base else float(tick * self._stream.time_base)


def _read_orientation(picture: av.VideoFrame) -> Orientation:
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return UPRIGHT
    # A stored point (x, y) is shown at (a·x + c·y, b·x + d·y).
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    if abs(b) > abs(a):
        return Orientation(transpose=True, mirror_x=c < 0, mirror_y=b < 0)
    return Orientation(mirror_x=a < 0, mirror_y=d < 0)
