"""A config made ready to serve: its secrets filled in, and all checked that needs no camera and no engine."""

import hashlib
import ipaddress
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from edge_mot.config.schema import MAX_CAMERAS
from edge_mot.config.secrets import reveal
from edge_mot.config.site import Config, ConfigError, camera_key, load_config
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.url import is_url
from edge_mot.inference import class_indices
from edge_mot.outputs.mqtt import Broker
from edge_mot.pipeline import Models
from edge_mot.pipeline.job import find_person_class
from edge_mot.pipeline.models import DEFAULT_MODEL
from edge_mot.video.gstreamer import is_pipeline
from edge_mot.video.opening import check_options
from edge_mot.video.tls import read_certificates

if TYPE_CHECKING:
    import onnx

T = TypeVar("T")

_SHORTEST_TOKEN = 8
_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "rtp", "srt", "rist", "tcp", "udp", "file")


@dataclass(frozen=True)
class Plan:
    config: Config = field(repr=False)
    models: Models
    model_contents: tuple[str, str] = field(repr=False)
    """Of the detector and the re-ID network. It changes when a file is replaced under the same name."""
    tracker: dict[str, Any]
    sources: dict[str, str | Path] = field(repr=False)
    token: str | None = field(repr=False)
    broker: Broker | None


def make_plan(path: Path, backend: str | None = None) -> Plan:
    """`backend` is used where the file names none. Raises ConfigError with every mistake."""
    config, mistakes = load_config(path), []

    def attempt(key: str, step: Callable[..., T], *arguments: object) -> T | None:
        try:
            return step(*arguments)
        except EdgeMotError as error:
            mistakes.append(str(error) if str(error).startswith(f"{key}.") else f"{key}: {error}")
            return None

    if not config.camera:
        mistakes.append("camera: there is none; add a [[camera]] table with a name and a source")
    sources = {
        camera.name: attempt(f"{camera_key(camera)}.source", _source, camera.source, path.absolute().parent)
        or ""
        for camera in config.camera
    }
    for camera in config.camera:
        source, key = sources[camera.name], camera_key(camera)
        # A name under /dev may be a link that is made when the camera is plugged in.
        if source and (camera.ca_file or not str(source).startswith("/dev/")):
            attempt(key, check_options, source, config.camera_options(camera))
        if camera.ca_file:
            attempt(f"{key}.ca_file", read_certificates, camera.ca_file)
    token = attempt("http.token", _token, config)
    broker = attempt("mqtt", Broker.from_table, config.mqtt, config.device) if config.mqtt else None
    detector = config.detector
    model = detector.model or DEFAULT_MODEL
    tracker = dict(config.tracker)
    class_names, contents = attempt("detector.model", _read_detector, model) or ((), "")
    if class_names:
        mistakes += _unknown_classes(config, class_names)
        if tracker.get("whole_bodies") and not tracker.get("person_class"):
            tracker["person_class"] = attempt("tracker.whole_bodies", find_person_class, class_names)
    reid_contents = detector.reid and attempt("detector.reid", _read_reid, detector.reid)
    if mistakes:
        raise ConfigError(path, mistakes)
    models = Models(
        model,
        size=detector.size,
        backend=detector.backend or backend,
        precision=detector.precision,
        cues=detector.cues,
        reid=detector.reid,
        # Only correlation holds memory for each camera. Otherwise a reload can add one to the running engine.
        cameras=len(config.camera) if detector.cues.correlation else MAX_CAMERAS,
    )
    return Plan(config, models, (contents, reid_contents or ""), tracker, sources, token, broker)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _source(written: str | None, folder: Path) -> str | Path:
    if written is None:
        raise EdgeMotError("it is missing; give a URL, a camera's number or device, a pipeline or a file")
    text = reveal(written.strip(), url=is_url(written.strip()))
    if is_url(text) and text.partition(":")[0].lower() not in _SCHEMES:
        raise EdgeMotError(
            f"the URL's scheme is unknown; start it with rtsp://, or {', '.join(_SCHEMES[1:])}"
        )
    if is_url(text) or is_pipeline(text) or re.fullmatch("[0-9]{1,3}", text) or text.startswith("/dev/"):
        return text  # It may be unplugged now, and there later.
    path = folder / os.path.expanduser(text)  # noqa: PTH111 (Path's raises on an unknown ~name)
    if not path.exists():
        # What looks like a file may be a URL that has lost its scheme, or a secret.
        shown = "such file" if text != written.strip() or re.search("[@?]", text) else f"file {path}"
        raise EdgeMotError(f"there is no {shown}; a camera's URL starts with rtsp:// or http://")
    return path


def _token(config: Config) -> str | None:
    host, token = config.http.listen[0], config.http.token and reveal(config.http.token)
    if token is None and not is_loopback(host):
        raise EdgeMotError(
            f"listening on {host} would show the cameras to the network; add a token, or listen on 127.0.0.1"
        )
    if token is not None and not re.fullmatch(f"[!-~]{{{_SHORTEST_TOKEN},}}", token):
        raise EdgeMotError(
            f"give {_SHORTEST_TOKEN} or more ASCII characters with no space, as from openssl rand -hex 16"
        )
    return token


def _read_detector(model: str) -> tuple[Sequence[str], str]:
    """What the model finds, and a text that stands for its recipe and weights, with no download."""
    from edge_mot.inference.detectors.motion import MotionDetector
    from edge_mot.inference.models.loading import load_model
    from edge_mot.inference.models.recipe import built_in_recipe, read_recipe

    if model.lower() == "motion":
        return MotionDetector.class_names, ""
    path = built_in_recipe(model) or Path(model)
    if path.suffix.lower() == ".toml" and (recipe := read_recipe(path)).sha256:
        return recipe.classes, repr(recipe)
    loaded = load_model(model)
    return loaded.recipe.classes, f"{loaded.recipe!r} {_digest(loaded.onnx)}"


def _read_reid(path: Path) -> str:
    from edge_mot.inference.models.loading import read_onnx

    if not path.is_file():
        raise EdgeMotError(f"there is no file {path}")
    return _digest(read_onnx(path))


def _digest(model: "onnx.ModelProto") -> str:
    """Of the graph rather than its file, since the weights may lie in another."""
    return hashlib.sha256(model.SerializeToString()).hexdigest()


def _unknown_classes(config: Config, class_names: Sequence[str]) -> Iterator[str]:
    for key, names in config.class_lists():
        for name in names:
            try:
                class_indices([name], class_names)
            except EdgeMotError as error:
                yield f"{key}: {error}"
