"""The tables of counts by interval, class and movement, each as wide as a page at most."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from edge_mot.config import CameraConfig
from edge_mot.core.intervals import DAY
from edge_mot.offline.survey.report.figures import (
    Counts,
    Figures,
    Interval,
    TrafficFlow,
    flows_of,
    tracked_text,
)
from edge_mot.offline.survey.report.markup import lead, longest_word, tag, text
from edge_mot.offline.survey.report.peaks import Hour

_MOST_ROWS_UNSPLIT = 48
"""A survey with more intervals than this has a table for each day."""
_MOST_EMPTY_ROWS = 4
_MOST_CLASSES = 12
"""More classes than this go on in the next table."""
_PAGE_DIGITS, _PADDING_DIGITS, _TRACKED_DIGITS = 121, 0.85, 9
"""Widths in digits of these tables' print: of an A4 page, of a cell's padding, and of the last column."""
_ROWS_A_PAGE, _DENSE_ROWS_A_PAGE = 68, 101
"""A table with more rows than the first has smaller print, so that a day of quarters fills one page."""


class ColumnGroup(NamedTuple):
    """The columns of one movement, or of one direction of a line or a zone."""

    title: str
    subtitle: str
    columns: Mapping[str, Counts]
    """By class."""
    intervals: Sequence[Interval]
    """With the time in which it was tracked, which in an area differs from one shape to another."""

    @property
    def width(self) -> float:
        digits = sum(
            max(2, len(str(counts.sum()))) * 1.1 + _PADDING_DIGITS for counts in self.columns.values()
        )
        names = list(self.columns) if len(self.columns) == 1 else []
        return max(digits, longest_word([self.subtitle, *names]) + _PADDING_DIGITS)


def count_tables(place: CameraConfig, figures: Figures, step: int | str, peak: Hour | None) -> Iterator[str]:
    """The section of counts by interval, if there is anything to count."""
    if not (groups := list(_column_groups(place, figures, step))):
        return
    notes = ["A grey row's interval was only partly recorded or tracked, and only that part is counted."]
    notes *= not all(one.is_complete for group in groups for one in group.intervals)
    peak = peak if isinstance(step, int) and step <= 900 else None
    notes += ["The yellow rows are the peak hour."] * bool(peak)
    notes += ["A movement counts when it reaches its second line or zone."] * bool(place.movements)
    tables = list(_tables(figures, groups, peak))
    heading = tag("h2", "Counts by interval") + lead(" ".join(notes)) * bool(notes)
    is_full = tables[0].startswith('<div class="table full"')
    yield f'<div class="{"new-page" * is_full}">{heading}{"".join(tables)}</div>'


def _tables(figures: Figures, groups: Sequence[ColumnGroup], peak: Hour | None) -> Iterator[str]:
    """As many tables as the columns need, for each day in turn."""
    intervals = groups[0].intervals
    is_one_table = intervals[0].whole_seconds > DAY - 3601 or (
        len(intervals) <= _MOST_ROWS_UNSPLIT and figures.date(figures.start) != figures.date(figures.end - 1)
    )
    labels = [interval_label(figures, one, with_date=is_one_table) for one in intervals]
    room = _PAGE_DIGITS - _TRACKED_DIGITS - max(map(len, labels)) - 2 * _PADDING_DIGITS
    sheets = list(_packed(groups, room))
    for day, own in groupby(
        range(len(intervals)), lambda n: "" if is_one_table else figures.date(intervals[n].start)
    ):
        rows = list(own)
        for sheet in sheets:
            counts = np.column_stack([counts[rows] for group in sheet for counts in group.columns.values()])
            is_empty = not (counts.any() or any(sheet[0].intervals[n].tracked_seconds for n in rows))
            if is_empty and rows[0]:
                continue
            body = _body([(sheet[0].intervals[n], labels[n]) for n in rows], sheet, counts, peak)
            style = "short" if len(body) <= _ROWS_A_PAGE else "full" * (len(body) <= _DENSE_ROWS_A_PAGE)
            yield (
                f'<div class="table {style}"><table class="intervals">'
                f"<thead>{_head(day, sheet)}</thead><tbody>{''.join(body)}</tbody></table></div>"
            )


def _column_groups(place: CameraConfig, figures: Figures, step: int | str) -> Iterator[ColumnGroup]:
    def by_class(
        title: str, subtitle: str, flows: Sequence[TrafficFlow], classes: Sequence[str]
    ) -> Iterator[ColumnGroup]:
        intervals = figures.intervals(step, flows)
        columns = [(name, figures.counts(intervals, flows, [name])) for name in classes]
        columns += [("All", figures.counts(intervals, flows))] * (len(classes) != 1)
        for first in range(0, len(columns), _MOST_CLASSES):
            yield ColumnGroup(title, subtitle, dict(columns[first : first + _MOST_CLASSES]), intervals)

    movements = [TrafficFlow("movement", movement.name) for movement in place.movements]
    classes = figures.classes(movements)
    for origin in dict.fromkeys(movement.origin for movement in place.movements):
        for movement, flow in zip(place.movements, movements, strict=True):
            if movement.origin == origin:
                yield from by_class(f"From {origin}", f"To {movement.to}", [flow], classes)
    if len(movements) > 1:
        yield from by_class("All movements", "", movements, classes)
    for kind, tables in (("line", place.line), ("zone", place.zone)):
        for table in tables:
            flows = flows_of(kind, table.name)
            # The movements have given an arm's traffic by class.
            classes = [] if table.name in place.arms else figures.classes(flows.values())
            for heading, flow in flows.items():
                yield from by_class(table.name, heading, [flow], classes)


def _packed(groups: Sequence[ColumnGroup], room: float) -> Iterator[list[ColumnGroup]]:
    """The columns of each table. Those under one title stay together if they fit in one."""
    sheet: list[ColumnGroup] = []
    for _, same_title in groupby(groups, lambda group: (group.title, group.intervals)):
        own = list(same_title)
        if sheet and _width(own) > room:
            yield sheet
            sheet = []
        for part in [own] if _width(own) <= room else [[group] for group in own]:
            if sheet and (_width([*sheet, *part]) > room or sheet[0].intervals != part[0].intervals):
                yield sheet
                sheet = []
            sheet += part
    yield sheet


def _width(groups: Sequence[ColumnGroup]) -> float:
    return sum(
        max(sum(group.width for group in own), 1.15 * longest_word([title]) + _PADDING_DIGITS)
        for title, own in groupby(groups, lambda group: group.title)
    )


def interval_label(figures: Figures, interval: Interval, with_date: bool) -> str:
    if figures.origin.start is not None and interval.whole_seconds > DAY - 3601:
        return "–".join(dict.fromkeys(figures.date(time) for time in (interval.start, interval.end - 1)))
    return f"{figures.date(interval.start) * with_date} {figures.span(interval.start, interval.end)}".strip()


def _head(day: str, sheet: Sequence[ColumnGroup]) -> str:
    """Three rows, which are printed again on each page: titles, subtitles and classes."""
    titles = subtitles = classes = ""
    for title, own in groupby(sheet, lambda group: group.title):
        columns = sum(len(group.columns) for group in own)
        titles += f'<th class="title edge" colspan="{columns}">{text(title)}</th>'
    for group in sheet:
        subtitles += f'<th class="edge" colspan="{len(group.columns)}">{text(group.subtitle)}</th>'
        for number, name in enumerate(group.columns):
            style = "upright" * (len(group.columns) > 1)
            classes += f"<th{' class=edge' * (not number)}>{tag('span', name, style)}</th>"
    return (
        f'<tr><th class="title" rowspan="3">{text(day or "Interval")}</th>{titles}'
        f'<th class="edge" rowspan="3">Tracked</th></tr><tr>{subtitles}</tr><tr>{classes}</tr>'
    )


def _body(
    rows: Sequence[tuple[Interval, str]],
    sheet: Sequence[ColumnGroup],
    counts: Counts,
    peak: Hour | None,
) -> list[str]:
    """A row for each interval, but one for a long run of untracked ones; and then the totals."""
    opening = [f"<td{' class=edge' * (not n)}>" for group in sheet for n in range(len(group.columns))]

    def line(style: str, label: str, cells: Sequence[object], tracked: str) -> str:
        middle = "".join(f"{start}{cell}</td>" for start, cell in zip(opening, cells, strict=True))
        row = f"<tr class={style}>" if style else "<tr>"
        return f"{row}{tag('td', label)}{middle}<td class=edge>{tracked}</td></tr>"

    lines = []
    for is_empty, own in groupby(
        range(len(rows)), lambda n: not (rows[n][0].tracked_seconds or counts[n].any())
    ):
        run = list(own)
        if is_empty and len(run) > _MOST_EMPTY_ROWS:
            label = f"{rows[run[0]][1].partition('–')[0]}–{rows[run[-1]][1].rpartition('–')[2]}"
            lines.append(line("part", label, [""] * len(opening), "none"))
            continue
        for n in run:
            interval, label = rows[n]
            is_peak = peak is not None and peak.start <= interval.start < peak.end
            style = "peak" if is_peak else "" if interval.is_complete else "part"
            lines.append(
                line(
                    style,
                    label,
                    [""] * len(opening) if is_empty else counts[n].tolist(),
                    tracked_text(interval),
                )
            )
    whole = Interval(
        0, 0, sum(one.whole_seconds for one, _ in rows), sum(one.tracked_seconds for one, _ in rows)
    )
    return [*lines, line("total", "Total", counts.sum(axis=0).tolist(), tracked_text(whole))]
