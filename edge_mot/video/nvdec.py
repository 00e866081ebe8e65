"""An NVIDIA card's decoder, through PyAV. Pictures come back to the host as NV12."""

from collections.abc import Callable
from functools import cache, partial

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

from edge_mot.video import jetson
from edge_mot.video.fallback import with_fallback
from edge_mot.video.source import Source


def _accelerator() -> HWAccel:
    """TensorRT's context is shared, since one for each camera would take hundreds of megabytes."""
    return HWAccel("cuda", allow_software_fallback=True, options={"primary_ctx": "1"})


def is_offered() -> bool:
    """Whether this machine's FFmpeg knows NVDEC. A Jetson has another decoder."""
    return not jetson.is_present() and "cuda" in hwdevices_available()


@cache
def reserve() -> av.CodecContext | str:
    """An idle decoder that is kept for good, or why there can be none.

    Call it before TensorRT starts: FFmpeg refuses a context that was not started with its own flags.
    """
    try:
        return av.CodecContext.create("h264", "r", _accelerator())
    except av.FFmpegError as error:
        return f"NVDEC cannot start ({error.strerror})"


def open_stream(opener: Callable[..., Source]) -> Source:
    """`opener` takes the keyword `hwaccel`."""
    held = reserve()
    why_not = held if isinstance(held, str) else None
    return with_fallback(
        partial(opener, hwaccel=_accelerator()), opener, why_not, lambda _: "NVDEC cannot read it"
    )
