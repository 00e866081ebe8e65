"""The tables that say what is counted, in a camera's picture or on an area's ground."""

from itertools import permutations
from typing import Annotated

from pydantic import Field, model_validator

from edge_mot.config import values
from edge_mot.config.section import Section
from edge_mot.config.values import Name, Names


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


class MovementConfig(Section):
    """A `[[camera.movement]]` or `[[area.movement]]` table."""

    name: Name
    origin: Annotated[Name, Field(alias="from")]
    to: Name


class AlertConfig(Section):
    """A `[[camera.alert]]` or `[[area.alert]]` table."""

    name: Name
    zone: Name | None = None
    occupancy_above: values.Count | None = None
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


class CountingConfig(Section):
    """What a camera's table and an area's share."""

    name: Name
    classes: Names | None = None
    arms: Annotated[list[Name], Field(max_length=16)] = []
    """The lines or zones across a junction's arms. There is a movement from each to each other."""
    movement: Annotated[list[MovementConfig], Field(max_length=256)] = []
    alert: Annotated[list[AlertConfig], Field(max_length=64)] = []

    @property
    def movements(self) -> list[MovementConfig]:
        """Those that have a table, and then the other ones between the `arms`."""
        written = {(table.origin, table.to) for table in self.movement}
        return self.movement + [
            MovementConfig.model_construct(name=f"{origin} to {to}", origin=origin, to=to)
            for origin, to in permutations(dict.fromkeys(self.arms), 2)
            if (origin, to) not in written
        ]
