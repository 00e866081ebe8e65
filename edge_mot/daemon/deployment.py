"""A config made ready to serve: its secrets filled in, and all checked that needs no camera and no engine."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeGuard, TypeVar

from edge_mot.config import CameraConfig, ConfigError, Site, load_site
from edge_mot.config.secrets import reveal
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import fingerprint
from edge_mot.core.url import is_loopback, is_url
from edge_mot.inference.models.loading import describe_model, digest, read_onnx
from edge_mot.outputs.broker import Broker
from edge_mot.outputs.webhooks.receiver import Receiver
from edge_mot.pipeline.assembly import tracker_settings
from edge_mot.video import CameraOptions, jetson
from edge_mot.video.gstreamer import is_pipeline
from edge_mot.video.images import list_images
from edge_mot.video.opening import check_options
from edge_mot.video.tls import read_certificates

T = TypeVar("T")

_SHORTEST_TOKEN = 8
_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "rtp", "srt", "rist", "tcp", "udp", "file")


@dataclass(frozen=True)
class Deployment:
    """A site that is ready to serve, with what its secrets stand for."""

    site: Site = field(repr=False)
    as_written: Site = field(repr=False)
    """The same, with nothing filled in."""
    device: str
    models: object = field(repr=False)
    """All that the loaded models depend on. It changes when a file is replaced under the same name."""
    sources: dict[str, str | Path] = field(repr=False)
    files: dict[str, str]
    """For each camera that plays a file or a folder, what tells that from any other."""
    token: str | None = field(repr=False)
    read_token: str | None = field(repr=False)
    broker: Broker | None
    webhooks: tuple[Receiver, ...] = field(default=(), repr=False)

    def opening(self, camera: CameraConfig) -> object:
        """All that a camera cannot change without starting again."""
        source = self.sources[camera.name], self.files.get(camera.name), camera.fps, CameraOptions.of(camera)
        return source, self.site.tracker, jetson.is_present() and camera.crop  # Its decoder scales to suit.


def prepare_deployment(path: Path, backend: str | None = None) -> Deployment:
    """Load a file to serve. `backend` is used where it names none. A ConfigError has every mistake."""
    config, mistakes = load_site(path), []

    def attempt(key: str, step: Callable[..., T], *arguments: object) -> T | None:
        try:
            return step(*arguments)
        except EdgeMotError as error:
            mistakes.append(str(error) if str(error).startswith(f"{key}.") else f"{key}: {error}")
            return None

    if not config.camera:
        mistakes.append("camera: there is none; add a [[camera]] table with a name and a source")
    sources = {
        camera.name: attempt(f"{camera.key}.source", _source, camera.source, path.absolute().parent) or ""
        for camera in config.camera
    }
    for camera in config.camera:
        source, key = sources[camera.name], camera.key
        # A name under /dev may be a link that is made when the camera is plugged in.
        if source and (camera.ca_file or not str(source).startswith("/dev/")):
            attempt(key, check_options, source, CameraOptions.of(camera))
        if camera.ca_file:
            attempt(f"{key}.ca_file", read_certificates, camera.ca_file)
    token = attempt("http.token", _token, config)
    read_token = attempt("http.read_token", _read_token, config, token)
    device = attempt("device", config.device_name)
    broker = attempt("mqtt", Broker.from_table, config.mqtt, device) if config.mqtt else None
    receivers = [
        attempt(f"webhook[{table.name or number}]", Receiver.from_table, table, number)
        for number, table in enumerate(config.webhook, 1)
    ]
    detector = config.detector.model_copy(
        update={"backend": config.detector.backend or backend, "classes": None}
    )
    class_names, contents = attempt("detector.model", describe_model, detector.model) or ((), "")
    if class_names:
        mistakes += config.class_mistakes(class_names, every_group=True)
        attempt("tracker.whole_bodies", tracker_settings, config, class_names)
    reid_contents = detector.reid and attempt("detector.reid", _read_reid, detector.reid)
    if mistakes:
        raise ConfigError(path, mistakes)
    site = config.model_copy(
        update={"detector": config.detector.model_copy(update={"backend": detector.backend})}
    )
    models = detector.model_dump(), contents, reid_contents
    files = {name: _identify(source) for name, source in sources.items() if _is_recording(source)}
    webhooks = tuple(filter(None, receivers))
    return Deployment(site, config, device or "", models, sources, files, token, read_token, broker, webhooks)


def _source(written: str | None, folder: Path) -> str | Path:
    if written is None:
        raise EdgeMotError("it is missing; give a URL, a camera's number or device, a pipeline or a file")
    text = reveal(written.strip(), url=is_url(written.strip()))
    if is_url(text) and text.partition(":")[0].lower() not in _SCHEMES:
        raise EdgeMotError(
            f"the URL's scheme is unknown; start it with rtsp://, or {', '.join(_SCHEMES[1:])}"
        )
    text = re.sub("^file://", "", text, flags=re.IGNORECASE)
    if is_url(text) or is_pipeline(text) or re.fullmatch("[0-9]{1,3}", text) or text.startswith("/dev/"):
        return text  # It may be unplugged now, and there later.
    path = folder / os.path.expanduser(text)  # noqa: PTH111 (Path's raises on an unknown ~name)
    if not path.exists():
        # What looks like a file may be a URL that has lost its scheme, or a secret.
        shown = "such file" if text != written.strip() or re.search("[@?]", text) else f"file {path}"
        raise EdgeMotError(f"there is no {shown}; a camera's URL starts with rtsp:// or http://")
    return path


def _is_recording(source: str | Path) -> TypeGuard[Path]:
    """A pipe, or a description of a stream, is a file that stands for a camera."""
    return (
        isinstance(source, Path) and (source.is_dir() or source.is_file()) and source.suffix.lower() != ".sdp"
    )


def _identify(recording: Path) -> str:
    """A folder is known by its first picture, so that one that has grown goes on where it stopped."""
    try:
        if recording.is_dir():
            recording = (
                list_images(recording) or sorted(recording.glob("img*/*")) or [recording / "video.mp4"]
            )[0]
        return fingerprint(recording)
    except OSError:  # Whoever opens it says why it cannot be read.
        return ""


def _token(config: Site) -> str | None:
    if config.http.token is None and not is_loopback(host := config.http.listen[0]):
        raise EdgeMotError(
            f"listening on {host} would show the cameras to the network; add a token, or listen on 127.0.0.1"
        )
    return _revealed_token(config.http.token)


def _read_token(config: Site, token: str | None) -> str | None:
    read_token = _revealed_token(config.http.read_token)
    if read_token is not None and (config.http.token is None or read_token == token):
        raise EdgeMotError("its holder could see pictures and make changes; give token another value")
    return read_token


def _revealed_token(written: str | None) -> str | None:
    token = written and reveal(written)
    if token is not None and not re.fullmatch(f"[!-~]{{{_SHORTEST_TOKEN},}}", token):
        raise EdgeMotError(
            f"give {_SHORTEST_TOKEN} or more ASCII characters with no space, as from openssl rand -hex 16"
        )
    return token


def _read_reid(path: Path) -> str:
    if not path.is_file():
        raise EdgeMotError(f"there is no file {path}")
    return digest(read_onnx(path))
