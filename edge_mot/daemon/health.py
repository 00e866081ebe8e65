"""The daemon's report on itself, which HTTP, MQTT and the metrics publish."""

import time
from typing import Any

from edge_mot.config.secrets import conceal
from edge_mot.core.version import VERSION, commit
from edge_mot.daemon.service import Service
from edge_mot.daemon.trust import Statuses

COMMIT = commit()
"""It is read at the start, since the files may be replaced while the daemon runs."""


def summary(service: Service, statuses: Statuses) -> dict[str, Any]:
    """The part of health that MQTT has too."""
    recorder, plan = service.recorder, service.pool.plan
    faults: dict[str, str | None] = {
        f"camera {name}": problem.text for name, (_, problem) in statuses.items() if problem
    }
    site, places = service.deployment.site, service.places(statuses) if statuses else {}
    for kind, tables in (("area", site.area), ("headcount", site.headcount)):
        problems_of = {table.name: places[table.name].problem for table in tables if table.name in places}
        faults |= {f"{kind} {name}": problem.text for name, problem in problems_of.items() if problem}
    faults |= {f"worker {number}": slot.problem for number, slot in enumerate(plan.slots if plan else (), 1)}
    faults |= {
        "detector": "it is stuck, and its worker cannot be killed" if service.is_stuck else None,
        "storage": recorder.problem,
        "state": recorder.news,
        "clock": recorder.clock.problem,
    }
    for part in service.parts:
        faults |= part.problems()
    faults |= {"reload": service.reload_error} | service.faults.recent()
    problems = [conceal(f"{part}: {fault}") for part, fault in faults.items() if fault]
    running = "stuck" if service.is_stuck else "degraded" if problems else "ok"
    return {
        "status": "starting" if plan is None else running,
        "problems": problems,
        "version": VERSION,
        "commit": COMMIT,
        "backend": plan and plan.loaded.backend,
    }


def health_of(service: Service) -> dict[str, Any]:
    recorder, plan, statuses = service.recorder, service.pool.plan, service.statuses()
    incident = recorder.incident
    report = summary(service, statuses) | {
        "device": service.deployment.device,
        "uptime": round(time.monotonic() - service.started, 1),
        "detector": plan and plan.loaded.description,
        "cameras": _cameras(service, statuses),
        "workers": _workers(service),
        "storage": {
            "error": recorder.problem,
            "last_event": recorder.last_event,
            "waiting_events": recorder.waiting,
            "dropped_events": recorder.dropped,
            "incident": incident and {key: incident[key] for key in ("name", "event", "text")},
        },
        "clock": {"problem": recorder.clock.problem, "last_jump": recorder.clock.last_jump},
    }
    for part in service.parts:
        report |= part.health()
    return report


def _cameras(service: Service, statuses: Statuses) -> dict[str, dict[str, Any]]:
    cameras = {}
    for name, (status, problem) in statuses.items():
        camera = {key: value for key, value in vars(status).items() if key != "faults"}
        camera |= {key: conceal(camera[key]) for key in ("source", "error", "fallback") if camera[key]}
        cameras[name] = camera | service.describe_problem(name, problem)
    return cameras


def _workers(service: Service) -> list[dict[str, Any]]:
    if (plan := service.pool.plan) is None:
        return []
    return [
        {
            "number": number + 1,
            "pid": slot.worker.pid if slot.worker.ended_at is None else None,
            "cameras": [name for name, place in plan.places.items() if place == number],
            "restarts": slot.restarts,
            "problem": slot.problem and conceal(slot.problem),
        }
        for number, slot in enumerate(plan.slots)
    ]
