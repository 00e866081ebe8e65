"""A Jetson's hardware decoder, and the fall back to FFmpeg where it cannot be used."""

import re
from collections.abc import Callable
from pathlib import Path

from edge_mot.core.machine import is_jetson
from edge_mot.core.url import escape_password
from edge_mot.video import gstreamer, stream
from edge_mot.video.appsink import PipelineError
from edge_mot.video.source import Source

DECODER = "nvv4l2decoder"
CONVERTER = "nvvidconv"
"""It brings the picture out of the decoder's memory."""
TUNING = {"enable-max-performance": "true"}
"""Set where the decoder has them. Thor's lacks this one, and a pipeline whose text names it is refused."""


def open_rtsp(url: str, name: str, fps: float | None, in_software: Callable[[], Source]) -> Source:
    """An RTSP camera, through the hardware decoder if this is a Jetson."""
    timeout = round(stream.TIMEOUT_SECONDS * 1e6)
    # Over TCP nothing arrives out of order, so there is no reason to hold frames back.
    camera = f"rtspsrc location={_quoted(escape_password(url))} protocols=tcp latency=0 tcp-timeout={timeout}"
    return _open(f"{camera} ! application/x-rtp,media=video", name, fps, in_software, live=True)


def open_recording(path: Path, in_software: Callable[[], Source]) -> Source:
    """Every frame of a file, through the decoder that `open_rtsp` would choose."""
    source = _open(f"filesrc location={_quoted(str(path))}", path.stem, None, in_software, live=False)
    source.files = [path]
    return source


def _open(head: str, name: str, fps: float | None, in_software: Callable[[], Source], live: bool) -> Source:
    if not is_jetson():
        return in_software()
    reason = _missing_part()
    for last_try in () if reason else (False, True):
        try:
            return _in_hardware(head, name, fps, live)
        except PipelineError as error:
            reason = f"the pipeline for {DECODER} failed ({error})"
        if not last_try:
            # FFmpeg can say why a camera fails. If it does not fail, the camera may only just have come up.
            in_software().close()
    source = in_software()
    source.fallback = reason
    return source


def _missing_part() -> str | None:
    if gstreamer.version() is None:
        return "GStreamer is not installed"
    absent = [name for name in (DECODER, CONVERTER) if not gstreamer.has_element(name)]
    return f"GStreamer has no {' and no '.join(absent)}" if absent else None


def _in_hardware(head: str, name: str, fps: float | None, live: bool) -> Source:
    # NV12 is what the decoder makes. Colour is worked out later, and only at the sizes that are asked for.
    pipeline = (
        f"{head} ! parsebin ! {DECODER} name=decoder ! {CONVERTER} ! video/x-raw,format=NV12 "
        f"! appsink sync=false drop={str(live).lower()}"
    )
    source = gstreamer.PipelineSource(pipeline, name, fps=fps, live=live, properties={"decoder": TUNING})
    source.decoder += f" {DECODER}"
    return source


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
