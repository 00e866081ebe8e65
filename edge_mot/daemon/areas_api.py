"""What HTTP, health and the metrics tell of areas, beyond the counts that they have as cameras do."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.responses import JSONResponse, Response

from edge_mot.core.classes import name_of
from edge_mot.daemon.access import Right
from edge_mot.daemon.endpoint import Call, Endpoint, error
from edge_mot.daemon.parts import Part
from edge_mot.daemon.service import Service


class AreasApi(Part):
    """Who stands where is for those who may see pictures. The read token gets counts and heat maps."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def endpoints(self) -> Mapping[str, Endpoint]:
        return {"/api/area": Endpoint(self._objects, Right.EDIT)}

    def problems(self) -> Mapping[str, str | None]:
        return {
            f"area {name}, camera {camera}": fit.problem
            for name, run in self._service.areas.runs.items()
            for camera, fit in run.fits.items()
        }

    def health(self) -> Mapping[str, Any]:
        service, areas = self._service, {}
        places = service.places(service.statuses()) if service.areas.runs else {}
        for name, run in service.areas.runs.items():
            if status := places.get(name):
                cameras = {
                    camera: {
                        "delay": round(fit.delay, 3),
                        "offset": round(math.hypot(*fit.offset), 2),
                        "problem": fit.problem,
                    }
                    for camera, fit in run.fits.items()
                }
                untracked = status.untracked(service.measures.get(name, ()))
                areas[name] = service.describe_problem(name, status.problem) | {
                    "untracked": untracked,
                    "cameras": cameras,
                }
        return {"areas": areas}

    def metrics(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("edge_mot_area_up", "1 if all of an area is tracked.", labels=["area"])
        delay, offset, agrees = (
            GaugeMetricFamily(f"edge_mot_area_camera_{name}", text, labels=["area", "camera"])
            for name, text in (
                ("delay_seconds", "How late a camera's frames are."),
                ("offset_metres", "How far a camera's ground is from the others'."),
                ("agrees", "1 unless a camera's ground disagrees with the others'."),
            )
        )
        for name, area in self.health()["areas"].items():
            up.add_metric([name], area["problem"] is None)
            for camera, fit in area["cameras"].items():
                delay.add_metric([name, camera], fit["delay"])
                offset.add_metric([name, camera], fit["offset"])
                agrees.add_metric([name, camera], fit["problem"] is None)
        yield from (family for family in (up, delay, offset, agrees) if family.samples)

    def _objects(self, call: Call) -> Response:
        if (run := self._service.areas.runs.get(call.query.get("area", ""))) is None:
            return error(404, "there is no such area")
        statuses, objects = self._service.statuses(), []
        cameras = {name: name in statuses and statuses[name][1] is None for name in run.delays}
        if (latest := run.latest) and any(cameras.values()):
            moment = latest.moment
            columns = moment.ids, moment.positions.round(2), moment.velocities.round(2), moment.hidden
            names = (name_of(number, moment.class_names) for number in moment.classes.tolist())
            objects = [
                dict(zip(("id", "position", "velocity", "hidden", "class"), row, strict=True))
                for row in zip(*(column.tolist() for column in columns), names, strict=True)
            ]
        return JSONResponse({"objects": objects, "cameras": cameras})
