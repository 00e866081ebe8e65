"""The pieces of a report's HTML. Every text that passes through here is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

_PAGE_DIGITS, _PADDING_DIGITS = 114, 2.4
"""The widths of an A4 page and of a cell's padding, in digits of a table in a wide font."""

Cell = str | int | float | None

STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; color: #1c2229; max-width: 1100px; margin: 0 auto;
  padding: 16px 20px; overflow-wrap: break-word; }
h1 { margin: 0; font-size: 1.6em; } article + article { margin-top: 3em; break-before: page; }
h2 { margin: 1.5em 0 .4em; font-size: 1.25em; border-bottom: 1px solid #b8bdc4; }
h3 { margin: 1em 0 .3em; font-size: 1.05em; } h2 + h3, section > h3 { margin-top: .4em; }
p, figcaption { color: #4b545e; margin: .3em 0; } figure { margin: 0; } ul { color: #8a4b00; margin: .4em 0; }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 0 2em; margin-top: .5em; }
.pair > * { min-width: 0; } svg { display: block; width: 100%; }
.chart { font-size: 12px; fill: #4b545e; } .map { border-radius: 4px; font-size: 28px; max-height: 32em; }
.map text { fill: #fff; stroke: #000; stroke-width: 5px; paint-order: stroke; }
.line, .zone, .reach { fill: none; stroke-width: 3px; stroke: #ffd700; } .zone { stroke: #3cdcff; }
.reach { stroke: #fff6; stroke-width: 2px; stroke-dasharray: 8 6; }
.table { overflow-x: auto; margin: .4em 0 .9em; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9em; }
th, td { padding: .12em .4em; text-align: right; border-bottom: 1px solid #d5d8dc; }
th { font-weight: normal; color: #4b545e; vertical-align: bottom; border-color: #8a929b; }
td { vertical-align: top; } td + td, .intervals td { white-space: nowrap; }
td:first-child, .plain th:first-child, .words td, .words th { text-align: left; white-space: normal; }
.plain td + td, .plain th + th { padding-left: 1.1em; } .words .whole { white-space: nowrap; }
.words td:first-child { overflow-wrap: anywhere; } .words td.whole { overflow-wrap: normal; }
.total td { font-weight: bold; border-top: 1px solid #8a929b; }
.intervals td:first-child { white-space: nowrap; } .intervals th[colspan] { text-align: center; }
.intervals th.title { text-align: left; font-weight: bold; color: #1c2229; }
.intervals .edge { border-left: 1px solid #8a929b; }
.upright { display: inline-block; writing-mode: vertical-rl; rotate: 180deg; white-space: nowrap; }
.part td { background: #eceef0; font-style: italic; } .peak td { background: #fdf0c8; }
h1, h2, h3, .lead { break-after: avoid; } tr, section, .pair, .short, .lead { break-inside: avoid; }
.total { break-before: avoid; } .intervals tbody tr:nth-child(-n + 3) { break-after: avoid; }
@media screen and (max-width: 760px) { .pair { grid-template-columns: 1fr; } }
@page { size: A4; margin: 10mm 12mm 12mm;
  @bottom-right { content: "Page " counter(page) " of " counter(pages); font: 7pt sans-serif; } }
@media print { body { font-size: 8pt; line-height: 1.25; padding: 0; print-color-adjust: exact; }
  article + article { margin: 0; }
  .table { overflow: visible; } .intervals { font-size: 6.8pt; } .intervals :is(td, th) { padding: 0 .25em; }
  .full { break-inside: auto; } .full + .table, .table + .full, .new-page { break-before: page; }
  .full table { font-size: 6.4pt; line-height: 9px; } .full, .new-page h2 { margin: 0; }
  .full tr:not(.total, :nth-child(4n)) td { border-bottom: 0; } }
"""


def text(value: Cell) -> str:
    """A cell's contents. A float has one decimal, and None is empty."""
    return "" if value is None else f"{value:.1f}" if isinstance(value, float) else escape(str(value))


def tag(name: str, value: Cell, style: str = "") -> str:
    return f'<{name} class="{style}">{text(value)}</{name}>' if style else f"<{name}>{text(value)}</{name}>"


def lead(words: str) -> str:
    """A paragraph that stays on the same page as what follows it."""
    return tag("p", words, "lead")


def pairs(cells: Sequence[str]) -> str:
    """Blocks of HTML, two to a row. No row is split between pages."""
    return "".join(f'<div class="pair">{"".join(cells[n : n + 2])}</div>' for n in range(0, len(cells), 2))


def section(title: str, *parts: str) -> str:
    return f"<section>{tag('h3', title)}{''.join(parts)}</section>"


def longest_word(cells: Iterable[Cell]) -> float:
    """The width, in digits, that a column needs if no word is to be broken."""
    words = {
        word for cell in cells for word in (text(cell) if isinstance(cell, float) else str(cell)).split()
    }
    return max((sum(0.92 if letter.islower() else 1.12 for letter in word) for word in words), default=0)


def table(header: Sequence[str], rows: Iterable[Sequence[Cell]], has_total: bool = False) -> str:
    """A table of figures. One that is too wide for a page is split, and each part has the first column."""
    listed = list(rows)
    widths = [longest_word(column) + _PADDING_DIGITS for column in zip(header, *listed, strict=True)]
    parts: list[list[int]] = [[0]]
    for column in range(1, len(header)):
        if len(parts[-1]) > 1 and sum(widths[n] for n in [*parts[-1], column]) > _PAGE_DIGITS:
            parts.append([0])
        parts[-1].append(column)
    tables = []
    for part in parts if listed else ():
        lines = [f"<tr>{''.join(tag('td', row[n]) for n in part)}</tr>" for row in listed]
        lines[-1] = lines[-1].replace("<tr>", '<tr class="total">') if has_total else lines[-1]
        tables.append(_table([header[n] for n in part], lines, "plain"))
    return "".join(tables)


def list_table(header: Sequence[str], rows: Iterable[Sequence[Cell]], unbroken: Sequence[int] = ()) -> str:
    """A table of words. The columns in `unbroken`, such as times, stay on one line."""
    lines = [
        f"<tr>{''.join(tag('td', cell, 'whole' * (n in unbroken)) for n, cell in enumerate(row))}</tr>"
        for row in rows
    ]
    return _table(header, lines, "words") if lines else ""


def _table(header: Sequence[str], lines: Sequence[str], style: str) -> str:
    head = "".join(tag("th", name) for name in header)
    return (
        f'<div class="table{" short" * (len(lines) <= 20)}"><table class="{style}">'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(lines)}</tbody></table></div>"
    )
