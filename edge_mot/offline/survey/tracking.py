"""Tracking a timeline's kept detections in order, as one stream."""

from collections.abc import Callable
from pathlib import Path

from edge_mot.config import Site
from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame
from edge_mot.cues import CueChoice
from edge_mot.formats.track_log import TrackLog
from edge_mot.inference.detectors.function import FunctionDetector
from edge_mot.offline.survey import cache
from edge_mot.offline.survey.detection_cache import DetectionCache
from edge_mot.offline.survey.timeline import SurveyTimeline, UntrackedSpan
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from edge_mot.video.health import PictureHealth, describe


def track_timeline(
    site: Site, timeline: SurveyTimeline, detection_cache: DetectionCache, advance: Callable[[float], None]
) -> Path:
    """The log of its tracks, which is kept for the next run. The timeline gains the blind spells."""
    segments = [
        (detection_cache.path(p.recording).name, p.summary, p.start, p.first_new, p.leaps)
        for p in timeline.segments
    ]
    settings = site.tracker, site.camera[0].ignore, segments
    path = detection_cache.folder / f"tracks-{cache.digest_of(repr(settings))}.gz"
    if (facts := cache.recall(path)) is None:
        for old in detection_cache.folder.glob("tracks-*"):
            old.unlink()
        facts = cache.keep(
            path, lambda file: {"untracked": _track(site, timeline, detection_cache, TrackLog(file), advance)}
        )
    timeline.untracked += [UntrackedSpan(*span) for span in facts["untracked"]]
    return path


def _track(
    site: Site,
    timeline: SurveyTimeline,
    detection_cache: DetectionCache,
    log: TrackLog,
    advance: Callable[[float], None],
) -> list[UntrackedSpan]:
    config, first = site.camera[0], timeline.segments[0].summary
    detector = FunctionDetector(lambda _: [], first.class_names)
    detector.high_score = first.high_score
    camera = build_camera(site, config, Models(detector, CueChoice(())), first.fps)
    untracked: list[UntrackedSpan] = []
    index, health = 0, PictureHealth()
    for segment in timeline.segments:
        for own_time, size, found, sample in detection_cache.frames(segment.recording):
            if (time := segment.place(own_time)) is None:
                continue
            if sample:
                health.judge(time, sample)
            if health.ailment:  # From when it began, which was before it was believed.
                span = UntrackedSpan(
                    max(health.since, 0), time + 1 / segment.summary.fps, describe(health.ailment)
                )
                goes_on = (
                    untracked and untracked[-1].reason == span.reason and untracked[-1].end >= span.start
                )
                untracked.append(
                    span._replace(start=min(span.start, untracked.pop().start)) if goes_on else span
                )
            if (kept := camera.wanted(found.rows, size)) is not None:
                found = Detections(
                    found.rows[kept],
                    looks=[None if x is None else x[kept] for x in found.looks],
                    unwanted=found.rows[~kept],
                )
            result = camera.track(Frame(index, time, size), found)
            health.mark(result)
            log.append(result)
            index += 1
            advance(time)
    log.flush()
    return untracked
