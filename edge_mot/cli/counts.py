"""`edge-mot counts`."""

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
    from edge_mot.outputs.tables import FINER_COLUMNS, count_cells, count_columns, count_lines

    site = load_site(path, for_history=True)
    device = site.device_name(or_as_written=True)
    history, header = read_history(site, every, since, until, by_class=by_class), count_columns(by_class)
    if as_csv:
        sys.stdout.writelines(count_lines(history, device, by_class))
        return
    listed = [count_cells(row, device, for_csv=False) for row in history]
    header.remove("device")
    header = [key for key in header if key not in FINER_COLUMNS or any(row[key] for row in listed)]
    table = [header, *([row[key] for key in header] for row in listed)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    aligns = ("<" * header.index("in")).ljust(len(header), ">")
    for row in table:
        print(
            "  ".join(
                f"{cell:{align}{width + len(cell) - cell_len(cell)}}"
                for cell, align, width in zip(row, aligns, widths, strict=True)
            )
        )
