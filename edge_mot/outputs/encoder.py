"""H.264 in a fragmented MP4, which browsers play and which needs no index at its end."""

from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import av
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Image, Size
from edge_mot.outputs.file import OutputFile

_TICK = Fraction(1, 90000)
_LONGEST_GAP = round(6 * 3600 / _TICK)
"""MP4 holds a frame's length in 31 bits. After a longer one, FFmpeg gives every frame a single tick."""
_BT709 = 1
_FRAGMENTS = {
    "movflags": "frag_keyframe+empty_moov+default_base_moof",
    "frag_duration": "1000000",  # Microseconds: the most that a crash or a full disk can lose.
    "flush_packets": "1",
}
# With no frames held back, the encoder needs little memory.
_X264 = {"preset": "veryfast", "tune": "zerolatency"}


class VideoEncoder:
    """An H.264 encoder of BGR images, each at its own time.

    A higher `crf` gives a smaller and worse file. With no `threads`, it chooses how many.
    """

    def __init__(self, file: OutputFile, size: Size, fps: float, threads: int = 0, crf: int = 23) -> None:
        self.size = (max(2, size[0] // 2 * 2), max(2, size[1] // 2 * 2))
        """The size that images must have: the one asked for, made even as H.264 needs."""
        self._file = file
        self._pending = bytearray()  # So that only whole fragments reach the file.
        self._scaler = VideoReformatter()
        self._period = max(1, round(1 / (fps * _TICK)))
        self._last_tick = -1
        self._cut_ticks = 0
        muxed: Any = SimpleNamespace(write=self._pending.extend)
        self._container = av.open(muxed, "w", format="mp4", container_options=_FRAGMENTS)
        try:
            rate, options = Fraction(fps).limit_denominator(1001), _X264 | {"crf": str(crf)}
            self._stream = self._container.add_stream("libx264", rate, options)
            codec = self._stream.codec_context
            codec.width, codec.height = self.size
            codec.pix_fmt, codec.thread_count = "yuv420p", threads
            codec.time_base = self._stream.time_base = _TICK
            codec.gop_size = max(10, round(2 * fps))
            codec.colorspace, codec.color_range = _BT709, ColorRange.MPEG
            codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
            self._container.start_encoding()
        except (av.FFmpegError, ValueError) as error:
            raise EdgeMotError(
                f"cannot encode {file.path} as H.264 at {size[0]}x{size[1]}: {error}"
            ) from error

    def write(self, image: Image, time: float) -> None:
        picture = av.VideoFrame.from_numpy_buffer(image, "bgr24")
        picture = self._scaler.reformat(
            picture, format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range="MPEG", threads=1
        )
        picture.time_base = _TICK
        tick = round(time / _TICK)
        self._cut_ticks = max(self._cut_ticks, tick - self._last_tick - _LONGEST_GAP)
        picture.pts = self._last_tick = max(tick - self._cut_ticks, self._last_tick + 1)
        self._encode(picture)
        self._save()

    def close(self) -> None:
        started = self._last_tick >= 0
        if started:
            self._encode(None)
        self._container.close()
        if started:
            self._save()

    def _encode(self, picture: av.VideoFrame | None) -> None:
        try:
            for packet in self._stream.encode(picture):
                packet.duration = self._period  # Only the last frame's counts: the others end at the next.
                self._container.mux(packet)
        except av.FFmpegError as error:
            raise EdgeMotError(f"cannot encode {self._file.path}: {error.strerror}") from error

    def _save(self) -> None:
        data = bytes(self._pending)
        self._pending.clear()
        self._file.append(data)
