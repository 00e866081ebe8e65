"""The sums of a camera's events."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from edge_mot.analytics.spread import LEAST, joined, percentile, spread_of
from edge_mot.config import Site
from edge_mot.config.shapes import Measure
from edge_mot.core.event import Event, round_speed, speed_text

Occupants = Mapping[str, Mapping[str, int]]
"""For each zone's name, how many of each class are there."""

_SPEED_FORMS = "mean_speed{}_kmh", "p85_speed{}_kmh", "speeds_measured{}"
SPEED_KEYS = tuple(form.format(way) for way in ("", "_in", "_out") for form in _SPEED_FORMS)
"""Those of `speed_figures`, in order. A zone has the first three."""
_FAIR_SHARE = 0.9
_ZONE_AND_CLASS = attrgetter("name", "class_name")


def measures_by_place(site: Site) -> dict[str, list[Measure]]:
    """All that has totals, by the name of its camera, area or headcount, in that order."""
    return {place.name: site.measures(place) for place in site.places()} | {
        table.name: [Measure("headcount", table.name), *(Measure("alert", own.name) for own in table.alert)]
        for table in site.headcount
    }


def heading_of(kind: str) -> str:
    """Its key in a report."""
    return kind if kind == "unfinished" else f"{kind}s"


def occupants_of(entries: Iterable[Event], zones: Iterable[str] = ()) -> Occupants:
    """The tally of those who made these entries. `zones` are listed even when they are empty."""
    tallies: dict[str, dict[str, int]] = {name: {} for name in zones}
    for (zone, class_name), count in Counter(map(_ZONE_AND_CLASS, entries)).items():
        tallies.setdefault(zone, {})[class_name] = count
    return tallies


@dataclass(frozen=True, slots=True)
class Sum:
    """Some events of one kind. `timed` had a dwell time, and `with_speed` a speed, with these sums."""

    count: int = 0
    timed: int = 0
    dwell: float = 0.0
    with_speed: int = 0
    speed: float = 0.0
    dwells: str = ""
    speeds: str = ""
    earlier: int = 0
    """In an all-time total: those from before its line or zone had its first speed, as with no ground."""

    @classmethod
    def of(cls, event: Event) -> "Sum":
        dwell, speed = event.dwell, event.speed_kmh
        sums = int(dwell is not None), dwell or 0.0, int(speed is not None), speed or 0.0
        return cls(1, *sums, spread_of(dwell), spread_of(speed))

    def __add__(self, other: "Sum") -> "Sum":
        return Sum(
            *(self.count + other.count, self.timed + other.timed, self.dwell + other.dwell),
            *(self.with_speed + other.with_speed, self.speed + other.speed),
            *(joined(self.dwells, other.dwells), joined(self.speeds, other.speeds)),
            self.earlier + other.earlier,
        )

    @property
    def mean_dwell(self) -> float | None:
        return round(self.dwell / self.timed, 2) if self.timed else None

    @property
    def has_fair_speeds(self) -> bool:
        """Whether so many were measured that the rest, which tend to be the fastest, cannot matter much."""
        return self.with_speed > _FAIR_SHARE * (self.count - self.earlier)

    @property
    def mean_speed(self) -> float | None:
        return round_speed(self.speed / self.with_speed) if self.has_fair_speeds else None

    @property
    def p85_speed(self) -> float | None:
        speed = percentile(self.speeds, 0.85, self.with_speed) if self.has_fair_speeds else None
        return None if speed is None or speed <= LEAST else round_speed(speed)

    def dwell_percentile(self, share: float) -> float | None:
        seconds = percentile(self.dwells, share, self.timed)
        return None if seconds is None else round(seconds, 1)


def way_of(direction: str) -> str:
    """In sums, an alert's raisings are `in`, and its clearings `out`."""
    return {"raised": "in", "cleared": "out"}.get(direction, direction)


