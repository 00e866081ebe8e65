"""A Jetson's hardware decoder, and the fall back to FFmpeg where it cannot be used."""

import re
from functools import partial
from pathlib import Path

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.machine import is_jetson
from edge_mot.core.types import Size
from edge_mot.core.url import escape_password
from edge_mot.video import gstreamer, stream
from edge_mot.video.fallback import Opener, with_fallback
from edge_mot.video.recording import HardwareRecording
from edge_mot.video.source import Source

DECODER = "nvv4l2decoder"
CONVERTER = "nvvidconv"
"""It scales the picture, and brings it out of the decoder's memory."""
TUNING = {"enable-max-performance": "true"}
"""Set where the decoder has them. Thor's lacks this one, and a pipeline whose text names it is refused."""
_SCALING = {"interpolation-method": "Smart"}  # The default takes the nearest pixel.
# NV12 is what the engine and the cues read. nvvidconv always converts it to BT.601 of limited range, and does
# not say so, which would leave GStreamer to guess from the picture's height.
_PICTURES = "video/x-raw,format=NV12,colorimetry=bt601"
# The decoder takes H.264 and H.265 only as byte streams of whole frames, and parsebin chooses a form before
# it is linked. A camera's codec is not known yet, so each has a branch. The pads of streamiddemux appear only
# when data comes, which lets every branch name the decoder. Other codecs go to it as they are.
_BRANCHES = " ".join(
    f"streams. ! {codec}parse ! video/x-{codec},stream-format=byte-stream,alignment=au "
    "! streamiddemux ! decoder."
    for codec in ("h264", "h265")
)


def is_present() -> bool:
    return is_jetson()


def takes_url(url: str) -> bool:
    return is_jetson() and url.lower().startswith(("rtsp://", "rtsps://"))


def open_rtsp(url: str, name: str, fps: float | None, enough: Size | None, in_software: Opener) -> Source:
    """An RTSP camera, through the hardware decoder, which scales its pictures down to `enough`."""
    timeout = round(stream.TIMEOUT_SECONDS * 1e6)
    # Over TCP nothing arrives out of order, so there is no reason to hold frames back.
    camera = f"rtspsrc location={_quoted(escape_password(url))} protocols=tcp latency=0 tcp-timeout={timeout}"
    in_hardware = partial(
        _in_hardware, f"{camera} ! application/x-rtp,media=video", name, fps, enough, live=True
    )
    return with_fallback(in_hardware, in_software, _missing_part(), _explain)


def open_recording(path: Path, fps: float | None, enough: Size | None, in_software: Opener) -> Source:
    """Every frame of a file: through the hardware decoder if it is H.264 or H.265, in MP4 or Matroska."""
    with stream.StreamSource(path, pixels=False) as probe:
        if probe.indexed_codec not in ("h264", "hevc"):
            return in_software()
    stored = enough and probe.orientation.turn_size(enough)

    def in_hardware() -> Source:
        pictures = _in_hardware(f"filesrc location={_quoted(str(path))}", path.stem, None, stored, live=False)
        return HardwareRecording(probe, pictures, in_software, fps)

    return with_fallback(in_hardware, in_software, _missing_part(), _explain)


def _explain(error: EdgeMotError) -> str:
    return f"the pipeline for {DECODER} failed ({error})"


def _missing_part() -> str | None:
    if gstreamer.version() is None:
        return "GStreamer is not installed"
    absent = [name for name in (DECODER, CONVERTER) if not gstreamer.has_element(name)]
    return f"GStreamer has no {' and no '.join(absent)}" if absent else None


def _in_hardware(head: str, name: str, fps: float | None, enough: Size | None, live: bool) -> Source:
    # A smaller side is not enlarged.
    limits = ",width=[2,{}],height=[2,{}]".format(*(side + side % 2 for side in enough)) if enough else ""
    pipeline = (
        f"{head} ! parsebin name=streams {_BRANCHES} streams. ! {DECODER} name=decoder "
        f"! {CONVERTER} name=converter ! {_PICTURES}{limits} ! appsink sync=false drop={str(live).lower()}"
    )
    properties = {"decoder": TUNING, "converter": _SCALING}
    origin = "decoder" if enough else None
    source = gstreamer.PipelineSource(
        pipeline, name, fps=fps, live=live, properties=properties, origin=origin, inlet="streams"
    )
    source.decoder += f" {DECODER}"
    source.may_gain_by_hardware = not enough
    return source


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
