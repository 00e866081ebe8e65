"""Changes that come from the page, which can reach these keys of a camera or an area, and no others.

A headcount's doors follow the lines that are renamed or removed.
"""

import errno
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import StrictInt, TypeAdapter

from edge_mot.config import CameraConfig, ConfigError, Site, load_site, save_site
from edge_mot.config.areas import AreaConfig
from edge_mot.config.disagreements import disagreements
from edge_mot.config.site import validated
from edge_mot.core.errors import EdgeMotError
from edge_mot.daemon.deployment import Deployment

EDITABLE = {"line", "zone", "crop", "ignore", "ground", "movement", "alert", "arms"}


class ConflictError(EdgeMotError):
    """The change is sound, but cannot be saved as things stand."""


def editable(place: CameraConfig | AreaConfig) -> dict[str, Any]:
    """A camera's or an area's `tables`, and a `revision` that changes with them."""
    tables = place.model_dump(
        mode="json", include=EDITABLE, exclude_unset=True, exclude_none=True, by_alias=True
    )
    return {"tables": tables, "revision": hashlib.sha256(json.dumps(tables).encode()).hexdigest()[:16]}


@dataclass(frozen=True, kw_only=True)
class PageEdit:
    """A camera's or an area's editable tables as they are to be, and the `revision` that they began from."""

    camera: str | None = None
    area: str | None = None
    revision: str
    tables: dict[str, Any]
    origins: dict[str, list[StrictInt | None]] = field(default_factory=dict)
    """For a list among the tables, the index that each item has in that revision, or None if it is new."""

    @classmethod
    def parse(cls, body: bytes) -> "PageEdit":
        try:
            change = _CHANGE.validate_json(body)
        except ValueError:
            change = None
        if change is None or (change.camera is None) == (change.area is None):
            raise EdgeMotError("send JSON with a camera or an area, a revision and its tables")
        if change.tables.keys() - EDITABLE:
            raise EdgeMotError(f"only {', '.join(sorted(EDITABLE))} can be changed here")
        return change

    @property
    def name(self) -> str:
        return self.camera or self.area or ""

    @property
    def kind(self) -> str:
        return "camera" if self.area is None else "area"

    def applied_to(self, site: Site, class_names: Sequence[str]) -> Site:
        """Checked as `edge-mot check` would. A ConfigError's keys start below the camera or the area."""
        return self._apply(site, class_names)[0]

    def save(self, deployment: Deployment, path: Path, class_names: Sequence[str]) -> Deployment:
        """Write it to the config. Returns what the daemon is then to run."""
        site, origins = self._apply(deployment.as_written, class_names)
        if site == deployment.as_written:  # As when the answer to an earlier try was lost.
            return deployment
        if editable(self._place_in(deployment.as_written))["revision"] != self.revision:
            raise ConflictError(
                f"somebody else has changed this {self.kind} meanwhile; close it, and begin again"
            )
        try:
            is_untouched = load_site(path) == deployment.as_written
        except EdgeMotError:
            is_untouched = False
        if not is_untouched:
            raise ConflictError(
                f"{path.name} has been changed by hand; whoever did so must reload the service first"
            )
        try:
            save_site(site, path, origins)
        except OSError as error:
            fix = "; under systemd, run edge-mot service --install again" * (error.errno != errno.ENOSPC)
            raise ConflictError(f"cannot write {path}: {error.strerror}{fix}") from None
        tables = {"camera": site.camera, "area": site.area, "headcount": site.headcount}
        return replace(deployment, as_written=site, site=deployment.site.model_copy(update=tables))

    def _apply(self, site: Site, class_names: Sequence[str]) -> tuple[Site, dict[str, list[int | None]]]:
        """The new site, and the origins of the items of its lists, by their keys."""
        document, place = site.as_document(), self._place_in(site)
        (table,) = (table for table in document[self.kind] if table["name"] == self.name)
        origins = self._origins_in(place)
        for name in EDITABLE:
            if self.tables.get(name):
                table[name] = self.tables[name]
            elif table.get(name):
                del table[name]
        try:
            lines = [line.name for line in self._place_in(validated(document, None)).line]
            names = zip(origins.get(f"{place.key}.line", ()), lines, strict=False)
            renamed = {place.line[old].name: new for old, new in names if old is not None}
            for headcount in document.get("headcount", ()):
                key = f"headcount[{headcount['name']}].doors"
                doors = self._doors_after(headcount, place, renamed, lines)
                headcount["doors"], origins[key] = list(doors), list(doors.values())
            site = validated(document, None)
            mistakes = [*disagreements(site), *site.class_mistakes(class_names)]
        except ConfigError as error:
            mistakes = error.mistakes
        if mistakes:
            raise ConfigError("the change", [mistake.removeprefix(f"{place.key}.") for mistake in mistakes])
        return site, origins

    def _origins_in(self, place: CameraConfig | AreaConfig) -> dict[str, list[int | None]]:
        """Those of another revision mean nothing."""
        current = editable(place)
        if current["revision"] != self.revision:
            return {}
        for name, indices in self.origins.items():
            items, old = self.tables.get(name), [index for index in indices if index is not None]
            there = set(range(len(current["tables"].get(name, ()))))
            if not isinstance(items, list) or len(items) != len(indices) or len(there & set(old)) != len(old):
                raise EdgeMotError("origins: give each item its own index in that revision, or null")
        return {f"{place.key}.{name}": indices for name, indices in self.origins.items()}

    def _doors_after(
        self,
        headcount: dict[str, Any],
        place: CameraConfig | AreaConfig,
        renamed: dict[str, str],
        lines: Sequence[str],
    ) -> dict[str, int]:
        """A headcount's doors under their new names, each with the index that it had."""
        own = {f"{self.name}/{line.name}": renamed.get(line.name, line.name) for line in place.line}
        doors: dict[str, int] = {}
        for index, door in enumerate(headcount["doors"]):
            if door not in own:
                doors[door] = index
            elif own[door] in lines:
                doors.setdefault(f"{self.name}/{own[door]}", index)
            elif "line" not in self.origins:  # It may only have been renamed, so this is left as a mistake.
                doors[door] = index
        if not doors:
            mistake = f"The headcount “{headcount['name']}” would have no door left. Undo the line's removal."
            raise ConfigError("the change", [mistake])
        return doors

    def _place_in(self, site: Site) -> CameraConfig | AreaConfig:
        places: Sequence[CameraConfig | AreaConfig] = site.camera if self.area is None else site.area
        for place in places:
            if place.name == self.name:
                return place
        raise ConflictError(f"this {self.kind} is no longer in the config")


_CHANGE = TypeAdapter(PageEdit)
