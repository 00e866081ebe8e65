"""What Prometheus scrapes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import psutil
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from edge_mot.daemon.service import Service
from edge_mot.pipeline.result import Outcome

_LATENCIES = (0.002, 0.005, 0.01, 0.015, 0.02, 0.025, 0.033, 0.04, 0.05, 0.067, 0.1, 0.2, 0.5, 1)
_AGES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.55, 0.6, 0.8, 1, 2, 5)
_CAMERA_COUNTERS = {
    "frames": ("frames", "Frames answered, in time or not."),
    "missed": ("missed_frames", "Frames answered after their deadline."),
    "dropped": ("dropped_frames", "Frames never answered, because a newer one came first."),
    "shed": ("shed_frames", "Frames answered without flow and camera motion."),
    "damaged": ("damaged_frames", "Frames that could not be decoded in full."),
    "detected": ("detections", "Frames whose detections were used."),
    "reconnects": ("reconnects", "Times that the camera came back."),
}
_NAME, _CLASS = ["camera", "name"], ["camera", "name", "class"]
_Counter = CounterMetricFamily
_Gauge = GaugeMetricFamily
_FIGURES: dict[tuple[str, str], tuple[str, type[_Counter] | type[_Gauge], str, list[str]]] = {
    **{
        ("lines", way): ("crossings", _Counter, "Crossings of a line.", [*_CLASS, "direction"])
        for way in ("in", "out")
    },
    ("zones", "entries"): ("entries", _Counter, "Entries to a zone.", _CLASS),
    ("zones", "exits"): ("exits", _Counter, "Exits from a zone.", _CLASS),
    ("zones", "occupancy"): ("occupancy", _Gauge, "Objects in a zone.", _CLASS),
    ("zones", "longest_wait"): ("longest_wait_seconds", _Gauge, "Of those in a zone now.", _NAME),
    ("movements", "count"): ("movements", _Counter, "Objects that made a movement.", _CLASS),
    ("movements", "mean_travel"): ("mean_travel_seconds", _Gauge, "Of all that made a movement.", _CLASS),
    ("unfinished", "count"): (
        "unfinished",
        _Counter,
        "Objects that came in and were not seen to leave.",
        _CLASS,
    ),
    ("alerts", "count"): ("alerts", _Counter, "Times that an alert was raised.", _NAME),
    ("alerts", "raised"): ("alert_raised", _Gauge, "1 while an alert is raised.", _NAME),
    **{
        (heading, key): (key, _Gauge, "Of all that crossed or entered.", [*_CLASS, "kind"])
        for heading in ("lines", "zones")
        for key in ("mean_speed_kmh", "p85_speed_kmh")
    },
}
"""By the heading and key in a camera's totals: the metric's name, type, help and labels."""


class Metrics(Collector):
    """The daemon's metrics. Histograms are kept here, and the rest is read at each scrape."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self.registry = registry = CollectorRegistry()
        self._latency, self._age = (
            Histogram(f"edge_mot_{name}_seconds", text, ["camera"], buckets=buckets, registry=registry)
            for name, text, buckets in (
                ("latency", "From a frame's decoding to its events.", _LATENCIES),
                ("detection_age", "How old the newest detection was, on each frame.", _AGES),
            )
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def observe(self, result: Outcome) -> None:
        self._latency.labels(result.camera).observe(result.latency or 0.0)
        if result.detection_age is not None:
            self._age.labels(result.camera).observe(result.detection_age)

    def forget(self, camera: str) -> None:
        for histogram in (self._latency, self._age):
            with suppress(KeyError):
                histogram.remove(camera)

    def collect(self) -> Iterator[Metric]:
        health = self._service.health()
        storage, build = health["storage"], {key: health[key] or "" for key in ("version", "backend")}
        yield InfoMetricFamily("edge_mot_build", "The version, and what runs the detector.", build)
        yield GaugeMetricFamily("edge_mot_healthy", "1 if health lists no problem.", health["status"] == "ok")
        yield GaugeMetricFamily(
            "edge_mot_storage_up", "1 if the state can be written.", storage["error"] is None
        )
        yield GaugeMetricFamily(
            "edge_mot_waiting_events", "Events not yet on the disk.", storage["waiting_events"]
        )
        yield CounterMetricFamily(
            "edge_mot_dropped_events", "Events counted but not kept.", storage["dropped_events"]
        )
        if mqtt := health["mqtt"]:
            yield GaugeMetricFamily(
                "edge_mot_mqtt_up",
                "1 if the broker is connected, and takes the events.",
                mqtt["connected"] and not mqtt["error"],
            )
            yield GaugeMetricFamily(
                "edge_mot_unsent_events", "Events that the broker has yet to take.", mqtt["unsent_events"]
            )

        up = GaugeMetricFamily("edge_mot_camera_up", "1 if the camera is being tracked.", labels=["camera"])
        problem = GaugeMetricFamily(
            "edge_mot_camera_problem", "1 for why a camera is not tracked.", labels=["camera", "reason"]
        )
        budget = GaugeMetricFamily("edge_mot_budget_seconds", "The deadline for a frame.", labels=["camera"])
        counters = {
            key: CounterMetricFamily(f"edge_mot_{name}", text, labels=["camera"])
            for key, (name, text) in _CAMERA_COUNTERS.items()
        }
        for name, camera in health["cameras"].items():
            up.add_metric([name], camera["problem"] is None)
            if camera["reason"]:
                problem.add_metric([name, camera["reason"]], 1)
            if camera["budget"] is not None:
                budget.add_metric([name], camera["budget"])
            for key, counter in counters.items():
                counter.add_metric([name], camera[key])
        yield from (up, problem, budget, *counters.values(), *_workers(health["workers"]), *self._counts())

    def _counts(self) -> Iterable[Metric]:
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
        for camera, report in self._service.counts().items():
            for (heading, key), (metric, family, text, labels) in _FIGURES.items():
                for name, figures in report.get(heading, {}).items():
                    classes = figures["by_class"] if "class" in labels else {"": figures}
                    for class_name, own in classes.items():
                        values = {"camera": camera, "name": name, "class": class_name}
                        values |= {"direction": key, "kind": heading.removesuffix("s")}
                        if own.get(key) is not None:
                            made = families.setdefault(
                                metric, family(f"edge_mot_{metric}", text, labels=labels)
                            )
                            made.add_metric([values[label] for label in labels], own[key])
        return families.values()


def _workers(workers: list[dict[str, Any]]) -> Iterable[Metric]:
    label = ["worker"]
    up = _Gauge("edge_mot_worker_up", "1 if the worker runs.", labels=label)
    restarts = _Counter("edge_mot_worker_restarts", "Times that it was started again.", labels=label)
    used = _Counter("edge_mot_worker_cpu_seconds", "Its processor time.", labels=label)
    memory = _Gauge("edge_mot_worker_resident_memory_bytes", "Its memory.", labels=label)
    for number, worker in enumerate(workers, 1):
        up.add_metric([str(number)], worker["problem"] is None)
        restarts.add_metric([str(number)], worker["restarts"])
        with suppress(psutil.Error):  # It has just ended.
            if worker["pid"]:
                process = psutil.Process(worker["pid"])
                used.add_metric([str(number)], sum(process.cpu_times()[:2]))
                memory.add_metric([str(number)], process.memory_info().rss)
    return up, restarts, used, memory