@dataclass
class Totals:
    """One camera's sums, by kind, name, direction and class; and what holds now, if that is known."""

    sums: dict[tuple[str, str, str, str], Sum] = field(default_factory=dict)
    occupants: Occupants | None = None
    waits: Mapping[str, float] = field(default_factory=dict)
    """For each zone, the longest that any of its occupants has been there."""
    raised: Collection[str] = frozenset()
    unknown: Collection[str] = ()
    """The zones whose occupants are unknown, though others' are."""

    def add(self, event: Event) -> None:
        key = event.kind, event.name, way_of(event.direction), event.class_name
        self.sums[key] = self.sums.get(key, Sum()) + Sum.of(event)
        if event.kind == "alert":
            others = frozenset(self.raised) - {event.name}
            self.raised = others | {event.name} if event.direction == "raised" else others

    def with_occupants(
        self,
        occupants: Occupants | None,
        waits: Mapping[str, float] | None = None,
        unknown: Collection[str] = (),
    ) -> "Totals":
        """A copy."""
        return replace(self, sums=dict(self.sums), occupants=occupants, waits=waits or {}, unknown=unknown)

    def report(self, measures: Iterable[Measure]) -> dict[str, dict[str, dict[str, Any]]]:
        """`{"lines": {name: figures}, "zones": …}`, and the other kinds that there are."""
        report: dict[str, dict[str, dict[str, Any]]] = {"lines": {}, "zones": {}}
        for measure in measures:
            report.setdefault(heading_of(measure.kind), {})[measure.name] = self.figures(measure)
        return report

    def figures(self, measure: Measure) -> dict[str, Any]:
        """Its own, and the same `by_class`."""
        kind, name = measure.kind, measure.name
        own = {key[2:]: value for key, value in self.sums.items() if key[:2] == (kind, name)}
        is_unknown = kind != "zone" or name in self.unknown
        there = None if self.occupants is None or is_unknown else self.occupants.get(name, {})
        classes = sorted({class_name for _, class_name in own}.union(there or ()))

        def of(chosen: list[str]) -> dict[str, Any]:
            came, went = (sum((own.get((way, c), Sum()) for c in chosen), Sum()) for way in ("in", "out"))
            occupancy = None if there is None else sum(there.get(name, 0) for name in chosen)
            return _figures(measure, came, went, occupancy)

        figures = of(classes)
        if kind == "alert":
            return figures | {"raised": name in self.raised}
        if kind == "zone":
            figures["longest_wait"] = None if there is None else round(self.waits.get(name, 0))
        return figures | {"by_class": {class_name: of([class_name]) for class_name in classes}}

    def describe(self, measure: Measure, *, by_class: bool = False) -> str:
        """One measure's figures as a line of text. `by_class` adds the finer ones."""
        figures = self.figures(measure)
        classes = figures.get("by_class", {}) if by_class else {}
        parts = "; ".join(f"{name}: {_words(own, by_class)}" for name, own in classes.items())
        return f"{measure.name}: {_words(figures, by_class)}" + f" ({parts})" * (len(classes) > 1)


def passing(kind: str, came: Sum, went: Sum) -> Sum:
    """The events whose speeds are summed up: a line's crossings both ways, and a zone's entries."""
    return came + went if kind == "line" else came


def speed_figures(kind: str, came: Sum, went: Sum) -> dict[str, Any]:
    """The mean, the 85th percentile and how many were measured; for a line, of each direction too."""
    ways = {"": passing(kind, came, went)} | ({"_in": came, "_out": went} if kind == "line" else {})
    return {
        form.format(way): value
        for way, own in ways.items()
        for form, value in zip(_SPEED_FORMS, (own.mean_speed, own.p85_speed, own.with_speed), strict=True)
    }


def _figures(measure: Measure, came: Sum, went: Sum, occupancy: int | None) -> dict[str, Any]:
    by_kind: dict[str, dict[str, Any]] = {
        "line": {"in": came.count, "out": went.count},
        "zone": {
            "occupancy": occupancy,
            "entries": came.count,
            "exits": went.count,
            "mean_dwell": went.mean_dwell,
        },
        "movement": {"count": came.count, "mean_travel": came.mean_dwell},
    }
    figures = by_kind.get(measure.kind, {"count": came.count})
    return figures | speed_figures(measure.kind, came, went) if measure.has_speed else figures


_WORDS = {"occupancy": "inside {}", "count": "{}"} | {
    key: key + " {}" for key in ("in", "out", "entries", "exits")
}
_FINER_WORDS = {"mean_dwell": "mean dwell {:.1f} s", "mean_travel": "mean travel {:.1f} s"}


def _words(figures: dict[str, Any], finer: bool) -> str:
    forms = _WORDS | _FINER_WORDS if finer else _WORDS
    words = [forms[key].format(x) for key, x in figures.items() if key in forms and x is not None]
    if finer and "speeds_measured" in figures:
        counts = {"": figures.get("entries", figures.get("in", 0) + figures.get("out", 0))}
        if figures.get("in") and figures.get("out"):
            counts |= {"_in": figures["in"], "_out": figures["out"]}
        words += [_speed_words(figures, way, count) for way, count in counts.items() if count]
    return ", ".join(words)


def _speed_words(figures: dict[str, Any], way: str, count: int) -> str:
    mean, p85, measured = (figures[form.format(way)] for form in _SPEED_FORMS)
    name = "mean speed" + way.replace("_", " going ")
    if mean is None:
        return f"no {name} (only {measured} of {count} measured)"
    fast = "" if p85 is None else f", 85th percentile {speed_text(p85)} km/h"
    return f"{name} {speed_text(mean)} km/h{fast} ({measured} of {count} measured)"
