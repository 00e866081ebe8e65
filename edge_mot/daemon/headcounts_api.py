"""Correcting a headcount over HTTP, and what health and the metrics tell of headcounts."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.responses import JSONResponse, Response

from edge_mot.daemon.access import Right
from edge_mot.daemon.endpoint import Call, Endpoint, error
from edge_mot.daemon.parts import Part
from edge_mot.daemon.service import Service

log = logging.getLogger(__name__)

_LARGEST = 1_000_000


class HeadcountsApi(Part):
    """Their values are among the counts, which the service gives."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def endpoints(self) -> Mapping[str, Endpoint]:
        return {"/api/headcount": Endpoint(self._correct, Right.EDIT, "POST")}

    def health(self) -> Mapping[str, Any]:
        return {
            "headcounts": {
                name: {key: own[key] for key in ("problem", "problem_since")}
                for name, own in self._described().items()
            }
        }

    def metrics(self) -> Iterator[Metric]:
        families = value, known, left = [
            GaugeMetricFamily(f"edge_mot_headcount{name}", text, labels=["name"])
            for name, text in (
                ("", "How many are inside. It is left out while that is unknown."),
                ("_known", "1 if the headcount is known."),
                ("_left_at_reset", "What was left at the last reset, which is that day's error."),
            )
        ]
        for name, own in self._described().items():
            known.add_metric([name], own["value"] is not None)
            if own["value"] is not None:
                value.add_metric([name], own["value"])
            if own["resets"] and own["resets"][0]["left"] is not None:
                left.add_metric([name], own["resets"][0]["left"])
        yield from (family for family in families if family.samples)

    def _described(self) -> dict[str, dict[str, Any]]:
        return {table.name: self._describe(table.name) for table in self._service.deployment.site.headcount}

    def _describe(self, name: str) -> dict[str, Any]:
        return self._service.describe_headcount(name, self._service.headcounts.status(name))

    def _correct(self, call: Call) -> Response:
        name, value = call.fields(headcount=str, value=int)
        if not 0 <= value <= _LARGEST:
            return error(400, f"the value must be from 0 to {_LARGEST:,}")
        if not self._service.headcounts.correct(name, value):
            return error(404, "there is no such headcount")
        log.info("headcount %s: it has been corrected to %d", name, value)
        return JSONResponse(self._describe(name))
