"""The paths that give health, counts, events, history and heat maps."""

import re
import sqlite3
from collections.abc import Mapping

from starlette.responses import JSONResponse, Response

from edge_mot.daemon.endpoint import Call, Endpoint, error
from edge_mot.daemon.health import health_of
from edge_mot.daemon.historian import Historian
from edge_mot.daemon.parts import Part
from edge_mot.daemon.service import Service
from edge_mot.outputs.store.schema import LARGEST_ID

_MOST_EVENTS = 1000


class CountsApi(Part):
    """All that it gives is for the read token too."""

    def __init__(self, service: Service) -> None:
        self._service, self._historian = service, Historian()

    def endpoints(self) -> Mapping[str, Endpoint]:
        return {
            "/healthz": Endpoint(self._health),
            "/api/counts": Endpoint(self._counts),
            "/api/events": Endpoint(self._events),
            "/api/history": Endpoint(self._history),
            "/api/heat": Endpoint(self._heat),
        }

    def close(self, timeout: float) -> None:
        self._historian.close()

    def _health(self, call: Call) -> Response:
        report = health_of(self._service)
        return JSONResponse(report, 200 if report["status"] in ("ok", "degraded") else 503)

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
        return self._ask("history", call)

    def _heat(self, call: Call) -> Response:
        name = call.query.get("area", "")
        if name not in self._service.areas.runs and name not in self._service.recorder.totals:
            return error(404, "there is no such area")
        return self._ask("heat", call)

    def _ask(self, question: str, call: Call) -> Response:
        deployment = self._service.deployment
        try:
            body = self._historian.ask(question, deployment.site, deployment.device, call.query)
        except OSError as failure:
            return error(503, str(failure))
        return Response(
            body, media_type="text/csv" if call.query.get("format") == "csv" else "application/json"
        )
