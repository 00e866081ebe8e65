"""The few functions and structures of GStreamer's C libraries that reading a pipeline needs.

Their layout is fixed for all of GStreamer 1. Calling them directly needs neither PyGObject nor an OpenCV
that was built with GStreamer.
"""

import ctypes
from ctypes import POINTER, Structure, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache
from types import SimpleNamespace

from edge_mot.core.errors import EdgeMotError

STATE_NULL, STATE_PLAYING = 1, 4
STATE_CHANGE_FAILURE = 0
MESSAGE_ERROR = 2
MAP_READ = 1
PARSE_FATAL_ERRORS = 1
NO_TIME = 2**64 - 1
SECOND = 10**9


class Error(Structure):
    """A GError: what went wrong, in GStreamer's words."""

    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


class Value(Structure):
    """A GValue, in which an iterator returns an element."""

    _fields_ = (("type", c_size_t), ("data", c_uint64 * 2))


class _MiniObject(Structure):
    _fields_ = (
        ("type", c_size_t),
        ("counts_and_flags", c_int * 3),
        ("functions", c_void_p * 3),
        ("private_number", c_uint),
        ("private_pointer", c_void_p),
    )


class Buffer(Structure):
    """A GstBuffer, as far as its time."""

    _fields_ = (("object", _MiniObject), ("pool", c_void_p), ("pts", c_uint64))


class _FormatInfo(Structure):
    _fields_ = (("format", c_int), ("name", c_char_p))


class VideoInfo(Structure):
    """A GstVideoInfo: a picture's format, size, colours, rate and layout in memory."""

    _fields_ = (
        ("format", POINTER(_FormatInfo)),
        *((name, c_int) for name in ("interlace_mode", "flags", "width", "height")),
        ("size", c_size_t),
        *((name, c_int) for name in ("views", "chroma_site", "range", "matrix", "transfer", "primaries")),
        *((name, c_int) for name in ("par_n", "par_d", "fps_n", "fps_d")),
        ("offset", c_size_t * 4),
        ("stride", c_int * 4),
        ("reserved", c_void_p * 4),
    )


class VideoFrame(Structure):
    """A GstVideoFrame: a buffer whose planes are mapped for reading."""

    _fields_ = (
        ("info", VideoInfo),
        ("flags", c_int),
        ("buffer", c_void_p),
        ("meta", c_void_p),
        ("id", c_int),
        ("data", c_void_p * 4),
        ("maps", c_void_p * 13 * 4),
        ("reserved", c_void_p * 4),
    )


_ERROR_OUT = POINTER(POINTER(Error))
# Each function's result, then its arguments.
_FUNCTIONS: dict[str, dict[str, tuple[type | None, ...]]] = {
    "libgstreamer-1.0.so.0": {
        "g_error_free": (None, POINTER(Error)),
        "g_value_dup_object": (c_void_p, POINTER(Value)),
        "g_value_unset": (None, POINTER(Value)),
        "gst_bin_get_by_name": (c_void_p, c_void_p, c_char_p),
        "gst_bin_iterate_all_by_element_factory_name": (c_void_p, c_void_p, c_char_p),
        "gst_bus_pop_filtered": (c_void_p, c_void_p, c_int),
        "gst_caps_from_string": (c_void_p, c_char_p),
        "gst_element_factory_find": (c_void_p, c_char_p),
        "gst_element_get_bus": (c_void_p, c_void_p),
        "gst_element_get_static_pad": (c_void_p, c_void_p, c_char_p),
        "gst_element_set_state": (c_int, c_void_p, c_int),
        "gst_init_check": (c_int, c_void_p, c_void_p, c_void_p),
        "gst_iterator_free": (None, c_void_p),
        "gst_iterator_next": (c_int, c_void_p, POINTER(Value)),
        "gst_message_parse_error": (None, c_void_p, _ERROR_OUT, c_void_p),
        "gst_mini_object_unref": (None, c_void_p),
        "gst_object_unref": (None, c_void_p),
        "gst_pad_get_current_caps": (c_void_p, c_void_p),
        "gst_parse_launch_full": (c_void_p, c_char_p, c_void_p, c_int, _ERROR_OUT),
        "gst_sample_get_buffer": (POINTER(Buffer), c_void_p),
        "gst_sample_get_caps": (c_void_p, c_void_p),
        "gst_util_set_object_arg": (None, c_void_p, c_char_p, c_char_p),
        "gst_version": (None, *[POINTER(c_uint)] * 4),
    },
    "libgstapp-1.0.so.0": {
        "gst_app_sink_get_caps": (c_void_p, c_void_p),
        "gst_app_sink_get_max_buffers": (c_uint, c_void_p),
        "gst_app_sink_is_eos": (c_int, c_void_p),
        "gst_app_sink_set_caps": (None, c_void_p, c_void_p),
        "gst_app_sink_set_max_buffers": (None, c_void_p, c_uint),
        "gst_app_sink_try_pull_sample": (c_void_p, c_void_p, c_uint64),
    },
    "libgstvideo-1.0.so.0": {
        "gst_video_frame_map": (c_int, POINTER(VideoFrame), POINTER(VideoInfo), POINTER(Buffer), c_int),
        "gst_video_frame_unmap": (None, POINTER(VideoFrame)),
        "gst_video_info_from_caps": (c_int, POINTER(VideoInfo), c_void_p),
    },
}


class NoGStreamerError(EdgeMotError):
    """GStreamer's libraries cannot be loaded."""


@cache
def load() -> SimpleNamespace:
    """The functions by their C names, with GStreamer initialised."""
    gst = SimpleNamespace()
    try:
        for file, functions in _FUNCTIONS.items():
            library = ctypes.CDLL(file)
            for name, (result, *arguments) in functions.items():
                function = getattr(library, name)
                function.restype, function.argtypes = result, arguments
                setattr(gst, name, function)
    except (OSError, AttributeError) as error:
        raise NoGStreamerError(
            f"GStreamer 1.18 or later is needed ({error}): sudo apt install gstreamer1.0-plugins-base "
            "gstreamer1.0-plugins-good gstreamer1.0-plugins-bad"
        ) from None
    gst.gst_init_check(None, None, None)
    return gst
