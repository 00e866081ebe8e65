"""Tracking one camera's cached detections in order, as one stream."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from edge_mot.config import CameraConfig, Site
from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame
from edge_mot.cues import CueChoice
from edge_mot.formats.track_log import TrackLog
from edge_mot.inference.detectors.function import FunctionDetector
from edge_mot.offline.survey import cache
from edge_mot.offline.survey.detection_cache import DetectionCache
from edge_mot.offline.survey.timeline import SurveyTimeline, UntrackedSpan
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.models import Models
from edge_mot.video.health import PictureHealth, describe


@dataclass
class DetectedCamera:
    """A camera whose recordings' detections are in the cache."""

    site: Site
    """With this camera alone."""
    timeline: SurveyTimeline
    cache: DetectionCache

    @property
    def config(self) -> CameraConfig:
        return self.site.camera[0]

    @property
    def class_names(self) -> list[str]:
        return self.timeline.segments[0].summary.class_names

    def track(self, advance: Callable[[float], None]) -> Path:
        """The log of its tracks, which is kept for the next run. Bad pictures become untracked time."""
        segments = [
            (self.cache.path(one.recording).name, one.summary, one.start, one.first_new, one.leaps)
            for one in self.timeline.segments
        ]
        settings = self.site.tracker, self.config.ignore, self._build().mount_classes, segments
        folder, prefix = self.cache.folder, f"tracks-{cache.digest_of(self.config.name)}"
        path = folder / f"{prefix}-{cache.digest_of(repr(settings))}.gz"
        if (facts := cache.recall(path)) is None:
            for old in folder.glob(f"{prefix}-*"):
                old.unlink()
            facts = cache.keep(path, lambda file: {"untracked": self._track(TrackLog(file), advance)})
        self.timeline.untracked += [UntrackedSpan(*span) for span in facts["untracked"]]
        return path

    def frames(self) -> Iterator[tuple[Frame, Detections, PictureHealth]]:
        """Each frame as the tracker gets it, with the picture's health at that moment."""
        camera, index = self._build(), 0
        for segment in self.timeline.segments:
            for own_time, size, found, sample in self.cache.frames(segment.recording):
                if (time := segment.place(own_time)) is None:
                    continue
                if sample:
                    camera.health.judge(time, sample)
                if (kept := camera.wanted(found.rows, size)) is not None:
                    looks = [None if own is None else own[kept] for own in found.looks]
                    found = Detections(found.rows[kept], looks=looks, unwanted=found.rows[~kept])
                yield Frame(index, time, size), found, camera.health
                index += 1

    def _build(self) -> Camera:
        first = self.timeline.segments[0].summary
        detector = FunctionDetector(lambda _: [], first.class_names)
        detector.high_score = first.high_score
        return build_camera(self.site, self.config, Models(detector, CueChoice(())), first.fps)

    def _track(self, log: TrackLog, advance: Callable[[float], None]) -> list[UntrackedSpan]:
        camera, spans = self._build(), list[UntrackedSpan]()
        period = 1 / min(segment.summary.fps for segment in self.timeline.segments)
        for frame, found, health in self.frames():
            if health.ailment:  # It began some time before it was confirmed.
                start, reason = max(health.since, 0), describe(health.ailment)
                if spans and spans[-1].reason == reason and spans[-1].end >= start:
                    start = min(start, spans.pop().start)
                spans.append(UntrackedSpan(start, min(frame.time + period, self.timeline.end), reason))
            result = camera.track(frame, found)
            health.mark(result)
            log.append(result)
            advance(frame.time)
        log.flush()
        return spans
