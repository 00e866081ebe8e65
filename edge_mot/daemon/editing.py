"""Changes that come from the page. It can reach these keys of a camera, and nothing else of the config."""

import errno
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edge_mot.config import CameraConfig, ConfigError, Site, load_site, save_site
from edge_mot.config.disagreements import disagreements
from edge_mot.config.site import validated
from edge_mot.core.errors import EdgeMotError
from edge_mot.daemon.deployment import Deployment

EDITABLE = {"line", "zone", "crop", "ignore", "ground", "movement", "alert"}


class ConflictError(EdgeMotError):
    """The change is sound, but cannot be saved as things stand."""


def editable(camera: CameraConfig) -> dict[str, Any]:
    """A camera's `tables`, and a `revision` that changes with them."""
    tables = camera.model_dump(
        mode="json", include=EDITABLE, exclude_unset=True, exclude_none=True, by_alias=True
    )
    return {"tables": tables, "revision": hashlib.sha256(json.dumps(tables).encode()).hexdigest()[:16]}


@dataclass(frozen=True)
class Change:
    """All of one camera's editable tables as they are to be, and the `revision` that they began from."""

    camera: str
    revision: str
    tables: dict[str, Any]

    @classmethod
    def parse(cls, body: bytes) -> "Change":
        try:
            change = cls(**json.loads(body))
            others = change.tables.keys() - EDITABLE
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise EdgeMotError("send JSON with a camera, a revision and its tables") from None
        if others:
            raise EdgeMotError(f"only {', '.join(sorted(EDITABLE))} can be changed here")
        return change

    def applied_to(self, site: Site, class_names: Sequence[str]) -> Site:
        """Checked as `edge-mot check` would. A ConfigError's keys start below the camera."""
        document, key = site.as_document(), self._camera_in(site).key
        (table,) = (table for table in document["camera"] if table["name"] == self.camera)
        for name in EDITABLE:
            if self.tables.get(name):
                table[name] = self.tables[name]
            elif table.get(name):
                del table[name]
        try:
            site = validated(document, None)
            mistakes = [*disagreements(site), *site.class_mistakes(class_names)]
        except ConfigError as error:
            mistakes = error.mistakes
        if mistakes:
            raise ConfigError("the change", [mistake.removeprefix(f"{key}.") for mistake in mistakes])
        return site

    def save(self, deployment: Deployment, path: Path, class_names: Sequence[str]) -> Deployment:
        """Write it to the config. Returns what the daemon is then to run."""
        site = self.applied_to(deployment.as_written, class_names)
        if site == deployment.as_written:  # As when the answer to an earlier try was lost.
            return deployment
        if editable(self._camera_in(deployment.as_written))["revision"] != self.revision:
            raise ConflictError("somebody else has changed this camera meanwhile; close it, and begin again")
        try:
            is_untouched = load_site(path) == deployment.as_written
        except EdgeMotError:
            is_untouched = False
        if not is_untouched:
            raise ConflictError(
                f"{path.name} has been changed by hand; whoever did so must reload the service first"
            )
        try:
            save_site(site, path)
        except OSError as error:
            fix = "; under systemd, run edge-mot service --install again" * (error.errno != errno.ENOSPC)
            raise ConflictError(f"cannot write {path}: {error.strerror}{fix}") from None
        return replace(
            deployment, as_written=site, site=deployment.site.model_copy(update={"camera": site.camera})
        )

    def _camera_in(self, site: Site) -> CameraConfig:
        for camera in site.camera:
            if camera.name == self.camera:
                return camera
        raise ConflictError("this camera is no longer in the config")
