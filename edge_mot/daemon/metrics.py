"""What Prometheus scrapes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import psutil
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import Response

from edge_mot.analytics.totals import heading_of
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.endpoint import Call, Endpoint
from edge_mot.daemon.health import health_of
from edge_mot.daemon.parts import Part
from edge_mot.daemon.service import Service
from edge_mot.workers.report import Aside, FrameReport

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
_COUNTERS = {
    ("line", "in"): ("crossings", "Crossings of a line.", [*_CLASS, "direction"]),
    ("line", "out"): ("crossings", "Crossings of a line.", [*_CLASS, "direction"]),
    ("zone", "in"): ("entries", "Entries to a zone.", _CLASS),
    ("zone", "out"): ("exits", "Exits from a zone.", _CLASS),
    ("movement", "in"): ("movements", "Objects that made a movement.", _CLASS),
    ("unfinished", "in"): ("unfinished", "Objects that came in and were not seen to leave.", _CLASS),
    ("alert", "in"): ("alerts", "Times that an alert was raised.", _NAME),
}
"""By the kind and direction of its events: the metric's name, help and labels."""
_SPEEDS = {
    "mean_speed{}_kmh": "Of all that crossed or entered.",
    "p85_speed{}_kmh": "Of all that crossed or entered.",
    "speeds_measured{}": "How many of those that crossed or entered had a speed.",
}
_GAUGES: dict[tuple[str, str, str], tuple[str, str, list[str]]] = {
    ("zone", "occupancy", ""): ("occupancy", "Objects in a zone.", _CLASS),
    ("zone", "longest_wait", ""): ("longest_wait_seconds", "Of those in a zone now.", _NAME),
    ("movement", "mean_travel", ""): ("mean_travel_seconds", "Of all that made a movement.", _CLASS),
    ("alert", "raised", ""): ("alert_raised", "1 while an alert is raised.", _NAME),
    **{
        (kind, key.format(""), ""): (key.format(""), text, [*_CLASS, "kind"])
        for kind in ("line", "zone")
        for key, text in _SPEEDS.items()
    },
    **{
        ("line", key.format(f"_{way}"), way): (key.format("_by_direction"), text, [*_CLASS, "direction"])
        for way in ("in", "out")
        for key, text in _SPEEDS.items()
    },
}
"""The same, by the kind, the key in its figures, and any direction."""


