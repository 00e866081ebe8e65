"""Opening a file or a URL with FFmpeg, and saying why it cannot be done."""

import errno
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.url import escape_password
from edge_mot.video import tls
from edge_mot.video.program_stream import MappedVideo, hides_video

# FFmpeg renders text files as video.
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless told to. 19 has no such option.
_BEFORE_19 = int(av.__version__.split(".")[0]) < 19
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if _BEFORE_19 else {}
# These open further URLs, and pass no TLS options on to them.
_PLAYLIST_FORMATS = {"hls", "dash", "concat", "imf"}
_OTHER_FORMATS = ",".join(av.formats_available - _PLAYLIST_FORMATS)
_NO_TLS = {"protocol_whitelist": "http,tcp,crypto,data"}
# What comes of speaking plainly to a TLS port.
_GARBLED = (av.InvalidDataError, av.HTTPBadRequestError, ConnectionResetError, EOFError)
# By default, FFmpeg gives up on an MPEG-TS file after 64 kB of damage.
_PAST_DAMAGE = {"resync_size": str(2**31 - 1)}
_DIAGNOSIS_SECONDS = 3.0
# Which options a URL needs is known only once it is open, since HTTP may lead on to TLS. PyAV 19 would warn.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


def open_file(path: Path, held: ExitStack, hwaccel: HWAccel | None = None) -> InputContainer:
    """`held` closes what is opened."""
    try:
        # Without the prefix, FFmpeg takes what stands before a colon in a file's name for a protocol.
        container: InputContainer = held.enter_context(
            av.open(f"file:{path}", "r", container_options=_PAST_DAMAGE, hwaccel=hwaccel, **_ANY_TAGS)
        )
        if not (hides_video(container) and path.is_file()):  # A pipe cannot be read again.
            return container
        video = held.enter_context(closing(MappedVideo(path)))
        return held.enter_context(av.open(video, "r", format="mpeg", hwaccel=hwaccel))
    except av.FFmpegError as error:
        if isinstance(error, PermissionError):
            raise EdgeMotError(f"cannot open {path}: {error.strerror}") from None
        raise EdgeMotError(f"{path} is not a video, or is cut short and lacks its index") from None


def count_frames(path: Path) -> int:
    """As far as a file can be read. Nothing is decoded."""
    count = 0
    with suppress(av.FFmpegError, EdgeMotError), ExitStack() as held:
        container = open_file(path, held)
        for packet in container.demux(video_stream(container, str(path))):
            count += packet.size > 0
    return count


def open_url(
    url: str, label: str, timeout: float, more_options: Mapping[str, str], hwaccel: HWAccel | None = None
) -> InputContainer:
    options = {
        # Over UDP, one lost packet smears the picture for seconds.
        "rtsp_transport": "tcp",
        "allowed_media_types": "video",
        # In microseconds. For RTMP it would look for a keyframe for longer than the timeout.
        "analyzeduration": "5000000",
        # FFmpeg 9 aborts the process where a playlist's segment fails on a connection that it has kept.
        "http_persistent": "0",
        # Before FFmpeg 9, the default is to send the password to whoever answers.
        "tls_verify": "1",
        "ca_file": tls.system_authorities(),
        **more_options,
    }
    is_https = url.lower().startswith("https://")
    # A plain playlist may list https:// segments, whose certificates an older FFmpeg would not check.
    may_lead_to_tls = _BEFORE_19 and url.lower().startswith("http://") and "protocol_whitelist" not in options
    if is_https or may_lead_to_tls:
        options["format_whitelist"] = _OTHER_FORMATS
    try:
        container: InputContainer = av.open(
            escape_password(url),
            "r",
            container_options=options,
            timeout=timeout,
            hwaccel=hwaccel,
            **_ANY_TAGS,
        )
    except av.FFmpegError as error:
        if may_lead_to_tls and error.errno == errno.EINVAL:
            return open_url(url, label, timeout, _NO_TLS, hwaccel)
        if is_https and error.errno == errno.EINVAL:
            raise EdgeMotError(
                f"cannot open {label}: {error.strerror}. If it is a playlist, its segments can be checked "
                f"only where its name ends in .m3u8 or .mpd, or with --ca-file {tls.system_authorities()}"
            ) from None
        cause, patience = None, min(timeout, _DIAGNOSIS_SECONDS)
        if tls.uses_tls(url) and (isinstance(error, _GARBLED) or error.errno == errno.EIO):
            cause = tls.Peer(url, patience).distrust()
        elif more_options is _NO_TLS and (
            isinstance(error, av.InvalidDataError) or error.errno == errno.EINVAL
        ):
            cause = f"{error.strerror}. If the playlist leads to https:// URLs, give its own https:// URL"
        elif not more_options and (isinstance(error, _GARBLED) or error.errno == errno.EIO):
            cause = tls.why_not_plain(url, patience)
        # Not chained: PyAV's error holds the whole URL.
        raise EdgeMotError(f"cannot open {label}: {cause or describe(error, timeout)}") from None
    return container


def describe(error: av.FFmpegError, timeout: float) -> str:
    return f"no data for {timeout:g} s" if isinstance(error, av.ExitError) else str(error.strerror)


def video_stream(container: InputContainer, label: str) -> VideoStream:
    for stream in container.streams.video:
        if stream.disposition & Disposition.attached_pic:
            continue
        if stream.codec_context is None:
            raise EdgeMotError(f"{label} uses a video codec that cannot be decoded; convert it to H.264")
        if stream.codec_context.name not in _TEXT_CODECS:
            return stream
    raise EdgeMotError(f"{label} is not a video: it has no video stream")
