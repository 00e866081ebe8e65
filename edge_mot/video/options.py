"""What a user may say about how a camera is opened."""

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
