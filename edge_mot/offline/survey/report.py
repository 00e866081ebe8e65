"""A survey as one HTML page, which needs no other file and no script."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import islice
from typing import Any

from edge_mot.analytics.totals import Sum, Totals
from edge_mot.config import CameraConfig, Site
from edge_mot.config.shapes import Measure
from edge_mot.core.event import Event, speed_text
from edge_mot.offline.survey.charts import bar_chart, speed_chart
from edge_mot.offline.survey.plan import PLAN_COLUMNS
from edge_mot.offline.survey.timeline import SurveyTimeline
from edge_mot.outputs.store.history import Row
from edge_mot.outputs.tables import Origin

_MOST_LISTED = 200
_HEADINGS = {
    "in": "In",
    "out": "Out",
    "entries": "Entries",
    "exits": "Exits",
    "count": "Count",
    "mean_dwell": "Mean dwell, s",
    "mean_travel": "Mean travel, s",
}
_SERIES = {"line": ("in", "out"), "zone": ("entries", "exits"), "movement": ("objects",)}
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2229;
  max-width: 1180px; margin: 0 auto; padding: 16px 20px; }
h1 { margin: 0; font-size: 24px; }
h2 { margin: 26px 0 8px; font-size: 19px; border-bottom: 1px solid #d5d8dc; }
h3 { margin: 0 0 6px; font-size: 16px; } h1, h3, td, li { overflow-wrap: anywhere; }
p, figcaption, th { color: #56606b; } p { margin: 4px 0; } figure { margin: 0; } ul { color: #8a4b00; }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr));
  gap: 18px 28px; }
section { break-inside: avoid; overflow-x: auto; } svg { display: block; width: 100%; }
.chart { font-size: 12px; fill: #56606b; } .map { border-radius: 4px; font-size: 24px; }
.map text { fill: #fff; stroke: #000; stroke-width: 4px; paint-order: stroke; }
.line, .zone { fill: none; stroke-width: 3px; stroke: #ffd700; } .zone { stroke: #3cdcff; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 8px; }
th, td { padding: 2px 0 2px 20px; text-align: right; border-bottom: 1px solid #d5d8dc; font-weight: normal; }
tr > :first-child, .words td, .words th { text-align: left; } tr > :first-child { padding-left: 0; }
"""


def make_report(
    site: Site,
    origin: Origin,
    timeline: SurveyTimeline,
    totals: Totals,
    rows: Iterable[Row],
    alerts: Iterable[Event],
    maps: tuple[str, str],
    plan: Iterable[Sequence[str]],
    notes: Sequence[str],
) -> str:
    camera, by_measure = site.camera[0], defaultdict(list)
    for row in rows:
        by_measure[row.kind, row.name].append(row)
    tracked = sum(last - first for first, last in timeline.tracked()) / timeline.end
    zone = f" ({moment:%Z})" if (moment := origin.moment(0)) else ", from the first frame"
    captions = (
        "Paths, coloured by their heading. A line's arrow points in.",
        "Where time was spent; brighter is more.",
    )
    parts = [
        f"<h1>Survey of {escape(camera.name)}</h1>",
        f"<p>{origin.clock(0)} to {origin.clock(timeline.end)}{zone}.",
        f"{tracked:.1%} of that time was tracked.</p>",
        f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in notes)}</ul>",
        _grid(
            f"<figure>{svg}<figcaption>{text}</figcaption></figure>"
            for svg, text in zip(maps, captions, strict=True)
        ),
    ]
    if camera.movements:
        parts += ["<h2>Movements</h2>", _matrix(camera, totals)]
    for kind, heading in (("line", "Lines"), ("zone", "Zones"), ("movement", "Each movement")):
        if measures := [measure for measure in site.measures(camera) if measure.kind == kind]:
            sections = (_section(m, totals, by_measure[kind, m.name], origin) for m in measures)
            parts += [f"<h2>{heading}</h2>", _grid(sections)]
    if speeds := list(_speeds(site, totals)):
        parts += ["<h2>Speeds</h2>", _grid(speeds)]
    if camera.alert:
        counts = ((t.name, totals.figures(Measure("alert", t.name))["count"]) for t in camera.alert)
        raised = (
            (origin.clock(e.time), e.name, e.class_name, e.track_id or None, speed_text(e.speed_kmh))
            for e in alerts
        )
        parts += ["<h2>Alerts</h2>", _table(("Alert", "Times raised"), counts)]
        parts.append(_table(("Raised at", "Alert", "Class", "Track", "km/h"), raised, "words"))
    if timeline.untracked:
        untracked = (
            (origin.clock(h.start), origin.clock(h.end), h.reason) for h in sorted(timeline.untracked)
        )
        parts += ["<h2>Untracked time</h2>", _table(("From", "To", "Why"), untracked, "words")]
    parts += ["<h2>Recordings</h2>", f"<section>{_table(PLAN_COLUMNS, plan, 'words', most=None)}</section>"]
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"<title>Survey of {escape(camera.name)}</title><style>{_STYLE}</style>\n"
        + "\n".join(parts)
        + "\n</html>\n"
    )


