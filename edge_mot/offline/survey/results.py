"""Writing a survey's results: events.csv, counts.csv and report.html."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from edge_mot.analytics.totals import Totals
from edge_mot.config import Site
from edge_mot.core.files import replacing
from edge_mot.offline.survey.database import SurveyDatabase
from edge_mot.offline.survey.report.page import Chapter, HeadcountChapter, make_page
from edge_mot.outputs.tables import EVENT_COLUMNS, Origin, count_cells, count_columns, csv_lines, event_cells

FILES = ("events.csv", "counts.csv", "report.html")


def write_results(
    folder: Path,
    site: Site,
    database: SurveyDatabase,
    chapters: Sequence[Chapter | HeadcountChapter],
    origin: Origin,
    step: int | str,
) -> list[str]:
    """Fill in the chapters' figures, and write the files. Returns the totals, as lines of text."""
    totals: defaultdict[str, Totals] = defaultdict(Totals)
    figures = {chapter.name: chapter.figures for chapter in chapters}

    def events() -> Iterator[Sequence[str]]:
        yield EVENT_COLUMNS
        for event in database.events():
            totals[event.camera].add(event)
            figures[event.camera].add(event)
            yield event_cells(event, origin)

    def counts() -> Iterator[Sequence[str]]:
        yield (header := count_columns(by_class=True))
        for row in database.rows(step):
            cells = count_cells(row, origin.device)
            if origin.start is None:
                cells |= {
                    "start": origin.clock(row.start.timestamp()),
                    "end": origin.clock(row.end.timestamp()),
                }
            yield [cells[key] for key in header]

    _write(folder / FILES[0], csv_lines(events()))
    _write(folder / FILES[1], csv_lines(counts()))
    _write(folder / FILES[2], make_page(chapters, step))
    lines = []
    for chapter in chapters:
        if isinstance(chapter, HeadcountChapter):
            lines.append(f"headcount {chapter.name}: {chapter.summary()}")
            continue
        prefix = f"{chapter.name}: " * (len(chapters) > 1)
        for measure in site.measures(chapter.place):
            lines.append(f"{prefix}{measure.kind} {totals[chapter.name].describe(measure, by_class=True)}")
    return lines


def _write(path: Path, texts: Iterable[str]) -> None:
    with replacing(path) as file:
        file.writelines(text.encode(errors="replace") for text in texts)
