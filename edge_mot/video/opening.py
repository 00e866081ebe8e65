"""From what a user typed to an open source."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from edge_mot.core.errors import EdgeMotError, say
from edge_mot.core.types import Size
from edge_mot.core.url import hide_passwords, is_url, public_name
from edge_mot.formats.sequence import INFO_FILE, read_sequence_info, sequence_files
from edge_mot.video import gstreamer, jetson, nvdec, stream, tls
from edge_mot.video.camera import CaptureSource
from edge_mot.video.images import IMAGE_SUFFIXES, ImageSource, list_images
from edge_mot.video.options import NO_OPTIONS, CameraOptions, Decoding
from edge_mot.video.source import BlankSource, Source
from edge_mot.video.stream import StreamSource
from edge_mot.video.tunnel import Tunnel

Location = str | int | PathLike[str]
_HTTPS_PLAYLIST = re.compile(r"https://.*\.(m3u8?|mpd)([?#]|$)", re.IGNORECASE)


class _Wish(NamedTuple):
    fps: float | None
    pixels: bool
    live: bool
    decoding: Decoding | None
    report: Callable[[str], None]


class NoPixelsError(EdgeMotError):
    """A sequence describes its frames, but does not hold them."""


def open_source(
    location: Location,
    *,
    fps: float | None = None,
    pixels: bool = True,
    live: bool = False,
    options: CameraOptions = NO_OPTIONS,
    decoding: Decoding | None = None,
    report: Callable[[str], None] = say,
) -> Source:
    """Open a video, an image folder, a MOTChallenge folder, a camera number, a URL or a GStreamer pipeline.

    `fps` replaces the source's own rate. With `pixels=False` the frames carry times and sizes alone, and
    next to nothing is decoded. A file or folder that is named like a camera number wins over the camera.
    With `live`, a file is decoded as a camera would be: one frame at a time. With `decoding`, a hardware
    decoder is used wherever there is one; without, only for a Jetson's RTSP cameras. `report` is told of a
    long wait for a camera's keyframe.
    """
    check_options(location, options)
    source = _open(location, _Wish(fps, pixels, live, decoding, report), options)
    source.location = location
    return source


def open_as_camera(path: str | PathLike[str], on_gpu: bool = False, enough: Size | None = None) -> Source:
    """Every frame of an H.264 or H.265 file, through the decoder that an RTSP camera would get here."""
    return open_source(path, live=True, decoding=Decoding(on_gpu, enough))


def gains_by_reopening(source: Source, decoding: Decoding) -> bool:
    """Whether a source that was opened before the models were loaded could now be decoded with less work."""
    if not source.may_gain_by_hardware or source.fallback or source.location is None:
        return False
    if jetson.is_present():
        return bool(source.files or (decoding.enough and jetson.takes_url(str(source.location))))
    return decoding.on_gpu and nvdec.is_offered()


def in_hardware(
    source: Source, decoding: Decoding, fps: float | None, options: CameraOptions = NO_OPTIONS
) -> Source:
    """A source that has not been read yet: as it is, or closed and opened again, if it gains by that."""
    if not gains_by_reopening(source, decoding):
        return source
    assert source.location is not None
    source.close()
    return open_source(source.location, fps=fps, options=options, decoding=decoding)


def is_device(location: Location) -> bool:
    """Whether it names a camera on this machine, which need not be plugged in."""
    if isinstance(location, int):
        return True
    if re.fullmatch(r"[0-9]{1,3}", text := os.fspath(location)):
        return not os.path.exists(text)  # noqa: PTH110 (Path's raises in a folder that cannot be read)
    return os.path.realpath(text).startswith(("/dev/video", "/dev/v4l/")) and not os.path.isdir(text)  # noqa: PTH112


def unusable_options(location: Location) -> dict[str, str]:
    """The options that would have no effect on this source, each with the reason."""
    usb = "it can be asked only of a USB camera, such as 0; a network camera's is set on the camera"
    unusable = {} if is_device(location) else {"capture_size": usb, "capture_fps": usb}
    if not tls.uses_tls(str(location)):
        unusable["ca_file"] = "it applies only to a URL that starts with rtsps://, https:// or rtmps://"
    return unusable


def check_options(location: Location, options: CameraOptions) -> None:
    for key, reason in unusable_options(location).items():
        if getattr(options, key) is not None:
            raise EdgeMotError(f"{key}: {reason}")


def public_location(text: str) -> str:
    """What a user typed, without any password."""
    if is_url(text):
        return public_name(text)
    return gstreamer.pipeline_name(text) if _is_pipeline(text) else hide_passwords(text)


def _is_pipeline(text: str) -> bool:
    return gstreamer.is_pipeline(text) and not os.path.lexists(text)


def _open(location: Location, wish: _Wish, options: CameraOptions) -> Source:
    text = os.fspath(location) if isinstance(location, PathLike) else str(location)
    if is_url(text):
        return _open_url(text, wish, options.ca_file)
    if _is_pipeline(text):
        return gstreamer.open_pipeline(text, fps=wish.fps)
    if not text:
        raise EdgeMotError("the source is an empty string")
    if is_device(location):
        return CaptureSource(int(text) if text.isdigit() else text, options, fps=wish.fps)
    path = Path(text)
    try:
        return _open_folder(path, wish) if path.is_dir() else _open_file(path, wish)
    except OSError as error:
        raise EdgeMotError(hide_passwords(f"cannot read {text}: {error.strerror}")) from None


def _open_stream(
    location: Path | str, wish: _Wish, label: str | None = None, tunnel: Tunnel | None = None
) -> Source:
    """With the best decoder that this machine has for it."""
    fps, pixels, live, decoding, report = wish
    opener = partial(
        StreamSource, location, fps=fps, pixels=pixels, live=live, label=label, tunnel=tunnel, report=report
    )
    on_gpu, enough = decoding or Decoding()
    if isinstance(location, str):
        if jetson.takes_url(location):
            return jetson.open_rtsp(location, label or "", fps, enough, opener)
    elif not location.is_file():  # A pipe can be opened only once.
        return opener()
    elif jetson.is_present() and decoding and pixels:
        return jetson.open_recording(location, fps, enough, opener)
    return nvdec.open_stream(opener) if on_gpu and pixels and nvdec.is_offered() else opener()


def _open_url(url: str, wish: _Wish, ca_file: str | PathLike[str] | None) -> Source:
    name, tunnel = public_name(url), None
    with ExitStack() as held:
        if ca_file is not None or _HTTPS_PLAYLIST.match(url):
            tunnel = held.enter_context(closing(Tunnel(tls.Peer(url, stream.TIMEOUT_SECONDS), ca_file)))
            url = tunnel.url
        try:
            source = _open_stream(url, wish, name, tunnel)
        except EdgeMotError:
            if tunnel and tunnel.refusal:
                raise EdgeMotError(f"cannot open {name}: {tunnel.refusal}") from None
            raise
        source.held.push(held.pop_all())
    return source


def _open_file(path: Path, wish: _Wish) -> Source:
    if not path.stat().st_size and path.is_file():
        raise EdgeMotError(f"{path} is empty")
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise EdgeMotError(
            f"{path} is named as a single image; give the folder that holds the frames, or if it is a video, "
            "rename it"
        )
    if path.suffix.lower() in {".txt", ".csv"}:
        raise EdgeMotError(
            f"{path} is named as text; a file of detections goes after --detections, or if it is a video, "
            "rename it"
        )
    return _open_stream(path, wish)


def _open_folder(folder: Path, wish: _Wish) -> Source:
    if (folder / INFO_FILE).exists():
        source = _open_sequence(folder, wish)
    else:
        # MOT15 was published without seqinfo.ini.
        images = list_images(folder / "img1" if (folder / "img1").is_dir() else folder)
        if not images:
            raise EdgeMotError(f"{folder} holds no images (.jpg, .png, …) and no {INFO_FILE}")
        source = ImageSource(folder.resolve().name, images, fps=wish.fps, pixels=wish.pixels)
    source.files = [*source.files, *sequence_files(folder)]
    return source


def _open_sequence(folder: Path, wish: _Wish) -> Source:
    info = read_sequence_info(folder)
    fps = wish.fps or info.fps
    if not wish.pixels:
        return BlankSource(info.name, info.size, fps, info.length)
    image_folder = folder / info.image_folder
    if image_folder.is_dir() and (images := list_images(image_folder)):
        if len(images) != info.length:
            # With an image missing, every later frame would get the wrong number.
            raise EdgeMotError(
                f"{image_folder} holds {len(images)} images, but seqLength in {INFO_FILE} is {info.length}"
            )
        return ImageSource(info.name, images, fps=fps)
    if (folder / "video.mp4").exists():
        source = _open_file(folder / "video.mp4", wish._replace(fps=fps))
        source.name = info.name
        return source
    raise NoPixelsError(
        f"{folder} has no pixels (no {info.image_folder}/ or video.mp4), which a detector and a video output "
        "need; give --detections FILE, and write .txt or .jsonl"
    )
