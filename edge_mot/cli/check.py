"""`edge-mot check`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from edge_mot.cli.serve import DEFAULT_CONFIG, ConfigFile
from edge_mot.cli.terminal import say
from edge_mot.errors import EdgeMotError


def check(
    path: ConfigFile = DEFAULT_CONFIG,
    probe: Annotated[bool, Option("--probe", help="Also read a frame from each camera.")] = False,
) -> None:
    """Name every mistake in a config, with its fix."""
    from concurrent.futures import ThreadPoolExecutor

    from edge_mot.daemon.config import ConfigError
    from edge_mot.daemon.plan import make_plan
    from edge_mot.daemon.secrets import conceal

    try:
        plan = make_plan(path)
    except ConfigError as error:
        for mistake in error.mistakes:
            say(conceal(f"error: {path}: {mistake}"))
        raise Exit(1) from None
    for camera in plan.config.camera:
        shapes = ", ".join(f"{shape.kind} {shape.name}" for shape in plan.config.shapes(camera))
        classes = ", ".join(plan.config.classes(camera) or ["every class"])
        print(f"camera {camera.name}: tracks {classes}; counts {shapes or 'nothing'}")
    if probe:
        with ThreadPoolExecutor(16) as pool:
            findings = dict(zip(plan.sources, pool.map(_probe, plan.sources.values()), strict=True))
        for name, (works, finding) in findings.items():
            if works:
                print(f"camera {name}: {finding}")
            else:
                say(conceal(f"error: {path}: camera[{name}].source: {finding}"))
        if not all(works for works, _ in findings.values()):
            raise Exit(1)
    print(f"{path} is fine")


def _probe(location: str | Path) -> tuple[bool, str]:
    from edge_mot.video import open_source

    try:
        with open_source(location, live=True) as source:
            frame = next(iter(source), None)
            if frame is None:
                return False, "it gives no frames"
            return True, f"{frame.size[0]}x{frame.size[1]} at {source.fps:g} fps, decoded by {source.decoder}"
    except EdgeMotError as error:
        return False, str(error)