def _section(measure: Measure, totals: Totals, rows: Sequence[Row], origin: Origin) -> str:
    figures = totals.figures(measure)
    keys = [key for key in _HEADINGS if key in figures]
    classes = figures["by_class"]
    listed = [*classes.items(), *[("all", figures)] * (len(classes) != 1)]
    table = _table(
        ["Class", *map(_HEADINGS.__getitem__, keys)], ([name, *map(own.get, keys)] for name, own in listed)
    )
    form = "%H:%M" if rows[0].start.date() == rows[-1].start.date() else "%d %b %H:%M"
    labels = [
        origin.clock(row.start.timestamp()) if origin.start is None else f"{row.start:{form}}" for row in rows
    ]
    counts = [row.came.count for row in rows], [row.went.count for row in rows]
    chart = bar_chart(
        labels, dict(zip(_SERIES[measure.kind], counts, strict=False)), [row.tracked for row in rows]
    )
    names = [name.capitalize() for name in _SERIES[measure.kind]]
    cells = (
        [label, *row.counts[: len(names)], f"{row.tracked:.1%}"]
        for label, row in zip(labels, rows, strict=True)
    )
    intervals = _table(["From", *names, "Tracked"], cells)
    stays, more = sum((row.went for row in rows), Sum()), ""
    if measure.kind == "zone" and stays.timed:
        more = (
            f"<p>At most {max(row.peak or 0 for row in rows)} at once. Half stayed for "
            f"{stays.dwell_percentile(0.5)} s or less, and nine in ten for "
            f"{stays.dwell_percentile(0.9)} s or less.</p>"
        )
    return f"<section><h3>{escape(measure.name)}</h3>{table}{more}{chart}{intervals}</section>"


def _matrix(camera: CameraConfig, totals: Totals) -> str:
    counts = {
        (t.origin, t.to): totals.figures(Measure("movement", t.name))["count"] for t in camera.movements
    }
    origins = list(dict.fromkeys(origin for origin, _ in counts))
    goals = [
        goal
        for goal in dict.fromkeys([*origins, *(goal for _, goal in counts)])
        if any(goal == to for _, to in counts)
    ]
    rows = (
        [
            origin,
            *(counts.get((origin, goal)) for goal in goals),
            totals.figures(Measure("unfinished", origin))["count"],
        ]
        for origin in origins
    )
    header = ["From", *(f"To {goal}" for goal in goals), "Never seen to leave"]
    return f"<section>{_table(header, rows)}</section>"


def _speeds(site: Site, totals: Totals) -> Iterator[str]:
    """For each direction and class. Where too few were measured, the rest would be missing from a summary."""
    for shape in site.shapes(site.camera[0]):
        sums = {key[2:]: own for key, own in totals.sums.items() if key[:2] == (shape.kind, shape.name)}
        ways = (
            {"In": ["in"], "Out": ["out"], "Both": ["in", "out"]}
            if shape.kind == "line"
            else {"Entries": ["in"]}
        )
        classes, rows = sorted({name for _, name in sums}), []
        for label, own_ways in ways.items():
            for names in [[name] for name in classes] + [classes] * (len(classes) > 1):
                own = sum((sums.get((way, name), Sum()) for way in own_ways for name in names), Sum())
                figures = (
                    f"{own.gauged} of {own.count}",
                    speed_text(own.mean_speed),
                    speed_text(own.p85_speed),
                )
                rows += [(label, names[0] if len(names) == 1 else "all", *figures)] * bool(own.count)
        if rows and site.camera[0].ground:  # The last sum is of all.
            table = _table(("Direction", "Class", "Measured", "Mean km/h", "85th percentile"), rows)
            chart = speed_chart(own) if own.has_fair_speeds else "<p>Too few were measured for a summary.</p>"
            yield f"<section><h3>{escape(shape.name)}</h3>{table}{chart}</section>"


def _grid(cells: Iterable[str]) -> str:
    return f'<div class="grid">{"".join(cells)}</div>'


def _table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], style: str = "", most: int | None = _MOST_LISTED
) -> str:
    def cell(value: Any) -> str:
        return "" if value is None else f"{value:.1f}" if isinstance(value, float) else escape(str(value))

    rest = iter(rows)
    body = "".join(f"<tr>{''.join(f'<td>{cell(x)}</td>' for x in row)}</tr>" for row in islice(rest, most))
    head, more = "".join(f"<th>{escape(name)}</th>" for name in header), sum(1 for _ in rest)
    return f'<table class="{style}"><tr>{head}</tr>{body}</table>' * bool(
        body
    ) + f"<p>And {more} more.</p>" * bool(more)
