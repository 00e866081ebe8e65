"""Options and keywords, laid over a site. They are checked by the same rules as its file."""

import difflib
import os
from collections.abc import Callable, Collection, Mapping
from typing import Any

from edge_mot.config.disagreements import disagreements
from edge_mot.config.mistakes import ConfigError
from edge_mot.config.schema import CameraConfig, DetectorConfig
from edge_mot.config.site import Site, validated
from edge_mot.core.errors import EdgeMotError
from edge_mot.tracking import Settings

_KEYS = [*DetectorConfig.model_fields, *CameraConfig.model_fields, *vars(Settings())]


def with_options(
    site: Site,
    camera: CameraConfig,
    options: Mapping[str, Any],
    spell: Callable[[str], str] = str,
    without: Collection[str] = (),
) -> Site:
    """The site with this camera alone, and with each option that is not None in place of its key.

    An option is named as a key of the camera, the detector or the tracker. `spell` gives the name by which
    the user knows one. The camera's and the detector's keys in `without` are left out.
    """
    inherited = site.inherited_classes(camera)
    document = site.model_copy(update={"camera": [camera], "area": [], "headcount": []}).as_document()
    tables = {name: document.setdefault(name, {}) for name in ("detector", "tracker")}
    tables["camera"] = document["camera"][0]
    for key in (*without, *(["classes"] if options.get("classes") is not None else [])):
        tables["camera"].pop(key, None)
        tables["detector"].pop(key, None)
    for key, value in options.items():
        if key not in _KEYS:
            near = difflib.get_close_matches(key, _KEYS, 1)
            fix = f"did you mean {near[0]}?" if near else f"the settings are {', '.join(_KEYS)}"
            raise EdgeMotError(f"there is no setting {key!r}; {fix}")
        home = "detector" if key in DetectorConfig.model_fields else "tracker"
        if value is not None:
            tables["camera" if key in CameraConfig.model_fields else home][key] = _as_in_toml(value)
    try:
        site = validated(document, None)
    except ConfigError as error:
        mistake = error.mistakes[0].removeprefix(f"{camera.key}.").removeprefix("detector.")
        key, _, fix = mistake.partition(": ")
        raise EdgeMotError(fix if key == "tracker" else f"{spell(key)}: {fix}") from None
    if options.get("classes") is not None:
        site = site.keeping_groups(inherited)
    for mistake in disagreements(site):
        raise EdgeMotError(mistake)
    return site


def _as_in_toml(value: Any) -> Any:
    if isinstance(value, list | tuple | set | range):
        return [_as_in_toml(part) for part in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value
