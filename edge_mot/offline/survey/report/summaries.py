"""A report's totals: of movements, of lines and zones, and of speeds."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from edge_mot.analytics.totals import Sum
from edge_mot.config import CameraConfig
from edge_mot.core.event import speed_text
from edge_mot.offline.survey.report.charts import count_chart, speed_chart
from edge_mot.offline.survey.report.figures import Figures, TrafficFlow, flows_of
from edge_mot.offline.survey.report.markup import Cell, lead, pairs, section, table, tag
from edge_mot.offline.survey.report.peaks import Hour, Traffic


def movement_summary(
    place: CameraConfig, figures: Figures, step: int | str, traffic: Traffic | None
) -> Iterator[str]:
    """The matrix of the whole survey, that of `traffic`'s peak hour, and each movement by class."""
    flows = {movement.name: TrafficFlow("movement", movement.name) for movement in place.movements}
    origins = list(dict.fromkeys(movement.origin for movement in place.movements))
    ends = [movement.to for movement in place.movements]
    goals = [goal for goal in dict.fromkeys([*origins, *ends]) if goal in ends]

    def between(origin: str | None, goal: str | None) -> list[TrafficFlow]:
        """None stands for all."""
        return [flows[t.name] for t in place.movements if origin in (None, t.origin) and goal in (None, t.to)]

    header = ["From", *(f"To {goal}" for goal in goals), "All"]
    rows: list[list[Cell]] = []
    for origin in [*origins, None]:
        cells = (figures.total(own) if (own := between(origin, goal)) else None for goal in [*goals, None])
        lost = figures.total(TrafficFlow("unfinished", name) for name in origins if origin in (None, name))
        rows.append([origin or "All", *cells, lost])
    yield tag("h2", "Movements") + table([*header, "Never seen to leave"], rows, has_total=True)
    if traffic and (peak := traffic.peak):

        def in_peak(own: Sequence[TrafficFlow]) -> Hour:
            return Hour(peak.quarters, figures.counts(peak.quarters, own, traffic.classes).tolist())

        rows = []
        for origin in [*origins, None]:
            cells = (
                in_peak(own).volume if (own := between(origin, goal)) else None for goal in [*goals, None]
            )
            rows.append([origin or "All", *cells, in_peak(between(origin, None)).factor])
        when = f"{figures.date(peak.start)} {figures.span(peak.start, peak.end)}".strip()
        title = f"{traffic.title} in the peak hour, {when}"
        yield section(title, table([*header, "Factor"], rows, has_total=True))
    classes, rows = _class_rows(figures.classes(flows.values())), []
    for name, own in [*((name, [flow]) for name, flow in flows.items()), ("All", list(flows.values()))]:
        travel = figures.dwells(own)
        counts = (figures.total(own, names) for _, names in classes)
        rows.append([name, *counts, float(travel.mean()) if len(travel) else None])
    yield tag("h3", "By class") + table(["Movement", *dict(classes), "Mean travel, s"], rows, has_total=True)
    if chart := count_chart(figures, step, {"Movements": list(flows.values())}):
        yield pairs([section("All movements", chart)])


def shape_summaries(
    place: CameraConfig, figures: Figures, step: int | str, most_inside: Mapping[str, int]
) -> Iterator[str]:
    """Each line's and each zone's totals by class, and its chart."""
    for kind, heading, tables in (("line", "Lines", place.line), ("zone", "Zones", place.zone)):
        sections = []
        for name in (one.name for one in tables):
            flows = flows_of(kind, name)
            header, (came, went) = ["Class", *flows], flows.values()
            rows: list[list[Cell]] = []
            for label, classes in _class_rows(figures.classes(flows.values())):
                rows.append([label, figures.total([came], classes), figures.total([went], classes)])
                if kind == "zone":
                    stays = figures.dwells([went], classes)
                    rows[-1] += [stays.mean(), *np.percentile(stays, (50, 90))] if len(stays) else [None] * 3
            header += ["Mean stay, s", "Median, s", "90th percentile, s"] * (kind == "zone")
            most = tag("p", f"At most {most_inside.get(name, 0)} at once, of all classes.") * (kind == "zone")
            charted = {label: [flow] for label, flow in flows.items() if kind == "line" or flow is came}
            chart = count_chart(figures, step, charted)
            sections.append(section(name, chart, table(header, rows, has_total=len(rows) > 1), most))
        yield tag("h2", heading) + pairs(sections) if sections else ""


def speed_summaries(place: CameraConfig, figures: Figures) -> Iterator[str]:
    """Each line's speeds by direction and class, and those of each zone's entries."""
    shapes = {one.name: flows_of("line", one.name) for one in place.line}
    shapes |= {f"{one.name}, entries": {"Entries": TrafficFlow("zone", one.name)} for one in place.zone}
    sections, has_gaps = [], False
    for name, flows in shapes.items() if place.ground else ():
        counted = {label: flow for label, flow in flows.items() if figures.total([flow])}
        ways = [(label, [flow]) for label, flow in counted.items()]
        rows: list[list[Cell]] = []
        for label, own in ways + [("Both", list(counted.values()))] * (len(counted) > 1):
            by_class = _class_rows(figures.classes(own))
            for class_name, classes in by_class[-1:] if label == "Both" else by_class:
                speeds, count = figures.speeds(own, classes), figures.total(own, classes)
                is_fair = _is_fair(len(speeds), count)
                has_gaps = has_gaps or not is_fair
                summary = (speeds.mean(), np.percentile(speeds, 85), speeds.max()) if is_fair else [None] * 3
                rows.append(
                    [f"{label}, {class_name}", f"{len(speeds)} of {count}", *map(speed_text, summary)]
                )
        measured = {label: figures.speeds([flow]) for label, flow in flows.items()}
        if any(map(len, measured.values())):
            is_fair = _is_fair(sum(map(len, measured.values())), figures.total(counted.values()))
            listed = table(("Direction, class", "Measured", "Mean", "85th percentile", "Fastest"), rows)
            sections.append(section(name, speed_chart(measured) if is_fair else "", listed))
        elif rows:
            sections.append(section(name, tag("p", "No speed could be measured.")))
    if sections:
        why = "A summary needs over nine in ten to be measured, since the rest tend to be the fastest."
        yield tag("h2", "Speeds, in km/h") + lead(why) * has_gaps + pairs(sections)


def _is_fair(measured: int, count: int) -> bool:
    return Sum(count, 0, 0.0, measured).has_fair_speeds


def _class_rows(classes: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    """Each class by itself, and then all together unless there is just one."""
    return [(name, [name]) for name in classes] + [("all", classes)] * (len(classes) != 1)
