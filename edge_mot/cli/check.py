"""`edge-mot check`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from edge_mot.cli.serve import DEFAULT_CONFIG, ConfigFile
from edge_mot.cli.terminal import say
from edge_mot.core.errors import EdgeMotError

if TYPE_CHECKING:
    from edge_mot.video import CameraOptions


def check(
    path: ConfigFile = DEFAULT_CONFIG,
    probe: Annotated[
        bool, Option("--probe", help="Also read a frame from each camera, and log in to the broker.")
    ] = False,
) -> None:
    """Name every mistake in a config, with its fix."""
    from concurrent.futures import ThreadPoolExecutor

    from edge_mot.config.secrets import conceal
    from edge_mot.config.site import ConfigError
    from edge_mot.daemon.plan import make_plan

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
    for key, text in plan.config.secret_texts().items():
        if re.search(r"\$[A-Za-z_]", text):  # Not quoted, since it may be part of a real password.
            say(f"warning: {path}: {key}: $NAME is taken as it stands; for a secret, write ${{NAME}}")
    if probe:
        with ThreadPoolExecutor(16) as pool:
            probes = {
                (f"camera {camera.name}", f"camera[{camera.name}].source"): pool.submit(
                    _probe, plan.sources[camera.name], plan.config.camera_options(camera)
                )
                for camera in plan.config.camera
            }
            if plan.broker:
                probes["broker", "mqtt"] = pool.submit(plan.broker.probe)
        findings = {names: future.result() for names, future in probes.items()}
        for (name, key), (works, finding) in findings.items():
            if works:
                print(conceal(f"{name}: {finding}"))
            else:
                say(conceal(f"error: {path}: {key}: {finding}"))
        if not all(works for works, _ in findings.values()):
            raise Exit(1)
    print(f"{path} is fine")


def _probe(location: str | Path, options: "CameraOptions") -> tuple[bool, str]:
    from edge_mot.video import open_source

    try:
        with open_source(location, live=True, options=options) as source:
            frame = next(iter(source), None)
            if frame is None:
                return False, "it gives no frames"
            decoding = source.fallback_notice or f"decoded by {source.decoder}"
            return True, f"{frame.size[0]}x{frame.size[1]} at {source.fps:g} fps, {decoding}"
    except EdgeMotError as error:
        return False, str(error)
