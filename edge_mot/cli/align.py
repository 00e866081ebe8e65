"""`edge-mot align`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_mot.cli import options
from edge_mot.core.errors import EdgeMotError


def align(
    path: Annotated[Path, Argument(metavar="CONFIG", help="The TOML file, in which a camera has a ground.")],
    recordings: Annotated[
        list[str],
        Argument(
            metavar="CAMERA=RECORDING...",
            help="Each camera's video, MOTChallenge folder, or file of detections in such a folder.",
        ),
    ],
    delays: Annotated[
        bool | None,
        Option(
            "--delays/--no-delays",
            help="Write the delays that are found: right only if the recordings began at one instant, as the "
            "live streams arrived. Default: only if all are small.",
        ),
    ] = None,
    apart: Annotated[
        int,
        Option(metavar="SECONDS", min=30, max=600, help="The most by which the recordings' starts differ."),
    ] = 60,
    model: options.ModelOption = None,
    classes: options.Classes = None,
) -> None:
    """Find cameras' grounds and delays from recordings of the same walkers, and write them to the config."""
    keys = options.keys_of(locals()) | {"model": model, "spell": options.spell}
    from edge_mot.offline.align import writing
    from edge_mot.offline.align.recordings import open_recording, walks_of

    site, paths = writing.read_site(path), _parse(recordings)
    cameras = {name: site.choose_camera(name) for name in paths}
    given = {name: camera.ground.ground().projection for name, camera in cameras.items() if camera.ground}
    if not given:
        others = [camera.name for camera in site.camera if camera.ground]
        fix = f"add a recording of {' or '.join(others)}" if others else "give one a [camera.ground] first"
        raise EdgeMotError(f"none of these cameras has a ground to start from; {fix}")
    if len(paths) < 2:
        raise EdgeMotError("give recordings of two cameras or more")
    with ExitStack() as stack:
        jobs = {n: stack.enter_context(closing(open_recording(site, n, paths[n], keys))) for n in paths}
        walks = {name: walks_of(job) for name, job in jobs.items()}

    from edge_mot.offline.align.placing import Placing, place
    from edge_mot.offline.align.wording import describe

    outcomes = place(walks, given, apart)
    print(*(describe(name, outcomes, apart) for name in outcomes), sep="\n")
    placed = {name: own for name, own in outcomes.items() if isinstance(own, Placing) and own.discord is None}
    grounds = {name: writing.ground_table(own) for name, own in placed.items() if name not in given}
    changed = {} if delays is False else writing.changed_delays(site, placed)
    if not delays and any(
        abs(d - cameras[name].delay) > writing.LEARNT_SECONDS for name, d in changed.items()
    ):
        changed = {}
        print(
            "No delay is written, since the recordings seem to have been started at different times. If they "
            "began at one instant, the cameras themselves are that late: run this again with --delays."
        )
    if grounds or changed:
        writing.write(path, grounds, changed)
    parts = [
        f"{word} {', '.join(own)}" for word, own in (("ground of", grounds), ("delay of", changed)) if own
    ]
    print(f"wrote the {', and the '.join(parts)} to {path}" if parts else f"{path} is unchanged")
    if failed := [name for name in paths if name not in placed]:
        raise EdgeMotError(f"could not place {', '.join(failed)}")


def _parse(arguments: Sequence[str]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for argument in arguments:
        name, _, text = (part.strip() for part in argument.partition("="))
        if not name or not text:
            raise EdgeMotError(f"write {argument!r} as CAMERA=RECORDING, such as left=left.mp4")
        if name in paths:
            raise EdgeMotError(f"{name} is given twice; give one recording of each camera")
        path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on an unknown ~name)
        if path.resolve() in [other.resolve() for other in paths.values()]:
            raise EdgeMotError(f"{path} is given for two cameras; give each its own recording")
        paths[name] = path
    return paths
