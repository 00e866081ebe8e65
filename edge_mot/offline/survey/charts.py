"""Charts as SVG, for a page that needs no script."""

import math
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from edge_mot.analytics.spread import histogram
from edge_mot.analytics.totals import Sum

COLOURS = ("#1f6fb2", "#e08214")
_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 560, 190, 44, 24, 24
_MOST_LABELS = 6


def bar_chart(
    labels: Sequence[str],
    series: Mapping[str, Sequence[float]],
    tracked: Sequence[float] = (),
    unit: str = "",
) -> str:
    """Bars side by side. Behind them, each interval is grey for the share of it that was not tracked."""
    step = _round_step(max((max(values) for values in series.values()), default=0) / 4)
    top = step * max(1, math.ceil(max(max(values) for values in series.values()) / step))
    floor, room, slot = _HEIGHT - _BOTTOM, _HEIGHT - _BOTTOM - _TOP, (_WIDTH - _LEFT - 16) / len(labels)
    parts = []
    for index, share in enumerate(tracked):
        if share < 0.9995:
            tip = f"{labels[index]}: {1 - share:.1%} untracked"
            parts.append(
                _bar(_LEFT + index * slot, floor - room, slot, max(room * (1 - share), 2), "#d5d8dc", tip)
            )
    for tick in np.arange(0, top + step / 2, step):
        y = floor - room * tick / top
        parts.append(f'<path d="M{_LEFT} {y:.1f}H{_WIDTH - 16}" stroke="#00000018"/>')
        parts.append(_text(_LEFT - 6, y + 4, f"{tick:g}", "end"))
    width = 0.8 * min(slot, 90) / len(series)
    for number, (name, values) in enumerate(series.items()):
        parts += [
            _bar(_LEFT + 110 * number, 4, 10, 10, COLOURS[number]),
            _text(_LEFT + 110 * number + 15, 13, name),
        ]
        for index, value in enumerate(values):
            x, height = _LEFT + (index + 0.5) * slot + (number - len(series) / 2) * width, room * value / top
            tip = f"{labels[index]} {unit}: {value:g} {name}"
            parts.append(_bar(x, floor - height, width, height, COLOURS[number], tip) if value else "")
    if any(share < 0.9995 for share in tracked):
        parts += [_bar(_LEFT + 220, 4, 10, 10, "#d5d8dc"), _text(_LEFT + 235, 13, "untracked")]
    for index in range(0, len(labels), math.ceil(len(labels) / _MOST_LABELS)):
        parts.append(_text(_LEFT + (index + 0.5) * slot, _HEIGHT - 7, f"{labels[index]} {unit}", "middle"))
    return f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">{"".join(parts)}</svg>'


def speed_chart(passing: Sum) -> str:
    speeds, counts = histogram(passing.speeds)
    step = _round_step(np.ptp(speeds) / 20)
    places = (speeds // step).astype(int)
    bins = np.bincount(places - places[0], counts).tolist()
    labels = [f"{(places[0] + n) * step:g}–{(places[0] + n + 1) * step:g}" for n in range(len(bins))]
    return bar_chart(labels, {"objects": bins}, unit="km/h")


def _round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20 … that is at least this."""
    return next(
        digit * 10.0**power for power in range(20) for digit in (1, 2, 5) if digit * 10**power >= least
    )


def _bar(x: float, y: float, width: float, height: float, colour: str, tip: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.2f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}"><title>{escape(tip)}</title></rect>'


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
