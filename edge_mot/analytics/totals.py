"""The sums of a camera's events."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from edge_mot.config.shapes import Shape
from edge_mot.core.event import Event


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
    """One camera's sums, by kind, name, direction and class."""

    def __init__(self, sums: dict[tuple[str, str, str, str], Sum] | None = None) -> None:
        self.sums = sums or {}

    def add(self, event: Event) -> None:
        key = event.kind, event.name, event.direction, event.class_name
        self.sums[key] = self.sums.get(key, Sum()) + Sum.of(event)

    def report(self, shapes: Iterable[Shape]) -> dict[str, dict[str, dict[str, Any]]]:
        """`{"lines": {name: figures}, "zones": {name: figures}}`, with `by_class` among the figures."""
        return {
            f"{kind}s": {shape.name: self.figures(shape) for shape in shapes if shape.kind == kind}
            for kind in ("line", "zone")
        }

    def figures(self, shape: Shape) -> dict[str, Any]:
        own = {key[2:]: value for key, value in self.sums.items() if key[:2] == (shape.kind, shape.name)}
        classes = sorted({class_name for _, class_name in own})

        def of(chosen: list[str]) -> dict[str, Any]:
            came, went = (sum((own.get((way, c), Sum()) for c in chosen), Sum()) for way in ("in", "out"))
            if shape.kind == "line":
                return {"in": came.count, "out": went.count}
            return {
                "occupancy": came.count - went.count,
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
            return (
                "inside {occupancy}, entries {entries}, exits {exits}".format_map(figures) + dwell * by_class
            )

        figures = self.figures(shape)
        parts = "; ".join(f"{name}: {words(own)}" for name, own in figures["by_class"].items())
        return f"{shape.name}: {words(figures)}" + f" ({parts})" * (by_class and len(figures["by_class"]) > 1)
