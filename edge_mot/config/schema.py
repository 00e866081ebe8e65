"""The tables of a config, and their keys."""

import socket
from pathlib import Path
from typing import Annotated

from pydantic import Field

from edge_mot.config import values
from edge_mot.config.areas import AreaConfig, HeadcountConfig
from edge_mot.config.counting import CountingConfig, LineConfig, ZoneConfig
from edge_mot.config.evidence import EvidenceConfig
from edge_mot.config.ground import GroundConfig
from edge_mot.config.section import Section
from edge_mot.config.values import File, Name, Names, Secret
from edge_mot.cues import CueChoice

MAX_CAMERAS, MAX_WORKERS = 256, 64
MAX_AGE_MS = 600.0
"""Older detections lose walkers. The bench and the daemon's health judge by this."""
DEFAULT_MODEL = "yolox-s"
DEFAULT_STATE_DIR = Path("/var/lib/edge-mot")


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


class WebhookConfig(Section):
    """A `[[webhook]]` table."""

    url: Secret
    name: Name | None = None
    kinds: values.EventKinds = ["alert"]
    headers: values.Headers = {}
    secret: Secret | None = None
    ca_file: File | None = None


class CameraConfig(CountingConfig):
    """A `[[camera]]` table."""

    source: values.Text | None = None
    """Only `serve` needs it: `track` is given its own."""
    budget_ms: Annotated[float, Field(ge=1, le=60_000, strict=True)] | None = None
    max_age_ms: Annotated[float, Field(gt=0, le=60_000, strict=True)] = MAX_AGE_MS
    fps: values.Rate | None = None
    capture_size: values.Dimensions | None = None
    capture_fps: values.Rate | None = None
    ca_file: File | None = None
    detect_every: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 1
    anchor: values.Anchor = "bottom"
    crop: values.Crop | None = None
    ignore: values.Polygons = []
    masks: values.Polygons = []
    line: Annotated[list[LineConfig], Field(max_length=64)] = []
    zone: Annotated[list[ZoneConfig], Field(max_length=64)] = []
    ground: GroundConfig | None = None
    delay: Annotated[float, Field(ge=-86_400, le=86_400, strict=True)] = 0.0
    """The seconds by which its frames' times are late. An area learns small delays, starting from this."""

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
    webhook: Annotated[list[WebhookConfig], Field(max_length=16)] = []
    evidence: EvidenceConfig | None = None
    camera: Annotated[list[CameraConfig], Field(max_length=MAX_CAMERAS)] = []
    area: Annotated[list[AreaConfig], Field(max_length=64)] = []
    headcount: Annotated[list[HeadcountConfig], Field(max_length=64)] = []
