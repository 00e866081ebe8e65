"""`edge-mot survey`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_mot.cli import options
from edge_mot.core.errors import EdgeMotError


def survey(
    path: Annotated[
        Path, Argument(metavar="CONFIG", help="The TOML file with the camera's lines and zones.")
    ],
    recordings: Annotated[
        list[Path], Argument(metavar="RECORDING...", help="Video files, or folders of them.")
    ],
    folder: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="For events.csv, counts.csv and report.html.")
    ],
    camera: Annotated[
        str | None, Option(metavar="NAME", help="Which of the config's cameras they show.")
    ] = None,
    start: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="When the first began, such as 2027-03-01T08:00. Default: by name or metadata.",
        ),
    ] = None,
    every: Annotated[str, Option(metavar="INTERVAL", help="5m, 15m, hour, day, week or month.")] = "15m",
    clip: Annotated[
        list[str] | None,
        Option(
            metavar="FROM/TO", help="Also write this span's annotated video: 08:15/08:16:30, or in seconds."
        ),
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Detect on this Ray cluster: HOST:PORT.")
    ] = None,
    model: options.ModelOption = None,
    classes: options.Classes = None,
    size: options.NetworkSize = None,
    backend: options.Backend = None,
    fps: options.Fps = None,
) -> None:
    """Count a camera's recordings as one stream, and report on them. Run it again to resume or recount."""
    from edge_mot.config import load_site, with_options
    from edge_mot.offline.survey import surveying

    keys, site = options.keys_of(locals()) | {"model": model}, load_site(path)
    site = with_options(site, site.choose_camera(camera), keys, options.spell)
    if not (measures := site.measures(site.camera[0])):
        raise EdgeMotError(
            f"{path} gives this camera nothing to count: add a [[camera.line]] or [[camera.zone]]"
        )
    totals, written = surveying.survey(
        site, recordings, folder, start=start, every=every, ray=ray, clips=clip or ()
    )
    for measure in measures:
        print(f"{measure.kind} {totals.describe(measure, by_class=True)}")
    print(f"wrote {', '.join(map(str, written))}")
