"""`edge-mot backup` and `edge-mot restore`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from edge_mot.cli.serve import DEFAULT_CONFIG, ConfigFile


def backup(
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="Where to write the copy.")],
    path: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Copy the daemon's state whole, while it runs."""
    from edge_mot.config.file import load_state_dir
    from edge_mot.formats.guard import check_outputs
    from edge_mot.outputs.store.backup import back_up

    check_outputs([output], [path])
    events, aside = back_up(load_state_dir(path), output)
    print(f"wrote {output}: all totals, and {events:,} event{'s' * (events != 1)}")
    if aside:
        print(f"the backup that was there may hold counts that the state does not, and is kept as {aside}")


def restore(
    source: Annotated[Path, Option("--from", metavar="FILE", help="The copy that edge-mot backup wrote.")],
    path: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Put a backup in the state's place. The daemon must be stopped."""
    from edge_mot.config import load_site
    from edge_mot.outputs.store.backup import restore

    site = load_site(path, for_history=True)
    aside = restore(site.state_dir, source, site.device_name(or_as_written=True))
    print(f"restored {source}" + f"; the state that it replaces is kept as {aside}" * (aside is not None))
