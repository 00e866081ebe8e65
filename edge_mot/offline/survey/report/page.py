"""The report's page, with a chapter for each camera or area."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from edge_mot.config import CameraConfig
from edge_mot.config.areas import VISITORS
from edge_mot.config.overhead import OverheadCamera
from edge_mot.core.event import speed_text
from edge_mot.offline.survey.headcounts import HeadcountHistory
from edge_mot.offline.survey.plan_table import PLAN_COLUMNS
from edge_mot.offline.survey.report.charts import chart_intervals, time_chart
from edge_mot.offline.survey.report.count_tables import count_tables, interval_label
from edge_mot.offline.survey.report.figures import Figures, Interval, TrafficFlow, tracked_text
from edge_mot.offline.survey.report.markup import STYLE, list_table, pairs, table, tag
from edge_mot.offline.survey.report.peaks import peak_hours, traffic_of
from edge_mot.offline.survey.report.summaries import movement_summary, shape_summaries, speed_summaries
from edge_mot.offline.survey.timeline import UntrackedSpan

_MOST_ALERTS, _MOST_FILES = 200, 30
_HEADCOUNT_RULE = (
    "The place is taken to be empty at the start, and at each reset. Once a door has been untracked for "
    "over a minute, the count is unknown until the next reset."
)


@dataclass
class Chapter:
    """All that the report says of one camera or area."""

    place: CameraConfig
    figures: Figures
    maps: str
    most_inside: Mapping[str, int]
    """Each zone's highest occupancy."""
    untracked: Sequence[UntrackedSpan]
    notes: Sequence[str] = ()
    plan: Sequence[Sequence[str]] = ()

    @property
    def name(self) -> str:
        return self.place.name

    def html(self, step: int | str) -> str:
        return _place_html(self, step)


@dataclass
class HeadcountChapter:
    """All that the report says of one headcount."""

    history: HeadcountHistory
    figures: Figures

    def __post_init__(self) -> None:
        for event in self.history.events:
            self.figures.add(event)

    @property
    def name(self) -> str:
        return self.history.table.name

    def summary(self) -> str:
        """Its totals in words."""
        seconds = self.figures.end - self.figures.start
        came, went = (self.figures.total([TrafficFlow("headcount", self.name, way)]) for way in ("in", "out"))
        last, most = self.history.value_at(seconds - 1e-3), self.history.most_between(0, seconds)
        at_the_end = "unknown" if last is None else last
        return f"in {came}, out {went}, at most {most or 0} inside, {at_the_end} at the end"

    def html(self, step: int | str) -> str:
        history, figures = self.history, self.figures
        flows = [TrafficFlow("headcount", self.name, way) for way in ("in", "out")]

        def most(intervals: Sequence[Interval]) -> list[int | None]:
            return [
                history.most_between(one.start - figures.start, one.end - figures.start) for one in intervals
            ]

        charted, intervals = chart_intervals(figures, step, ()), figures.intervals(step)
        rows = zip(
            (interval_label(figures, one, with_date=True) for one in intervals),
            *(figures.counts(intervals, [flow]).tolist() for flow in flows),
            most(intervals),
            (history.value_at(one.end - figures.start - 1e-3) for one in intervals),
            map(tracked_text, intervals),
            strict=True,
        )
        resets = [
            (figures.origin.clock(event.time), "unknown" if event.figure is None else int(event.figure))
            for event in history.events
            if event.direction == "reset"
        ]
        chart = time_chart(figures, charted, {"Most inside": np.array([own or 0 for own in most(charted)])})
        parts = [
            tag("h1", f"Headcount: {self.name}"),
            _period(figures, "The count was known for {} of that time."),
            tag("p", f"At the doors {', '.join(history.table.doors)}: {self.summary()}."),
            tag("p", _HEADCOUNT_RULE),
            pairs([chart, table(("Reset at", "Left inside"), resets)]),
            *_alert_tables([alert.name for alert in history.table.alert], figures),
            tag("h2", "Counts by interval"),
            table(("Interval", "In", "Out", "Most inside", "Inside at its end", "Known"), rows),
        ]
        return "\n".join(parts)


