"""The daemon's site with no workers, to which a test or a benchmark hands the cameras' reports itself."""

import json
from collections import Counter
from contextlib import closing, contextmanager

from edge_mot import Pipeline
from edge_mot.daemon import serving
from edge_mot.daemon.access import Right
from edge_mot.daemon.deployment import prepare_deployment
from edge_mot.daemon.endpoint import Call
from edge_mot.pipeline.schedules.status import CameraStatus
from edge_mot.workers.report import pack
from tests.rtsp import free_port, wait_for


class BareSite:
    """Its cameras are tracked, but for those that have `problems`."""

    def __init__(self, daemon):
        self.daemon, self.service, self.problems = daemon, daemon._service, {}
        self.service.statuses = lambda: {
            name: (CameraStatus(name, ""), self.problems.get(name))
            for name in self.service.deployment.sources
        }
        self.service.class_names = ["person"]
        daemon._configure(self.service.deployment)
        self.starts = {name: daemon._start_camera(name) for name in self.service.deployment.sources}

    def reload(self, tables):
        self.daemon._configure(prepare_deployment(write_config(self.daemon._path.parent, tables)))

    def deliver(self, reports):
        """It waits for the areas after every few."""
        for number, report in enumerate(reports):
            self.daemon._deliver(report)
            if number % 100 == 99:
                self._drain()
        self._drain()

    def settle(self):
        """Account for the time that has passed, and store all that waits."""
        self.daemon._accounting.settle()
        assert self.service.recorder.flush()

    def ask(self, path, body=None, **query):
        [endpoint] = (own[path] for part in self.service.parts if path in (own := part.endpoints()))
        return endpoint.answer(Call(query, json.dumps(body).encode(), Right.EDIT))

    def get(self, path, **query):
        return json.loads(self.ask(path, **query).body)

    def _drain(self):
        for run in self.service.areas.runs.values():
            wait_for(run._waiting.empty)
            with run._working:
                pass


def write_config(folder, tables):
    path = folder / "site.toml"
    path.write_text(f'state_dir = "state"\ndetector.model = "motion"\nhttp.listen = {free_port()}\n{tables}')
    return path


@contextmanager
def bare_site(folder, tables):
    daemon = serving.Daemon(write_config(folder, tables), None, None)
    with closing(daemon._service.recorder.state):
        try:
            yield BareSite(daemon)
        finally:
            daemon._stop()


def reports_of(config, frames, size, began):
    """What workers would send of these frames, each a camera, a time and detections, from `began` on."""
    indices = Counter()
    with Pipeline(config) as pipeline:
        for camera, time, rows in frames:
            result = pipeline.push(camera, detections=rows, frame_size=size, time=time)
            result.class_names, result.index = ["person"], indices[camera]
            indices[camera] += 1
            yield began + time, *pack(result, False, False)[1:]
