"""The peak hour and its factor, as traffic engineers define them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from edge_mot.config import CameraConfig
from edge_mot.core.classes import PERSON_NAMES, VEHICLE_NAMES, plain
from edge_mot.offline.survey.report.figures import Figures, Interval, TrafficFlow, flows_of, tracked_text
from edge_mot.offline.survey.report.markup import Cell, lead, section, table, tag

QUARTER_HOUR = 900


class Hour(NamedTuple):
    """Four consecutive quarters of an hour, with their counts."""

    quarters: Sequence[Interval]
    counts: Sequence[int]

    @property
    def start(self) -> float:
        return self.quarters[0].start

    @property
    def end(self) -> float:
        return self.quarters[-1].end

    @property
    def volume(self) -> int:
        return sum(self.counts)

    @property
    def is_complete(self) -> bool:
        return all(quarter.is_complete for quarter in self.quarters)

    @property
    def factor(self) -> str:
        """The volume, divided by four times that of the busiest quarter."""
        return f"{self.volume / (4 * max(self.counts)):.2f}" if self.volume else ""


class Traffic(NamedTuple):
    """Some flows and classes that have a peak hour together."""

    title: str
    flows: Sequence[TrafficFlow]
    classes: Collection[str]
    hours: Sequence[Hour]
    """One that begins at each quarter."""

    @property
    def peak(self) -> Hour | None:
        return peak_of(self.hours)


def peak_of(hours: Sequence[Hour]) -> Hour | None:
    """The busiest hour that was tracked throughout; the earliest, if several are as busy."""
    candidates = (hour for hour in hours if hour.volume and hour.is_complete)
    return max(candidates, key=lambda hour: hour.volume, default=None)


def traffic_of(place: CameraConfig, figures: Figures) -> list[Traffic]:
    """The movements together, each line both ways, and each zone's entries.

    People on foot have their own peak, after that of the vehicles.
    """
    subjects = {"All movements": [TrafficFlow("movement", movement.name) for movement in place.movements]}
    subjects |= {f"{t.name}, both ways": list(flows_of("line", t.name).values()) for t in place.line}
    subjects |= {f"{t.name}, entries": [TrafficFlow("zone", t.name)] for t in place.zone}
    found = []
    for title, flows in subjects.items():
        quarters, classes = figures.intervals(QUARTER_HOUR, flows), figures.classes(flows)
        people = [name for name in classes if plain(name) in PERSON_NAMES]
        others = [name for name in classes if name not in people]
        rest = "vehicles" if VEHICLE_NAMES.issuperset(map(plain, others)) else "all but people"
        groups = {f" ({rest})": others, " (people)": people} if people and others else {"": classes}
        for suffix, own in groups.items():
            counts = figures.counts(quarters, flows, own).tolist()
            hours = [Hour(quarters[n : n + 4], counts[n : n + 4]) for n in range(len(quarters) - 3)]
            found += [Traffic(title + suffix, flows, own, hours)] * bool(own)
    return found


def peak_hours(figures: Figures, traffic: Sequence[Traffic]) -> Iterator[str]:
    """The table of peak hours, and each day's for the movements, or for everything if there are none."""
    if not traffic:
        return
    yield tag("h2", "Peak hour")
    if not any(one.peak for one in traffic):
        yield tag("p", "There is none: it takes traffic in four quarters of an hour in a row, fully tracked.")
        return
    yield lead(
        "The busiest four quarters of an hour in a row that were fully tracked. The peak hour factor is "
        "their volume, divided by four times that of the busiest quarter."
    )
    rows = []
    for one in traffic:
        if peak := one.peak:
            when = f"{figures.date(peak.start)} {figures.span(peak.start, peak.end)}".strip()
            rows.append((one.title, when, peak.volume, max(peak.counts), peak.factor))
    yield table(("Traffic", "Peak hour", "Volume", "Busiest quarter", "Factor"), rows)
    main = [one for one in traffic if one.flows[0].kind == "movement"] or traffic
    for one in main:
        busiest = max(one.hours, key=lambda hour: (hour.volume, hour.is_complete))
        if not busiest.is_complete:
            when = f"{figures.date(busiest.start)} {figures.span(busiest.start, busiest.end)}".strip()
            yield tag("p", f"{one.title}: {when} was busier, with {busiest.volume}, but not fully tracked.")
    for one in main if figures.origin.start is not None else ():
        header = "Day", "Counted", "Tracked", "Morning peak", "Volume", "Factor"
        days = list(_days(figures, one))
        if len(days) > 1 or any(day[3] and day[6] for day in days):
            daily = table((*header, "Afternoon or evening peak", "Volume", "Factor"), days)
            yield section(f"{one.title}, by day", daily)


def _days(figures: Figures, traffic: Traffic) -> Iterator[list[Cell]]:
    """A row for each day. An hour belongs to the half of the day in which it begins."""

    def half(hour: Hour) -> tuple[object, bool]:
        moment = figures.moment(hour.start)
        return moment.date(), moment.hour >= 12

    peaks = {key: peak_of(list(hours)) for key, hours in groupby(traffic.hours, half)}
    days = figures.intervals("day", traffic.flows)
    for day, count in zip(days, figures.counts(days, traffic.flows, traffic.classes).tolist(), strict=True):
        if day.tracked_seconds:
            row: list[Cell] = [figures.date(day.start), count, tracked_text(day)]
            for is_late in (False, True):
                peak = peaks.get((figures.moment(day.start).date(), is_late))
                row += [figures.span(peak.start, peak.end), peak.volume, peak.factor] if peak else [None] * 3
            yield row
