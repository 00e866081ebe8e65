"""`edge-mot counts`."""

import csv
import sys
from typing import Annotated

from typer import Option

from edge_mot.cli.serve import DEFAULT_CONFIG, ConfigFile

_TIME = "In the site's time zone, such as 2027-03-31 or 2027-03-31T14:00."


def counts(
    path: ConfigFile = DEFAULT_CONFIG,
    every: Annotated[str, Option(metavar="INTERVAL", help="5m, 15m, hour, day, week or month.")] = "hour",
    since: Annotated[
        str | None, Option(metavar="TIME", help=f"{_TIME} Default: a day ago, or a year for days and longer.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Exclusive. Default: now.")] = None,
    by_class: Annotated[bool, Option("--by-class", help="A row for each class.")] = False,
    as_csv: Annotated[bool, Option("--csv", help="Write CSV in place of a table.")] = False,
) -> None:
    """Print the totals by interval, with the share of each interval in which they were being counted."""
    from rich.cells import cell_len

    from edge_mot.config import load_site
    from edge_mot.outputs.store.history import read_history

    history = read_history(load_site(path, for_history=True), every, since, until, by_class=by_class)
    header = ["start", "end", "camera", "kind", "name", *["class"] * by_class]
    header += ["in", "out", "mean_dwell", "tracked"]
    time_form = ("T", "seconds") if as_csv else (" ", "minutes")
    rows = (
        [
            *(time.isoformat(*time_form) for time in (row.start, row.end)),
            *(row.camera, row.kind, row.name, *[row.class_name or ""] * by_class),
            *(str(row.came.count), str(row.went.count)),
            "" if row.went.mean_dwell is None else f"{row.went.mean_dwell:.1f}",
            f"{row.tracked:.3f}" if as_csv else f"{row.tracked:.1%}",
        ]
        for row in history
    )
    if as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(header)
        # A spreadsheet would run a name that starts like a formula.
        writer.writerows(["'" * cell.startswith(("=", "+", "-", "@")) + cell for cell in row] for row in rows)
        return
    table = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    aligns = "<" * (len(header) - 4) + ">>>>"
    for row in table:
        print(
            "  ".join(
                f"{cell:{align}{width + len(cell) - cell_len(cell)}}"
                for cell, align, width in zip(row, aligns, widths, strict=True)
            )
        )
