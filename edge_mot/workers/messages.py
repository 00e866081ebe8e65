"""All that goes between the site and a worker. Times are on the steady clock, which all processes share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge_mot.config import DetectorConfig, Site
from edge_mot.core.event import Event
from edge_mot.core.types import Size
from edge_mot.pipeline.schedules.status import CameraStatus
from edge_mot.workers.report import Aside, PackedReport, Reference
from edge_mot.workers.stills import Still


@dataclass(frozen=True)
class Launch:
    """What a worker loads when it starts. For another model, there is another worker."""

    detector: DetectorConfig
    frame_size: Size
    workers: int
    """How many share the machine."""


@dataclass(frozen=True)
class Start:
    """How a camera begins, or goes on from where it was."""

    source: str | Path = field(repr=False)
    first_id: int = 1
    standing: Sequence[Event] = ()
    """Its entries that have had no exit, and its raised alerts."""
    start_at: int = 0
    """The frame from which a file is played."""
    lead_in: int = 0
    """How many of the first frames have been counted before."""
    repeat: bool = False
    """Play a file over and over."""
    reference: Reference | None = None


@dataclass(frozen=True)
class RunCameras:
    """A request to start some cameras, and to give the running ones this site's settings."""

    site: Site
    starts: Mapping[str, Start]


@dataclass(frozen=True)
class StopCameras:
    """A request to stop some cameras. It is answered after their last events."""

    cameras: Sequence[str]


@dataclass(frozen=True)
class GetPicture:
    """A request for a camera's picture and tracks. The answer is JSON, or None."""

    camera: str


@dataclass(frozen=True)
class GetStills:
    """A request for a camera's stills of a time. The answer is a list, or None."""

    camera: str
    since: float
    until: float
    nearest_to: float | None = None
    """If given, only the still that is nearest to this."""
    is_recording: bool = False
    """Have them made at the rate of a recording, for the next few seconds."""


@dataclass(frozen=True)
class AcceptView:
    """A request to take a camera's present view for the right one."""

    camera: str


Request = RunCameras | StopCameras | GetPicture | GetStills | AcceptView
Answer = bytes | list[Still] | None


@dataclass(frozen=True)
class Reply:
    """The answer to the oldest request that has had none."""

    value: Answer = None


@dataclass(frozen=True)
class Loaded:
    """The worker's models are ready."""

    description: str
    backend: str | None
    class_names: Sequence[str]


@dataclass(frozen=True)
class Failed:
    """Why the worker is about to end."""

    reason: str


@dataclass(frozen=True)
class LogLine:
    """For the site to log, since it alone knows the secrets to leave out."""

    level: int
    text: str


@dataclass(frozen=True)
class Vitals:
    """How a worker and its cameras are doing."""

    time: float
    cameras: Mapping[str, CameraStatus]
    busy_seconds: float
    """How long its oldest unfinished detection or frame has taken."""
    worked_seconds: float
    """For how long its detector has had work, in all."""


Notice = Reply | Loaded | Failed | LogLine


@dataclass(frozen=True)
class Bulletin:
    """All that a worker has had to say since the last. It is also its sign of life."""

    reports: Sequence[PackedReport | Aside]
    complete_until: float
    """No report will follow of a frame that was captured before this."""
    vitals: Vitals | None
    notices: Sequence[Notice]
