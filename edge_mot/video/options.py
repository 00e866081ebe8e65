"""How a camera is opened: what a user may say, and what the models need."""

from os import PathLike
from typing import Any, NamedTuple

from edge_mot.core.types import Size


class CameraOptions(NamedTuple):
    """The keys of a camera's config that each apply to one kind of source, and are refused for any other."""

    capture_size: Size | None = None
    """The width and height to ask of a USB camera."""
    capture_fps: float | None = None
    """The rate to ask of a USB camera."""
    ca_file: str | PathLike[str] | None = None
    """A TLS camera's own certificate, or that of whoever signed it, in place of the system's authorities."""

    @classmethod
    def of(cls, config: Any) -> "CameraOptions":
        return cls(*(getattr(config, key) for key in cls._fields))


NO_OPTIONS = CameraOptions()


class Decoding(NamedTuple):
    """What the loaded models let a hardware decoder do."""

    on_gpu: bool = False
    """The detector runs on the GPU, so an NVIDIA card may decode as well."""
    enough: Size | None = None
    """A Jetson may scale its pictures down to this. Frames keep their size."""
