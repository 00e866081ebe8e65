"""A running GStreamer pipeline, and the pictures that reach its `appsink`."""

import ctypes
import os
import threading
from collections.abc import Mapping
from ctypes import POINTER, byref
from dataclasses import dataclass
from time import monotonic
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import shown_size
from edge_mot.core.types import Size
from edge_mot.video import libgst

# GStreamer's name, FFmpeg's, and the bytes in a pixel of each plane. A converter prefers the first.
_FORMATS = {
    "NV12": ("nv12", [1, 2]),
    "NV21": ("nv21", [1, 2]),
    "I420": ("yuv420p", [1, 1, 1]),
    "YV12": ("yuv420p", [1, 1, 1]),
    "Y42B": ("yuv422p", [1, 1, 1]),
    "Y444": ("yuv444p", [1, 1, 1]),
    "YUY2": ("yuyv422", [2]),
    "YVYU": ("yvyu422", [2]),
    "UYVY": ("uyvy422", [2]),
    "BGR": ("bgr24", [3]),
    "RGB": ("rgb24", [3]),
    "BGRx": ("bgr0", [4]),
    "RGBx": ("rgb0", [4]),
    "BGRA": ("bgra", [4]),
    "RGBA": ("rgba", [4]),
    "GRAY8": ("gray", [1]),
    "GRAY16_LE": ("gray16le", [2]),
    "GRAY16_BE": ("gray16be", [2]),
}
_CAPS = f"video/x-raw,format={{{','.join(_FORMATS)}}}".encode()
# From GStreamer's numbers for BT.709, BT.601, SMPTE 240M and BT.2020 to FFmpeg's.
_MATRICES = {3: 1, 4: 6, 5: 7, 6: 9}
_FULL_RANGE = 1
_MOST_QUEUED = 4
_POLL = libgst.SECOND // 10
_STOP_SECONDS = 2.0


class PipelineError(EdgeMotError):
    """Why a pipeline gives no picture, in GStreamer's words, which may quote a property's value."""


@dataclass(frozen=True)
class DecodedPicture:
    """One picture from an `appsink`, with its time, its size and the stream's rate."""

    picture: av.VideoFrame
    """A copy, in the pipeline's own pixel format."""
    seconds: float | None
    size: Size
    """In square pixels, and before any scaling that followed the pipeline's `origin`."""
    fps: float | None


