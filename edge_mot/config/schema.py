"""The tables of a config, and their keys."""

import socket
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator

from edge_mot.config import values
from edge_mot.config.ground import Ground
from edge_mot.config.values import File, Name, Names, Secret
from edge_mot.cues import CueChoice

MAX_CAMERAS, MAX_WORKERS = 256, 64
MAX_AGE_MS = 600.0
"""Older detections lose walkers. The bench and the daemon's health judge by this."""
DEFAULT_MODEL = "yolox-s"
DEFAULT_STATE_DIR = Path("/var/lib/edge-mot")


class Section(BaseModel):
    """A table of the config, in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class DetectorConfig(Section):
    """The `[detector]` table."""

    model: values.ModelName = DEFAULT_MODEL
    classes: Names | None = None
    size: values.Dimensions | None = None
    backend: values.Backend | None = None
    precision: values.Precision = "fp16"
    reid: File | None = None
    cues: values.Cues = CueChoice.parse(None).names


class HttpConfig(Section):
    """The `[http]` table."""

    listen: values.Address = ("127.0.0.1", 8470)
    token: Secret | None = None
    read_token: Secret | None = None


class MqttConfig(Section):
    """The `[mqtt]` table."""

    url: Secret
    username: Secret | None = None
    password: Secret | None = None
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    prefix: Name = "edge-mot"
    tracks: bool = False
    protocol: values.MqttVersion = "5"
    home_assistant: bool = False
    discovery_prefix: Name = "homeassistant"


class ShapeConfig(Section):
    """What a line's table and a zone's share."""

    name: Name
    classes: Names | None = None
    anchor: values.Anchor | None = None


class LineConfig(ShapeConfig):
    """A `[[camera.line]]` table."""

    points: values.Line


class ZoneConfig(ShapeConfig):
    """A `[[camera.zone]]` table."""

    points: values.Polygon
    min_dwell: values.Seconds = 0.0


class GroundConfig(Section):
    """The `[camera.ground]` table."""

    points: values.Points
    metres: values.Metres

    def ground(self) -> Ground:
        return Ground(self.points, self.metres)

    @model_validator(mode="after")
    def _fixes_a_map(self) -> "GroundConfig":
        self.ground()
        return self


class MovementConfig(Section):
    """A `[[camera.movement]]` table."""

    name: Name
    origin: Annotated[Name, Field(alias="from")]
    to: Name


class AlertConfig(Section):
    """A `[[camera.alert]]` table."""

    name: Name
    zone: Name | None = None
    occupancy_above: Annotated[int, Field(ge=0, strict=True)] | None = None
    dwell_above: values.Seconds | None = None
    line: Name | None = None
    speed_above: Annotated[float, Field(ge=0, strict=True)] | None = None
    direction: values.Direction | None = None
    for_seconds: values.Seconds | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "AlertConfig":
        given = {key for key, value in self if value is not None} - {"name", "for_seconds"}
        is_at_a_line = {"line"} < given <= {"line", "speed_above", "direction"}
        if not is_at_a_line and given not in ({"zone", "occupancy_above"}, {"zone", "dwell_above"}):
            raise ValueError(
                "give a zone with occupancy_above or dwell_above, or a line with speed_above or direction"
            )
        return self


class CameraConfig(Section):
    """A `[[camera]]` table."""

    name: Name
    source: values.Text | None = None
    """Only `serve` needs it: `track` is given its own."""
    budget_ms: Annotated[float, Field(ge=1, le=60_000, strict=True)] | None = None
    max_age_ms: Annotated[float, Field(gt=0, le=60_000, strict=True)] = MAX_AGE_MS
    fps: values.Rate | None = None
    capture_size: values.Dimensions | None = None
    capture_fps: values.Rate | None = None
    ca_file: File | None = None
    detect_every: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 1
    classes: Names | None = None
    anchor: values.Anchor = "bottom"
    crop: values.Crop | None = None
    ignore: values.Polygons = []
    masks: values.Polygons = []
    line: Annotated[list[LineConfig], Field(max_length=64)] = []
    zone: Annotated[list[ZoneConfig], Field(max_length=64)] = []
    ground: GroundConfig | None = None
    movement: Annotated[list[MovementConfig], Field(max_length=256)] = []
    alert: Annotated[list[AlertConfig], Field(max_length=64)] = []

    @property
    def key(self) -> str:
        """How a message names this table."""
        return f"camera[{self.name}]"

    def shape_tables(self) -> dict[str, LineConfig | ZoneConfig]:
        """The lines and then the zones, each by the way that a message names it."""
        lines: dict[str, LineConfig | ZoneConfig] = {f"{self.key}.line[{t.name}]": t for t in self.line}
        return lines | {f"{self.key}.zone[{t.name}]": t for t in self.zone}


class Document(Section):
    """The whole file."""

    format: values.Format = values.FORMAT
    device: Name = Field(default_factory=socket.gethostname)
    state_dir: File = DEFAULT_STATE_DIR
    timezone: values.TimeZone | None = None
    retention_days: Annotated[float, Field(gt=0, le=36_500, strict=True)] = 30
    pictures: values.Pictures = "plain"
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS, strict=True)] | None = None
    detector: DetectorConfig = DetectorConfig()
    tracker: values.TrackerSettings = {}
    groups: dict[Name, Names] = {}
    http: HttpConfig = HttpConfig()
    mqtt: MqttConfig | None = None
    camera: Annotated[list[CameraConfig], Field(max_length=MAX_CAMERAS)] = []
