"""The sums of a camera's events."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from edge_mot.config.shapes import Shape
from edge_mot.core.event import Event

Occupants = Mapping[str, Mapping[str, int]]
"""For each zone's name, how many of each class are there."""


def occupants_of(entries: Iterable[Event], zones: Iterable[str] = ()) -> Occupants:
    """The tally of those who made these entries. `zones` are listed even when they are empty."""
    tallies = {name: Counter[str]() for name in zones}
    for entry in entries:
        tallies.setdefault(entry.name, Counter())[entry.class_name] += 1
    return {name: dict(tally) for name, tally in tallies.items()}


@dataclass(slots=True)
class Sum:
    """Some events of one kind. `timed` of them had a dwell time, and those add up to `dwell`."""

    count: int = 0
    timed: int = 0
    dwell: float = 0.0

    @classmethod
    def of(cls, event: Event) -> "Sum":
        return cls(1, int(event.dwell is not None), event.dwell or 0.0)

    def __add__(self, other: "Sum") -> "Sum":
        return Sum(self.count + other.count, self.timed + other.timed, self.dwell + other.dwell)

    @property
    def mean_dwell(self) -> float | None:
        return round(self.dwell / self.timed, 2) if self.timed else None


class Totals:
    """One camera's sums, by kind, name, direction and class; and its `occupants`, if they are known."""

    def __init__(
        self, sums: dict[tuple[str, str, str, str], Sum] | None = None, occupants: Occupants | None = None
    ) -> None:
        self.sums, self.occupants = sums or {}, occupants

    def add(self, event: Event) -> None:
        key = event.kind, event.name, event.direction, event.class_name
        self.sums[key] = self.sums.get(key, Sum()) + Sum.of(event)

    def with_occupants(self, occupants: Occupants | None) -> "Totals":
        """A copy."""
        return Totals(dict(self.sums), occupants)

    def report(self, shapes: Iterable[Shape]) -> dict[str, dict[str, dict[str, Any]]]:
        """`{"lines": {name: figures}, "zones": {name: figures}}`, with `by_class` among the figures."""
        return {
            f"{kind}s": {shape.name: self.figures(shape) for shape in shapes if shape.kind == kind}
            for kind in ("line", "zone")
        }

    def figures(self, shape: Shape) -> dict[str, Any]:
        own = {key[2:]: value for key, value in self.sums.items() if key[:2] == (shape.kind, shape.name)}
        there = None if self.occupants is None else self.occupants.get(shape.name, {})
        classes = sorted({class_name for _, class_name in own}.union((shape.kind == "zone" and there) or ()))

        def of(chosen: list[str]) -> dict[str, Any]:
            came, went = (sum((own.get((way, c), Sum()) for c in chosen), Sum()) for way in ("in", "out"))
            if shape.kind == "line":
                return {"in": came.count, "out": went.count}
            return {
                "occupancy": None if there is None else sum(there.get(name, 0) for name in chosen),
                "entries": came.count,
                "exits": went.count,
                "mean_dwell": went.mean_dwell,
            }

        return of(classes) | {"by_class": {class_name: of([class_name]) for class_name in classes}}

    def describe(self, shape: Shape, *, by_class: bool = False) -> str:
        """One shape's figures as a line of text."""

        def words(figures: dict[str, Any]) -> str:
            if shape.kind == "line":
                return "in {in}, out {out}".format_map(figures)
            dwell = "" if figures["mean_dwell"] is None else f", mean dwell {figures['mean_dwell']:.1f} s"
            inside = "" if figures["occupancy"] is None else f"inside {figures['occupancy']}, "
            return inside + "entries {entries}, exits {exits}".format_map(figures) + dwell * by_class

        figures = self.figures(shape)
        parts = "; ".join(f"{name}: {words(own)}" for name, own in figures["by_class"].items())
        return f"{shape.name}: {words(figures)}" + f" ({parts})" * (by_class and len(figures["by_class"]) > 1)
