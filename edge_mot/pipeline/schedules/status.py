"""How a live camera is doing."""

from dataclasses import dataclass, field

from edge_mot.core.types import Size


@dataclass
class CameraStatus:
    """A camera at one moment. No text in it holds a password."""

    name: str
    source: str
    connected: bool = False
    finished: bool = False
    """A file has played to its end."""
    decoder: str | None = None
    size: Size | None = None
    fps: float | None = None
    budget: float | None = None
    error: str | None = None
    reconnects: int = 0
    frames: int = 0
    """Answered, in time or not."""
    missed: int = 0
    """Answered after the deadline."""
    dropped: int = 0
    """Never answered, because a newer frame came first."""
    unreported: int = 0
    """Answered, but the site was too slow to be told. None of those had an event."""
    shed: int = 0
    """Answered without flow and camera motion."""
    detected: int = 0
    damaged: int = 0
    idle_seconds: float | None = None
    """Since the last result."""
    detection_age: float | None = None
    still: bool = False
    """Nothing moves, so it is detected only once a second."""
    stale: bool = False
    """Of late, its detections have too often been older than `max_age_ms`."""
    frozen: bool = False
    black: bool = False
    covered: bool = False
    blurred: bool = False
    hazy: bool = False
    moved: bool = False
    ailing_seconds: float = 0.0
    """For how long the one of those six that holds has gone on."""
    fallback: str | None = None
    """Why it is decoded in software, on a machine that has a hardware decoder."""
    faults: dict[str, str] = field(default_factory=dict)
    """Its analysers that have failed within the last minute, each with its error."""
