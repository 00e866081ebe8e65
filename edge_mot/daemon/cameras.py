"""What the site knows of each camera, and the recording of what its workers report."""

import time
from collections import deque
from dataclasses import dataclass, field

from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.references import References
from edge_mot.daemon.standing import stored_standing
from edge_mot.outputs.store.played import PlaybackPosition
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.workers.messages import Start
from edge_mot.workers.report import Aside, FrameReport, Reference


@dataclass
class CameraRun:
    """One camera since it was last started."""

    file: str | None = None
    """What tells its file from any other, if it plays one."""
    start_at: int = 0
    lead_in: int = 0
    latest: FrameReport | None = None
    latencies: deque[float] = field(default_factory=lambda: deque(maxlen=300))
    has_ended: bool = False
    """Its file's last events have been recorded."""

    @property
    def is_leading_in(self) -> bool:
        """All the frames that it has answered were counted in an earlier run."""
        return self.lead_in > (self.latest.index if self.latest else 0)


class Cameras:
    """The site's side of the cameras. The pool calls `start` and `record`, and any thread may read `runs`."""

    def __init__(self, recorder: Recorder) -> None:
        self.runs: dict[str, CameraRun] = {}
        self._recorder, self._references = recorder, References(recorder.state.path.parent)
        self.standing = stored_standing(recorder.state)

    def start(self, deployment: Deployment, name: str, wanted_from: float | None = None) -> Start:
        """Its IDs, visits, alerts and reference view go on from where they were, and so does a file.

        That is played again from the second `wanted_from`, so that an area's files start in step.
        """
        place = self._recorder.played.place(name, file := deployment.files.get(name))
        lead_in = place.lead_in(wanted_from)
        run = self.runs[name] = CameraRun(file, place.frames - lead_in, lead_in)
        first_id, standing = self._recorder.first_id(name), self.standing[name].events()
        source, reference = deployment.sources[name], self._references.get(name)
        return Start(source, first_id, standing, run.start_at, run.lead_in, reference=reference)

    def record(self, device: str, report: FrameReport | Aside) -> None:
        if isinstance(report, Reference):
            self._references.keep(report)
            return
        name, recorder = report.camera, self._recorder
        run, now = self.runs[name], report.time + time.monotonic() - report.captured
        if isinstance(report, FrameReport):
            last_id = max(report.tracks.ids.tolist(), default=0)
            place = PlaybackPosition(run.start_at + report.index + 1, False, report.time)
            run.latest = report
            if report.occupancy and not run.is_leading_in:
                recorder.occupied(name, report.occupancy)
            run.latencies.append(report.latency or 0.0)
        else:
            last_id, place = 0, recorder.played.place(name, run.file)._replace(is_end=report.is_end)
        if events := () if run.is_leading_in else report.events:
            # A site that was slow has not seen every frame's tracks.
            last_id = max(last_id, *(event.track_id for event in events))
            self.standing[name].add(events)
        recorder.record(device, name, events, last_id, now, (run.file, place) if run.file else None)
        run.has_ended |= place.is_end
