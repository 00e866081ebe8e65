"""What a user may say about how a camera is opened."""

from dataclasses import dataclass
from os import PathLike

from edge_mot.core.errors import EdgeMotError


@dataclass(frozen=True)
class CameraOptions:
    """Each applies to one kind of source, and is refused for any other."""

    capture_size: tuple[int, int] | None = None
    """The width and height to ask of a USB camera."""
    capture_fps: float | None = None
    """The rate to ask of a USB camera."""
    ca_file: str | PathLike[str] | None = None
    """A TLS camera's own certificate, or that of whoever signed it, in place of the system's authorities."""

    def __post_init__(self) -> None:
        size, fps = self.capture_size, self.capture_fps
        if size is not None and not (len(size) == 2 and all(isinstance(n, int) and n > 0 for n in size)):
            raise EdgeMotError(f"capture_size must be (width, height), such as (1280, 720), not {size!r}")
        if fps is not None and not 0 < fps <= 1000:
            raise EdgeMotError(f"--capture-fps must be over 0 and up to 1000, not {fps:g}")


NO_OPTIONS = CameraOptions()
