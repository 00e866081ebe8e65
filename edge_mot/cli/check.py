"""`edge-mot check`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from edge_mot.cli.serve import DEFAULT_CONFIG, ConfigFile
from edge_mot.core.errors import EdgeMotError, say

if TYPE_CHECKING:
    from edge_mot.config import CameraConfig, Site


def check(
    path: ConfigFile = DEFAULT_CONFIG,
    probe: Annotated[
        bool, Option("--probe", help="Also read a frame from each camera, and log in to the broker.")
    ] = False,
) -> None:
    """Name every mistake in a config, with its fix, and any damage to its state."""
    from concurrent.futures import ThreadPoolExecutor

    from edge_mot.config import ConfigError
    from edge_mot.config.secrets import conceal
    from edge_mot.daemon.deployment import prepare_deployment

    try:
        deployment = prepare_deployment(path)
    except ConfigError as error:
        for mistake in error.mistakes:
            say(conceal(f"error: {path}: {mistake}"))
        raise Exit(1) from None
    for camera in deployment.site.camera:
        classes = ", ".join(deployment.site.classes(camera) or ["every class"])
        print(f"camera {camera.name}: tracks {classes}; counts {_measures(deployment.site, camera)}")
        if camera.ground:
            print(f"camera {camera.name}: the ground's {camera.ground.ground().describe_fit()}")
    _describe_areas(deployment.site)
    for key, text in deployment.site.secret_texts().items():
        if re.search(r"\$[A-Za-z_]", text):  # Not quoted, since it may be part of a real password.
            say(f"warning: {path}: {key}: $NAME is taken as it stands; for a secret, write ${{NAME}}")
    is_sound = _check_state(deployment.site.state_dir)
    if probe:
        with ThreadPoolExecutor(16) as pool:
            probes = {}
            for camera in deployment.site.camera:
                names = f"camera {camera.name}", f"{camera.key}.source"
                probes[names] = pool.submit(_probe, deployment.sources[camera.name], camera)
            if deployment.broker:
                probes["broker", "mqtt"] = pool.submit(deployment.broker.probe)
        findings = {names: future.result() for names, future in probes.items()}
        for (name, key), (works, finding) in findings.items():
            if works:
                print(conceal(f"{name}: {finding}"))
            else:
                say(conceal(f"error: {path}: {key}: {finding}"))
        if not all(works for works, _ in findings.values()):
            raise Exit(1)
    if not is_sound:
        raise Exit(1)
    print(f"{path} is fine")


def _measures(site: "Site", place: "CameraConfig") -> str:
    counted = [f"{own.kind} {own.name}" for own in site.measures(place) if own.kind != "unfinished"]
    return ", ".join(counted) or "nothing"


def _describe_areas(site: "Site") -> None:
    from edge_mot.pipeline.coverage import Coverage

    for area in site.area:
        for kind, name in Coverage(site, area).unseen:
            say(f"warning: {area.key}.{kind}[{name}]: no camera sees it; check its metres")
        counted = _measures(site, site.overhead(area))
        print(f"area {area.name}: joins {', '.join(area.cameras)}; counts {counted}")
    for headcount in site.headcount:
        doors = ", ".join(headcount.doors)
        print(f"headcount {headcount.name}: counts in at {doors}; is reset at {headcount.reset:%H:%M}")


def _check_state(folder: Path) -> bool:
    from edge_mot.outputs.store.recovery import examine
    from edge_mot.outputs.store.schema import STATE_FILE, explaining

    path = folder / STATE_FILE
    if any(os.path.exists(one) and not os.access(one, os.R_OK) for one in (folder, path)):  # noqa: PTH110
        say(f"warning: {path} was not checked, since this user may not read it")
        return True
    with explaining(path):
        incident = examine(folder)
    if incident:
        fix = "saves what can be read" if incident.name == "repaired" else "goes on with new IDs"
        say(f"error: {path} {incident.cause}: restore a backup, or restart the daemon, which {fix}")
    elif path.exists():
        print(f"{path} is sound")
    return incident is None


def _probe(location: str | Path, config: object) -> tuple[bool, str]:
    from edge_mot.video import CameraOptions, open_source

    try:
        with open_source(location, live=True, options=CameraOptions.of(config)) as source:
            frame = next(iter(source), None)
            if frame is None:
                return False, "it gives no frames"
            decoding = source.fallback_notice or f"decoded by {source.decoder}"
            return True, f"{frame.size[0]}x{frame.size[1]} at {source.fps:g} fps, {decoding}"
    except EdgeMotError as error:
        return False, str(error)