def make_page(chapters: Sequence[Chapter | HeadcountChapter], step: int | str) -> Iterator[str]:
    title = ", ".join(chapter.name for chapter in chapters)
    yield (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"{tag('title', f'Survey of {title}')}<style>{STYLE}</style>\n"
    )
    for chapter in chapters:
        yield f"<article>{chapter.html(step)}</article>\n"
    yield "</html>\n"


def _place_html(chapter: Chapter, step: int | str) -> str:
    place, figures = chapter.place, chapter.figures
    traffic = traffic_of(place, figures)
    main = traffic[0] if traffic and traffic[0].flows[0].kind == "movement" else None
    marked = main or (traffic[0] if len(traffic) == 1 else None)
    parts = [
        tag("h1", f"Survey of {place.name}"),
        _period(figures, "{} of that time was tracked."),
        f"<ul>{''.join(tag('li', note) for note in chapter.notes)}</ul>" * bool(chapter.notes),
        _visitors(place, figures),
        chapter.maps,
        *peak_hours(figures, traffic),
        *(movement_summary(place, figures, step, main) if place.movements else ()),
        *shape_summaries(place, figures, step, chapter.most_inside),
        *speed_summaries(place, figures),
        *_alert_tables([alert.name for alert in place.alert], figures),
        *count_tables(place, figures, step, marked.peak if marked else None),
    ]
    if chapter.untracked:
        clock = figures.origin.clock
        spans = ((clock(span.start), clock(span.end), span.reason) for span in sorted(chapter.untracked))
        parts += [tag("h2", "Untracked time"), list_table(("From", "To", "Why"), spans, unbroken=(0, 1))]
    if chapter.plan:
        parts += [tag("h2", "Recordings"), list_table(PLAN_COLUMNS, _shortened(chapter.plan), unbroken=(1,))]
    return "\n".join(parts)


def _visitors(place: CameraConfig, figures: Figures) -> str:
    """An area's number of distinct visitors."""
    count = figures.total([TrafficFlow("zone", VISITORS)])
    words = f"Visitors: {count}, each counted once, however many cameras saw them."
    return tag("p", words) * isinstance(place, OverheadCamera)


def _period(figures: Figures, sentence: str) -> str:
    origin, seconds = figures.origin, figures.end - figures.start
    zones = " and ".join(dict.fromkeys(f"{figures.moment(time):%Z}" for time in (figures.start, figures.end)))
    zone = ", from the first frame" if origin.start is None else f" ({zones})"
    share = figures.tracked_seconds / seconds
    share = share if seconds - figures.tracked_seconds < 0.5 else min(share, 0.999)
    return tag("p", f"{origin.clock(0)} to {origin.clock(seconds)}{zone}. {sentence.format(f'{share:.1%}')}")


def _alert_tables(names: Sequence[str], figures: Figures) -> Iterator[str]:
    if not names:
        return
    counts = ((name, figures.total([TrafficFlow("alert", name, "raised")])) for name in names)
    yield tag("h2", "Alerts") + table(("Alert", "Times raised"), counts)
    raised = (
        (figures.origin.clock(e.time), e.name, e.class_name, e.track_id or None, speed_text(e.speed_kmh))
        for e in figures.alerts[:_MOST_ALERTS]
    )
    yield list_table(("Raised at", "Alert", "Class", "Track", "km/h"), raised, unbroken=(0,))
    if len(figures.alerts) > _MOST_ALERTS:
        yield tag("p", f"The other {len(figures.alerts) - _MOST_ALERTS} are in events.csv.")


def _shortened(plan: Sequence[Sequence[str]]) -> Iterator[Sequence[str]]:
    """A long plan, with one row for the middle of each run of files that were read alike and have no gap."""
    for _, alike in groupby(plan, lambda row: (row[2].partition(", line ")[0], *row[4:])):
        first, *middle = alike
        yield first
        if len(plan) > _MOST_FILES and len(middle) > 2 and not first[-1]:
            yield [f"… and {len(middle) - 1} more with no gap", *[""] * (len(first) - 1)]
            middle = middle[-1:]
        yield from middle