class GstPipeline:
    """A running pipeline. `properties` are by element name; one that its element lacks is passed over.

    `origin` names the element whose output has the pictures' true size, if they are scaled later.
    """

    def __init__(
        self,
        description: str,
        properties: Mapping[str, Mapping[str, str]],
        *,
        paced: bool,
        origin: str | None = None,
    ) -> None:
        self._origin = origin
        self._original: tuple[bytes, libgst.VideoInfo] | None = None
        self._gst = gst = libgst.load()
        error = POINTER(libgst.Error)()
        self._pipeline = gst.gst_parse_launch_full(
            os.fsencode(description), None, libgst.PARSE_FATAL_ERRORS, byref(error)
        )
        if not self._pipeline:
            raise PipelineError(self._take_message(error))
        self._sink = self._find_sink()
        self._bus = gst.gst_element_get_bus(self._pipeline)
        self._prepare_sink(paced)
        for name, values in properties.items():
            element = gst.gst_bin_get_by_name(self._pipeline, name.encode())
            for key, value in values.items():
                gst.gst_util_set_object_arg(element, key.encode(), value.encode())
            gst.gst_object_unref(element)
        self._refused = False
        self._failure: str | None = None
        self._started, self._closing = threading.Event(), threading.Event()
        # An element can hang while it starts or stops, so no caller's thread changes the state.
        self._thread = threading.Thread(target=self._run, name="edge-mot pipeline", daemon=True)
        self._thread.start()

    def read(self, timeout: float) -> DecodedPicture | None:
        """The next picture, or None at the end of the stream."""
        gst, deadline = self._gst, monotonic() + timeout
        while self._started.wait(timeout):
            if sample := gst.gst_app_sink_try_pull_sample(self._sink, _POLL):
                try:
                    return self._copy(sample)
                finally:
                    gst.gst_mini_object_unref(sample)
            # An element that fails reports it and then ends the stream, so they are looked at in reverse.
            ended = gst.gst_app_sink_is_eos(self._sink)
            self._read_bus()
            if self._failure or self._refused:
                raise PipelineError(self._failure or "an element would not start")
            if ended:
                return None
            if monotonic() > deadline:
                break
        raise PipelineError(f"no picture for {timeout:g} s")

    def has_reached(self, element: str) -> bool:
        """Whether any stream has come to the element of this name."""
        if caps := self._caps_of(element, b"sink"):
            self._gst.gst_mini_object_unref(caps)
        return bool(caps)

    def close(self) -> None:
        """Waits a moment, so that a device is free to be opened again."""
        self._closing.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        gst = self._gst
        change = gst.gst_element_set_state(self._pipeline, libgst.STATE_PLAYING)
        self._refused = change == libgst.STATE_CHANGE_FAILURE
        self._started.set()
        self._closing.wait()
        gst.gst_element_set_state(self._pipeline, libgst.STATE_NULL)
        for held in (self._bus, self._sink, self._pipeline):
            gst.gst_object_unref(held)

    def _find_sink(self) -> int:
        gst, value = self._gst, libgst.Value()
        sinks = gst.gst_bin_iterate_all_by_element_factory_name(self._pipeline, b"appsink")
        gst.gst_iterator_next(sinks, byref(value))
        gst.gst_iterator_free(sinks)
        if not value.type:
            gst.gst_object_unref(self._pipeline)
            raise PipelineError("it has no appsink")
        sink: int = gst.g_value_dup_object(byref(value))
        gst.g_value_unset(byref(value))
        return sink

    def _prepare_sink(self, paced: bool) -> None:
        gst = self._gst
        caps = gst.gst_app_sink_get_caps(self._sink) or gst.gst_caps_from_string(_CAPS)
        gst.gst_app_sink_set_caps(self._sink, caps)
        gst.gst_mini_object_unref(caps)
        if not gst.gst_app_sink_get_max_buffers(self._sink):
            gst.gst_app_sink_set_max_buffers(self._sink, _MOST_QUEUED)
        if not paced:
            gst.gst_util_set_object_arg(self._sink, b"sync", b"false")

    def _read_bus(self) -> None:
        """Keep the first error, and drop every other message, which would pile up for ever."""
        while message := self._gst.gst_bus_pop_filtered(self._bus, libgst.MESSAGE_ERROR):
            error = POINTER(libgst.Error)()
            self._gst.gst_message_parse_error(message, byref(error), None)
            self._gst.gst_mini_object_unref(message)
            text = self._take_message(error)
            self._failure = self._failure or text

    def _take_message(self, error: Any) -> str:
        text: str = error.contents.message.decode(errors="replace")
        self._gst.g_error_free(error)
        return " ".join(text.split()).rstrip(".")

    def _copy(self, sample: int) -> DecodedPicture:
        gst, info, mapped = self._gst, libgst.VideoInfo(), libgst.VideoFrame()
        self._read_bus()
        buffer = gst.gst_sample_get_buffer(sample)
        if not (
            gst.gst_video_info_from_caps(byref(info), gst.gst_sample_get_caps(sample))
            and info.format.contents.name.decode() in _FORMATS
            and gst.gst_video_frame_map(byref(mapped), byref(info), buffer, libgst.MAP_READ)
        ):
            raise PipelineError("its appsink gets no plain pictures; put videoconvert before it")
        try:
            picture, original = _picture(mapped), self._as_decoded(info)
        finally:
            gst.gst_video_frame_unmap(byref(mapped))
        tick = buffer.contents.pts
        return DecodedPicture(
            picture,
            None if tick == libgst.NO_TIME else tick / libgst.SECOND,
            shown_size((original.width, original.height), original.par_n / (original.par_d or 1)),
            info.fps_n / info.fps_d if 0 < info.fps_n <= 1000 * info.fps_d else None,
        )

    def _caps_of(self, name: str, side: bytes) -> int | None:
        """Those on one of an element's pads, which the caller must release."""
        gst = self._gst
        element = gst.gst_bin_get_by_name(self._pipeline, name.encode())
        caps: int | None = gst.gst_pad_get_current_caps(pad := gst.gst_element_get_static_pad(element, side))
        for held in (pad, element):
            gst.gst_object_unref(held)
        return caps

    def _as_decoded(self, info: libgst.VideoInfo) -> libgst.VideoInfo:
        """What the origin gives, which is asked again only when what arrives has changed."""
        if self._origin is None:
            return info
        if self._original is None or self._original[0] != bytes(info):
            gst, original = self._gst, libgst.VideoInfo()
            caps = self._caps_of(self._origin, b"src")
            is_known = caps and gst.gst_video_info_from_caps(byref(original), caps)
            if caps:
                gst.gst_mini_object_unref(caps)
            if not is_known:
                raise PipelineError("its decoder does not say the pictures' size")
            self._original = bytes(info), original
        return self._original[1]


def _picture(mapped: libgst.VideoFrame) -> av.VideoFrame:
    """A copy, since a hardware decoder stalls when its few buffers are held."""
    info = mapped.info
    name = info.format.contents.name.decode()
    pixel_format, depths = _FORMATS[name]
    picture = av.VideoFrame(info.width, info.height, pixel_format)
    order = (0, 2, 1) if name == "YV12" else range(len(depths))
    for plane, index, depth in zip(picture.planes, order, depths, strict=True):
        stride = info.stride[index]
        shape = (plane.height, min(plane.width * depth, stride))
        memory = (ctypes.c_uint8 * (stride * (shape[0] - 1) + shape[1])).from_address(mapped.data[index])
        rows = np.ndarray(shape, np.uint8, memory, strides=(stride, 1))
        np.ndarray(shape, np.uint8, memoryview(plane), strides=(plane.line_size, 1))[:] = rows
    picture.color_range = ColorRange.JPEG if info.range == _FULL_RANGE else ColorRange.MPEG
    if info.matrix in _MATRICES:
        picture.colorspace = _MATRICES[info.matrix]
    return picture
