"""Charts as SVG, for a page that needs no script."""

import math
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from edge_mot.core.intervals import DAY
from edge_mot.core.types import Array
from edge_mot.offline.survey.report.figures import Counts, Figures, Interval, TrafficFlow, tracked_text

_COLOURS, _GREY = ("#1f6fb2", "#e08214"), "#d5d8dc"
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 480, 170, 44, 28, 26, 24
_MOST_LABELS, _MOST_BARS, _MOST_SPEED_BINS = 7, 200, 20


def chart_intervals(figures: Figures, step: int | str, flows: Sequence[TrafficFlow]) -> list[Interval]:
    """The survey's own intervals, or longer ones if their bars would be too thin to see."""
    longer: list[int | str] = [own for own in (3600, 3 * 3600) if isinstance(step, int) and own > step]
    steps: list[int | str] = [step, *longer, "day", "week"]
    choices = (figures.intervals(own, flows) for own in steps)
    return next((own for own in choices if len(own) <= _MOST_BARS), None) or figures.intervals("month", flows)


def count_chart(figures: Figures, step: int | str, flows: Mapping[str, Sequence[TrafficFlow]]) -> str:
    intervals = chart_intervals(figures, step, [flow for own in flows.values() for flow in own])
    return time_chart(
        figures, intervals, {name: figures.counts(intervals, own) for name, own in flows.items()}
    )


def time_chart(figures: Figures, intervals: Sequence[Interval], series: Mapping[str, Counts]) -> str:
    """A bar for each interval. That of an incomplete one is pale, and stands in a grey band."""
    if len(intervals) < 2:
        return ""
    starts, seconds = [one.start for one in intervals], intervals[0].whole_seconds
    ticks = {n: figures.clock(time) for n, time in enumerate(starts) if n or intervals[0].is_complete}
    if figures.end - figures.start > 2 * DAY and figures.origin.start is not None:
        ticks = {
            n: figures.date(starts[n]).partition(" ")[2] for n, clock in ticks.items() if clock == "00:00"
        }
    elif len(hours := {n: m.hour for n in ticks if not (m := figures.moment(starts[n])).minute}) > 3:
        every = next((own for own in (1, 2, 4, 6) if len(hours) <= own * _MOST_LABELS), 12)
        ticks = {n: ticks[n] for n, hour in hours.items() if hour % every == 0} or ticks
    ticks = ticks or {0: figures.clock(figures.start)}
    tips = [
        f"{figures.date(one.start)} {figures.span(one.start, one.end)} ({tracked_text(one)} tracked)"
        for one in intervals
    ]
    length = f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:.0f} h"
    unit = f"per {length if seconds < DAY - 3600 else 'day' if seconds < 2 * DAY else 'interval'}"
    return _bar_chart(series, tips, ticks, unit, [one.is_complete for one in intervals])


def speed_chart(speeds: Mapping[str, Array]) -> str:
    """A histogram, in which each bar is from its left edge up to, but not including, its right edge."""
    every = np.concatenate(list(speeds.values()))
    step = round_step(max(np.ptp(every), every.max() / 4, 0.001) / _MOST_SPEED_BINS)
    bins = {name: np.floor((own / step).round(6)).astype(int) for name, own in speeds.items()}
    first, last = (int(end(np.concatenate(list(bins.values())))) for end in (np.min, np.max))
    series = {name: np.bincount(own - first, minlength=last - first + 1) for name, own in bins.items()}
    edges = [f"{n * step:g}" for n in range(first, last + 2)]
    tips = [f"{edges[n]} to under {edges[n + 1]} km/h" for n in range(len(edges) - 1)]
    return _bar_chart(series, tips, dict(enumerate(edges)), "by km/h", [True] * len(tips), is_stacked=False)


def _bar_chart(
    series: Mapping[str, Counts],
    tips: Sequence[str],
    ticks: Mapping[int, str],
    unit: str,
    complete: Sequence[bool],
    is_stacked: bool = True,
) -> str:
    """Bars, stacked or side by side. `ticks` are the labels of some bars' left edges."""
    highest = int((np.sum if is_stacked else np.max)(list(series.values()), axis=0).max())
    step = round_step(max(highest / 4, 1))
    top = step * max(1, math.ceil(highest / step))
    floor, room, slot = _HEIGHT - _BOTTOM, _HEIGHT - _BOTTOM - _TOP, (_WIDTH - _LEFT - _RIGHT) / len(tips)
    parts = [
        _bar(_LEFT + n * slot, _TOP, slot, room, _GREY, tips[n])
        for n, whole in enumerate(complete)
        if not whole
    ]
    for tick in np.arange(0, top + step / 2, step):
        y = floor - room * tick / top
        parts.append(f'<path d="M{_LEFT} {y:.1f}H{_WIDTH - _RIGHT}" stroke="#00000018"/>')
        parts.append(_text(_LEFT - 6, y + 4, f"{tick:.0f}", "end"))
    below, x = np.zeros(len(tips)), float(_LEFT)
    share = 0.8 if is_stacked else 0.8 / len(series)
    for number, (name, counts) in enumerate(series.items()):
        colour, inset = _COLOURS[number], 0.1 + share * number * (not is_stacked)
        for n in np.flatnonzero(counts).tolist():
            y, height = floor - room * (below[n] + counts[n]) / top, room * counts[n] / top
            fill, tip = colour if complete[n] else f"{colour}60", f"{tips[n].strip()}: {counts[n]} {name}"
            parts.append(_bar(_LEFT + (n + inset) * slot, y, share * slot, height, fill, tip))
        below += counts * is_stacked
    legend = dict(zip(series, _COLOURS, strict=False)) | (
        {} if all(complete) else {"not fully tracked": _GREY}
    )
    for name, colour in legend.items():
        parts += [_bar(x, 4, 10, 10, colour), _text(x + 14, 13, name)]
        x += 30 + 7 * len(name)
    parts.append(_text(_WIDTH - _RIGHT, 13, unit, "end"))
    for n, label in list(ticks.items())[:: math.ceil(len(ticks) / _MOST_LABELS)]:
        parts.append(f'<path d="M{_LEFT + n * slot:.1f} {floor}v5" stroke="#8a929b"/>')
        parts.append(_text(_LEFT + n * slot, _HEIGHT - 6, label, "middle"))
    return f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">{"".join(parts)}</svg>'


def round_step(least: float) -> float:
    """The first of … 0.5, 1, 2, 5, 10 … that is at least this."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)


def _bar(x: float, y: float, width: float, height: float, colour: str, tip: str = "") -> str:
    place = f'x="{x:.2f}" y="{y:.1f}" width="{width:.2f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}"><title>{escape(tip)}</title></rect>'


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
