"""`edge-mot survey`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edge_mot.cli import options
from edge_mot.core.errors import EdgeMotError, say


def survey(
    path: Annotated[
        Path, Argument(metavar="CONFIG", help="The TOML file with the cameras' lines and zones.")
    ],
    recordings: Annotated[
        list[Path],
        Argument(
            metavar="RECORDING...",
            help="Video files or folders; for several cameras, CAMERA=PATH, or a folder with one for each.",
        ),
    ],
    folder: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FOLDER", help="For events.csv, counts.csv and report.html."),
    ] = None,
    plan: Annotated[
        bool, Option("--plan", help="Print each file's start, length and rate, and the gaps, and do no more.")
    ] = False,
    camera: Annotated[
        str | None, Option(metavar="NAME", help="Which of the config's cameras they show.")
    ] = None,
    start: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="When the first began, such as 2027-03-01T08:00. Default: by path or metadata.",
        ),
    ] = None,
    pattern: Annotated[
        str | None,
        Option(
            metavar="CODES", help="How the paths write the time, in strptime's codes: '%Y-%m-%d/%H/*/%M.%S'."
        ),
    ] = None,
    starts: Annotated[Path | None, Option(metavar="FILE", help="A CSV with rows of file and start.")] = None,
    recorder_zone: Annotated[
        str | None,
        Option(metavar="ZONE", help="The zone of the times in paths and --starts. Default: the config's."),
    ] = None,
    joined: Annotated[
        bool, Option("--joined", help="Take the files to follow each other, whatever their names say.")
    ] = False,
    leaps: Annotated[
        Literal["close", "keep"] | None,
        Option(help="Close skips of over a minute in a file's timestamps, or keep them as untracked time."),
    ] = None,
    detections: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE|FOLDER",
            help="MOTChallenge boxes in the model's place: for each recording, all, or CAMERA=PATH.",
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
    """Count the recordings of a camera or an area, and report on them. Run it again to resume or recount."""
    from edge_mot.config import load_site
    from edge_mot.core.intervals import parse_time
    from edge_mot.offline.survey import surveying
    from edge_mot.offline.survey.arguments import assign_detections, assign_recordings, surveyed_site
    from edge_mot.offline.survey.given_starts import parse_zone
    from edge_mot.offline.survey.plan_table import check_rates, plan_lines
    from edge_mot.offline.survey.planning import make_plan
    from edge_mot.offline.survey.time_options import TimeOptions

    keys, whole = options.keys_of(locals()) | {"model": model}, load_site(path)
    given = assign_recordings(whole, recordings, camera, folder, lambda text: say(f"note: {text}"))
    boxes = assign_detections(whole, detections or (), list(given))
    # A file of detections replaces the model, and numbers its own classes.
    replaced = ("model", "size", "reid", "classes") if detections else ()
    site = surveyed_site(whole, list(given), keys, options.spell, replaced)
    began = None if start is None else parse_time("--start", start, site.zone)
    zone = None if recorder_zone is None else parse_zone(recorder_zone)
    time_options = TimeOptions(site.zone, began, zone, pattern, starts, joined)
    if plan:
        planned = make_plan(site, given, folder, time_options, say)
        for own in planned.cameras:
            print(*[f"{own.name}:"] * bool(own.prefix), *plan_lines(own, planned.origin), sep="\n")
        for own in planned.cameras:
            check_rates(own.recordings)
        return
    if folder is None:
        raise EdgeMotError("give -o FOLDER for the results, or --plan")
    if detections and (model or size or backend):
        say("--detections replaces the detector, so no model is loaded")
    if not any(map(site.measures, site.places())):
        raise EdgeMotError(
            f"{path} gives {' and '.join(given)} nothing to count: add a [[camera.line]] or [[camera.zone]]"
        )
    totals, written = surveying.survey(
        make_plan(site, given, folder, time_options, say),
        folder,
        detections=boxes,
        every=every,
        ray=ray,
        clips=clip or (),
        leaps=leaps,
        starts=starts,
    )
    print(*totals, f"wrote {', '.join(map(str, written))}", sep="\n")
