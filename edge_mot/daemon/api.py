"""What each path of the HTTP API answers."""

import json
import logging
import re
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from prometheus_client import generate_latest
from starlette.responses import JSONResponse, Response

from edge_mot.config import CameraConfig, ConfigError
from edge_mot.config.ground import GroundConfig
from edge_mot.config.shapes import ANCHORS
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.intervals import local
from edge_mot.daemon.access import Right
from edge_mot.daemon.editing import Change, ConflictError, editable
from edge_mot.daemon.historian import Historian
from edge_mot.daemon.metrics import Metrics
from edge_mot.daemon.service import Service
from edge_mot.outputs.store.schema import LARGEST_ID

log = logging.getLogger(__name__)

_MOST_EVENTS = 1000


class Call(NamedTuple):
    """A request that has been let in."""

    query: Mapping[str, str]
    body: bytes
    right: Right


class Endpoint(NamedTuple):
    """A path's handler, and what it needs."""

    handler: Callable[[Call], Response]
    right: Right = Right.READ
    method: str = "GET"


def error(status: int, message: str, **more: Any) -> Response:
    return JSONResponse({"error": message} | more, status)


class Api:
    """The handlers, for any thread. They read what the workers have reported, and hold up no frame."""

    def __init__(self, service: Service, metrics: Metrics) -> None:
        self._service, self._metrics = service, metrics
        self.historian = Historian()
        self.endpoints = {
            "/healthz": Endpoint(self._health),
            "/metrics": Endpoint(self._scrape),
            "/api/counts": Endpoint(self._counts),
            "/api/events": Endpoint(self._events),
            "/api/history": Endpoint(self._history),
            "/api/site": Endpoint(self._site),
            "/api/frame": Endpoint(self._frame, Right.EDIT),
            "/api/check": Endpoint(self._check, Right.EDIT, "POST"),
            "/api/save": Endpoint(self._save, Right.EDIT, "POST"),
            "/api/accept": Endpoint(self._accept, Right.EDIT, "POST"),
        }

    def _health(self, call: Call) -> Response:
        health = self._service.health()
        return JSONResponse(health, 200 if health["status"] in ("ok", "degraded") else 503)

    def _scrape(self, call: Call) -> Response:
        return Response(generate_latest(self._metrics.registry), media_type="text/plain; version=0.0.4")

    def _counts(self, call: Call) -> Response:
        return JSONResponse(self._service.counts())

    def _events(self, call: Call) -> Response:
        numbers = call.query.get("after", "0"), call.query.get("limit", str(_MOST_EVENTS))
        if not all(re.fullmatch("[0-9]{1,30}", number) for number in numbers):
            return error(400, "after and limit must be whole numbers, 0 or more")
        after, limit = map(int, numbers)
        try:
            return JSONResponse(
                self._service.recorder.events(min(after, LARGEST_ID), min(limit, _MOST_EVENTS))
            )
        except sqlite3.Error as failure:
            return error(503, f"cannot read the events: {failure}")

    def _history(self, call: Call) -> Response:
        deployment = self._service.deployment
        try:
            body = self.historian.ask(deployment.site, deployment.device, call.query)
        except OSError as failure:
            return error(503, str(failure))
        return Response(
            body, media_type="text/csv" if call.query.get("format") == "csv" else "application/json"
        )

    def _site(self, call: Call) -> Response:
        site = self._service.deployment.site
        now = local(time.time(), site.zone)
        described = {"now": now.isoformat(timespec="seconds"), "timezone": site.timezone or now.tzname()}
        cameras = [self._describe(camera) for camera in site.camera]
        return JSONResponse(described | {"may_edit": call.right >= Right.EDIT, "cameras": cameras})

    def _describe(self, camera: CameraConfig) -> dict[str, Any]:
        run, totals = (
            self._service.cameras.runs.get(camera.name),
            self._service.recorder.totals.get(camera.name),
        )
        measures = [
            (measure.kind, measure.name) for measure in self._service.deployment.site.measures(camera)
        ]
        former = sorted({key[:2] for key in totals.sums} - set(measures)) if totals else []
        return editable(camera) | {
            "name": camera.name,
            "anchor": ANCHORS[camera.anchor],
            "measures": [{"kind": kind, "name": name} for kind, name in measures],
            "former": [{"kind": kind, "name": name} for kind, name in former],
            "latencies": np.round(list(run.latencies) if run else [], 4).tolist(),
        }

    def _frame(self, call: Call) -> Response:
        if (name := call.query.get("camera", "")) not in self._service.deployment.sources:
            return error(404, "there is no such camera")
        body = self._service.pool.picture(name)
        return Response(body, media_type="application/json") if body else Response(status_code=204)

    def _check(self, call: Call) -> Response:
        change, plan, mistakes, ground = Change.parse(call.body), self._service.pool.plan, [], None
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
        change = Change.parse(call.body)
        try:
            site = self._service.submit(change)
        except ConfigError as found:
            return error(422, "there is a mistake to put right", mistakes=found.mistakes)
        if (status := self._service.pool.status(change.camera)) and status.moved:
            self._service.pool.accept(change.camera)  # Even if no point had to be moved.
        return JSONResponse(self._describe(site.choose_camera(change.camera)))

    def _accept(self, call: Call) -> Response:
        try:
            is_known = (name := json.loads(call.body)["camera"]) in self._service.deployment.sources
        except (ValueError, TypeError, KeyError, RecursionError):
            return error(400, "send JSON with a camera")
        if not is_known:
            return error(404, "there is no such camera")
        if not self._service.pool.accept(name):
            return error(503, "the camera's worker is not running; try again in a minute")
        log.info("camera %s: its view has been accepted", name)
        return Response(status_code=204)


def answer(endpoint: Endpoint, call: Call) -> Response:
    try:
        return endpoint.handler(call)
    except EdgeMotError as mistake:
        return error(409 if isinstance(mistake, ConflictError) else 400, str(mistake))
