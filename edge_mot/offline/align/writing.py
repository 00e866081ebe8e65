"""Putting what was found into the config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edge_mot._analytics import to_ground
from edge_mot.config import Site
from edge_mot.config.saving import save_site
from edge_mot.config.site import validated
from edge_mot.core.files import read_toml
from edge_mot.offline.align.placing import Placing

LEARNT_SECONDS = 0.5
"""An area corrects a `delay` that is wrong by this much, so such a change can do no lasting harm."""
_LEAST_SECONDS = 0.03
"""A smaller change of a delay is within the error of finding it."""
_POINTS = 12


def read_site(path: Path) -> Site:
    """A config whose areas' cameras may still lack their grounds."""
    return validated(read_toml(path), path)


def ground_table(placing: Placing) -> dict[str, Any]:
    """Points that are spread over where the ground was fitted, and from which `Ground` finds it again."""
    view = placing.view
    feet = view.walks.feet[np.concatenate([own.rows for own in placing.overlaps])].clip(0, 1).round(3)
    scaled = (feet - feet.mean(axis=0)) / feet.std(axis=0)
    chosen, distances = [], np.hypot(*scaled.T)
    for _ in range(_POINTS):  # Each is the farthest from the middle, and from those before it.
        chosen.append(distances.argmax())
        distances = np.minimum(distances, np.hypot(*(scaled - scaled[chosen[-1]]).T))
    points = feet[chosen]
    return {"points": points.tolist(), "metres": to_ground(view.projection, points).round(3).tolist()}


def changed_delays(site: Site, placings: Mapping[str, Placing]) -> dict[str, float]:
    """The delays that differ from the config's, if the recordings' times are those of the live cameras."""
    before = {camera.name: camera.delay for camera in site.camera}
    after = {name: round(before[own.first] + own.view.delay, 2) for name, own in placings.items()}
    return {name: delay for name, delay in after.items() if abs(delay - before[name]) >= _LEAST_SECONDS}


def write(path: Path, grounds: Mapping[str, dict[str, Any]], delays: Mapping[str, float]) -> None:
    """The file is read again, since tracking takes long enough for somebody to have edited it."""
    document = read_site(path).as_document()
    for camera in document.get("camera", ()):
        if camera["name"] in delays:
            camera["delay"] = delays[camera["name"]]
        if camera["name"] in grounds:
            camera.setdefault("ground", grounds[camera["name"]])
    save_site(validated(document, path), path)