class Metrics(Part, Collector):
    """The daemon's metrics. Histograms are kept here, and the rest is read at each scrape."""

    name = "metrics"

    def __init__(self, service: Service) -> None:
        self._service = service
        self._classes: dict[str, dict[tuple[str, str], list[str]]] = {}
        self._cameras: dict[str, tuple[Histogram, Histogram]] = {}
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

    def endpoints(self) -> Mapping[str, Endpoint]:
        return {"/metrics": Endpoint(self._scrape)}

    def take(self, report: FrameReport | Aside) -> None:
        if isinstance(report, FrameReport):
            latency, age = self._cameras[report.camera]
            latency.observe(report.latency or 0.0)
            if report.detection_age is not None:
                age.observe(report.detection_age)

    def configure(self, deployment: Deployment) -> None:
        """Have a series for all that this site can count with its model."""
        site, class_names = deployment.site, self._service.class_names
        classes = {
            place.name: {
                (measure.kind, measure.name): site.counted_classes(place, measure, class_names)
                for measure in site.measures(place)
            }
            for place in site.places()
        }
        classes |= {table.name: {("alert", own.name): [] for own in table.alert} for table in site.headcount}
        cameras = {
            own.name: (self._latency.labels(own.name), self._age.labels(own.name)) for own in site.camera
        }
        for camera in self._cameras.keys() - cameras.keys():
            self._latency.remove(camera)
            self._age.remove(camera)
        self._classes, self._cameras = classes, cameras

    def collect(self) -> Iterator[Metric]:
        report = health_of(self._service)
        storage, build = (
            report["storage"],
            {key: report[key] or "" for key in ("version", "commit", "backend")},
        )
        yield InfoMetricFamily("edge_mot_build", "The version, and what runs the detector.", build)
        yield GaugeMetricFamily("edge_mot_healthy", "1 if health lists no problem.", report["status"] == "ok")
        yield GaugeMetricFamily(
            "edge_mot_storage_up", "1 if the state can be written.", storage["error"] is None
        )
        yield GaugeMetricFamily(
            "edge_mot_waiting_events", "Events not yet on the disk.", storage["waiting_events"]
        )
        yield CounterMetricFamily(
            "edge_mot_dropped_events", "Events counted but not kept.", storage["dropped_events"]
        )
        for part in self._service.parts:
            yield from part.metrics()

        up = GaugeMetricFamily("edge_mot_camera_up", "1 if the camera is being tracked.", labels=["camera"])
        problem = GaugeMetricFamily(
            "edge_mot_camera_problem", "1 for why a camera is not tracked.", labels=["camera", "reason"]
        )
        budget = GaugeMetricFamily("edge_mot_budget_seconds", "The deadline for a frame.", labels=["camera"])
        counters = {
            key: CounterMetricFamily(f"edge_mot_{name}", text, labels=["camera"])
            for key, (name, text) in _CAMERA_COUNTERS.items()
        }
        for name, camera in report["cameras"].items():
            up.add_metric([name], camera["problem"] is None)
            if camera["reason"]:
                problem.add_metric([name, camera["reason"]], 1)
            if camera["budget"] is not None:
                budget.add_metric([name], camera["budget"])
            for key, counter in counters.items():
                counter.add_metric([name], camera[key])
        yield from (up, problem, budget, *counters.values(), *_workers(report["workers"]))
        yield from (*self._counters(), *self._gauges())

    def _scrape(self, call: Call) -> Response:
        return Response(generate_latest(self.registry), media_type="text/plain; version=0.0.4")

    def _counters(self) -> Iterable[Metric]:
        """Each is there from zero, or `increase` would miss its first event."""
        families = {
            name: _Counter(f"edge_mot_{name}", text, labels=own) for name, text, own in _COUNTERS.values()
        }
        reading = self._service.meters.read()
        for camera, measures in self._classes.items():
            counts = {
                (*measure, way, class_name): 0
                for measure, classes in measures.items()
                for way in ("in", "out")
                for class_name in classes or [""] * (measure[0] == "alert")
            } | reading.counts.get(camera, {})
            samples: Counter[tuple[str, ...]] = Counter()
            for (kind, name, way, class_name), count in counts.items():
                if (kind, name) in measures and (kind, way) in _COUNTERS:
                    metric, _, labels = _COUNTERS[kind, way]
                    samples[(metric, camera, name, class_name, way)[: 1 + len(labels)]] += count
            for (metric, *values), count in samples.items():
                families[metric].add_metric(values, count)
        return [family for family in families.values() if family.samples]

    def _gauges(self) -> Iterable[Metric]:
        families = {
            name: _Gauge(f"edge_mot_{name}", text, labels=own) for name, text, own in _GAUGES.values()
        }
        for camera, report in self._service.counts().items():
            for (kind, key, way), (metric, _, labels) in _GAUGES.items():
                for name, figures in report.get(heading_of(kind), {}).items():
                    classes = figures["by_class"] if "class" in labels else {"": figures}
                    if key == "occupancy" and figures[key] is not None:
                        unseen = self._classes.get(camera, {}).get((kind, name), ())
                        classes = {class_name: {key: 0} for class_name in unseen} | classes
                    for class_name, own in classes.items():
                        if own.get(key) is not None:
                            values = [camera, name, class_name, way or kind]
                            families[metric].add_metric(values[: len(labels)], own[key])
        return [family for family in families.values() if family.samples]


def _workers(workers: list[dict[str, Any]]) -> Iterable[Metric]:
    label = ["worker"]
    up = _Gauge("edge_mot_worker_up", "1 if the worker runs.", labels=label)
    restarts = _Counter("edge_mot_worker_restarts", "Times that it was started again.", labels=label)
    used = _Counter("edge_mot_worker_cpu_seconds", "Its processor time.", labels=label)
    memory = _Gauge("edge_mot_worker_resident_memory_bytes", "Its memory.", labels=label)
    for worker in workers:
        number = [str(worker["number"])]
        up.add_metric(number, worker["problem"] is None)
        restarts.add_metric(number, worker["restarts"])
        with suppress(psutil.Error):  # It has just ended.
            if worker["pid"]:
                process = psutil.Process(worker["pid"])
                used.add_metric(number, sum(process.cpu_times()[:2]))
                memory.add_metric(number, process.memory_info().rss)
    return up, restarts, used, memory
