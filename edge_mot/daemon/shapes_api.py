"""The paths with which the page draws a site, and changes its shapes."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from starlette.responses import JSONResponse, Response

from edge_mot.areas import reach
from edge_mot.config import CameraConfig, ConfigError, Site
from edge_mot.config.areas import AreaConfig
from edge_mot.config.ground import GroundConfig
from edge_mot.config.shapes import ANCHORS
from edge_mot.core.intervals import local
from edge_mot.daemon.access import Right
from edge_mot.daemon.editing import PageEdit, editable
from edge_mot.daemon.endpoint import Call, Endpoint, error
from edge_mot.daemon.parts import Part
from edge_mot.daemon.service import Service

log = logging.getLogger(__name__)


class ShapesApi(Part):
    """The site's cameras, areas and headcounts with their tables; the cameras' pictures; and saving."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def endpoints(self) -> Mapping[str, Endpoint]:
        return {
            "/api/site": Endpoint(self._site),
            "/api/frame": Endpoint(self._frame, Right.EDIT),
            "/api/check": Endpoint(self._check, Right.EDIT, "POST"),
            "/api/save": Endpoint(self._save, Right.EDIT, "POST"),
            "/api/accept": Endpoint(self._accept, Right.EDIT, "POST"),
        }

    def _site(self, call: Call) -> Response:
        service, site = self._service, self._service.deployment.site
        now = local(time.time(), site.zone)
        headcounts = [
            {"name": table.name, "doors": table.doors, "reset": f"{table.reset:%H:%M}"}
            | service.describe_measures(table.name)
            for table in site.headcount
        ]
        return JSONResponse(
            {
                "now": now.isoformat(timespec="seconds"),
                "timezone": site.timezone or now.tzname(),
                "may_edit": call.right >= Right.EDIT,
                "evidence": site.evidence is not None,
                "cameras": [self._describe(camera) for camera in site.camera],
                "areas": [self._describe_area(site, area) for area in site.area],
                "headcounts": headcounts,
                "former": service.former_places(),
            }
        )

    def _describe(self, camera: CameraConfig) -> dict[str, Any]:
        run = self._service.cameras.runs.get(camera.name)
        return editable(camera) | {
            "name": camera.name,
            "anchor": ANCHORS[camera.anchor],
            **self._service.describe_measures(camera.name),
            "latencies": np.round(list(run.latencies) if run else [], 4).tolist(),
        }

    def _describe_area(self, site: Site, area: AreaConfig) -> dict[str, Any]:
        return editable(area) | {
            "name": area.name,
            "cameras": area.cameras,
            "y_is_up": site.overhead(area).overhead.y_is_up,
            "reach": {camera.name: np.round(reach(camera), 2).tolist() for camera in site.cameras_of(area)},
            **self._service.describe_measures(area.name),
        }

    def _frame(self, call: Call) -> Response:
        if (name := call.query.get("camera", "")) not in self._service.deployment.sources:
            return error(404, "there is no such camera")
        body = self._service.pool.picture(name)
        return Response(body, media_type="application/json") if body else Response(status_code=204)

    def _check(self, call: Call) -> Response:
        change, plan, mistakes, ground = PageEdit.parse(call.body), self._service.pool.plan, [], None
        try:
            change.applied_to(self._service.deployment.as_written, plan.loaded.class_names if plan else ())
        except ConfigError as found:
            mistakes = found.mistakes
        with suppress(ValueError):  # It is among the mistakes.
            fitted = GroundConfig.model_validate(change.tables.get("ground")).ground()
            step, lines = fitted.grid()
            fit = f"The grid's squares are {step:g} m. The {fitted.describe_fit()}."
            ground = {"grid": np.round(lines, 5).tolist(), "fit": fit}
        return JSONResponse({"mistakes": mistakes, "ground": ground})

    def _save(self, call: Call) -> Response:
        change = PageEdit.parse(call.body)
        try:
            site = self._service.submit(change)
        except ConfigError as found:
            return error(422, "there is a mistake to put right", mistakes=found.mistakes)
        for area in (area for area in site.area if area.name == change.area):
            return JSONResponse(self._describe_area(site, area))
        if (status := self._service.pool.status(change.name)) and status.moved:
            self._service.pool.accept(change.name)  # Even if no point had to be moved.
        return JSONResponse(self._describe(site.choose_camera(change.camera)))

    def _accept(self, call: Call) -> Response:
        [name] = call.fields(camera=str)
        if name not in self._service.deployment.sources:
            return error(404, "there is no such camera")
        if not self._service.pool.accept(name):
            return error(503, "the camera's worker is not running; try again in a minute")
        log.info("camera %s: its view has been accepted", name)
        return Response(status_code=204)
