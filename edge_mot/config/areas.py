"""The tables of what spans cameras: areas and headcounts."""

import datetime
from typing import Annotated

from pydantic import Field

from edge_mot.config import values
from edge_mot.config.counting import CountingConfig
from edge_mot.config.section import Section
from edge_mot.config.values import Name, Names

VISITORS = "visitors"
"""The zone that every area has, which covers all of it."""


class AreaShapeConfig(Section):
    """What an area's lines and zones share."""

    name: Name
    classes: Names | None = None


class AreaLineConfig(AreaShapeConfig):
    """An `[[area.line]]` table."""

    metres: values.GroundLine


class AreaZoneConfig(AreaShapeConfig):
    """An `[[area.zone]]` table."""

    metres: values.GroundPolygon
    min_dwell: values.Seconds = 0.0


class AreaConfig(CountingConfig):
    """An `[[area]]` table."""

    cameras: Annotated[list[Name], Field(min_length=1, max_length=128)]
    line: Annotated[list[AreaLineConfig], Field(max_length=64)] = []
    zone: Annotated[list[AreaZoneConfig], Field(max_length=64)] = []

    @property
    def key(self) -> str:
        """How a message names this table."""
        return f"area[{self.name}]"


class HeadcountAlertConfig(Section):
    """A `[[headcount.alert]]` table."""

    name: Name
    occupancy_above: values.Count
    for_seconds: values.Seconds | None = None


class HeadcountConfig(Section):
    """A `[[headcount]]` table."""

    name: Name
    doors: Annotated[list[str], Field(min_length=1, max_length=64)]
    """Each is a camera's or an area's name, a slash, and the name of one of its lines."""
    classes: Names | None = None
    reset: values.TimeOfDay = datetime.time(3)
    alert: Annotated[list[HeadcountAlertConfig], Field(max_length=16)] = []

    @property
    def key(self) -> str:
        """How a message names this table."""
        return f"headcount[{self.name}]"
