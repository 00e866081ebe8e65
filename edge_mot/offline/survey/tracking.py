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
from edge_mot.offline.survey.shelf import Shelf
from edge_mot.offline.survey.timeline import Hole, Timeline
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from edge_mot.video.health import PictureHealth, describe


def track_timeline(site: Site, timeline: Timeline, shelf: Shelf, advance: Callable[[float], None]) -> Path:
    """The log of its tracks, which is kept for the next run. The timeline gains the blind spells."""
    pieces = [
        (shelf.path(p.recording).name, p.summary, p.start, p.first_new, p.leaps) for p in timeline.pieces
    ]
    settings = site.tracker, site.camera[0].ignore, pieces
    path = shelf.folder / f"tracks-{cache.digest_of(repr(settings))}.gz"
    if (facts := cache.recall(path)) is None:
        for old in shelf.folder.glob("tracks-*"):
            old.unlink()
        facts = cache.keep(
            path, lambda file: {"holes": _track(site, timeline, shelf, TrackLog(file), advance)}
        )
    timeline.holes += [Hole(*hole) for hole in facts["holes"]]
    return path


def _track(
    site: Site, timeline: Timeline, shelf: Shelf, log: TrackLog, advance: Callable[[float], None]
) -> list[Hole]:
    config, first = site.camera[0], timeline.pieces[0].summary
    detector = FunctionDetector(lambda _: [], first.class_names)
    detector.high_score = first.high_score
    camera = build_camera(site, config, Models(detector, CueChoice(())), first.fps)
    holes: list[Hole] = []
    index, health = 0, PictureHealth()
    for piece in timeline.pieces:
        for own_time, size, found, sample in shelf.frames(piece.recording):
            if (time := piece.place(own_time)) is None:
                continue
            if sample:
                health.judge(time, sample)
            if health.ailment:  # From when it began, which was before it was believed.
                hole = Hole(max(health.since, 0), time + 1 / piece.summary.fps, describe(health.ailment))
                goes_on = holes and holes[-1].reason == hole.reason and holes[-1].end >= hole.start
                holes.append(hole._replace(start=min(hole.start, holes.pop().start)) if goes_on else hole)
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
    return holes
