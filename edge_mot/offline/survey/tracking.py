"""Tracking a timeline's kept detections in order, as one stream."""

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from edge_mot.config import Site
from edge_mot.core.detections import Detections
from edge_mot.core.files import replacing, write_atomically
from edge_mot.core.frame import Frame
from edge_mot.cues import CueChoice
from edge_mot.formats.track_log import TrackLog
from edge_mot.inference.detectors.function import FunctionDetector
from edge_mot.offline.survey.shelf import Shelf, digest_of
from edge_mot.offline.survey.timeline import Hole, Timeline
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from edge_mot.video.health import PATIENCE_SECONDS

_LONGEST_STEP = 1.0
"""A file that skips more than this many seconds, and three frames, has a gap in it."""


def track_timeline(site: Site, timeline: Timeline, shelf: Shelf, advance: Callable[[float], None]) -> Path:
    """The log of its tracks, which is kept for the next run. The timeline gains the holes in its files."""
    pieces = [(shelf.path(p.recording).name, p.summary.model, p.start, p.first_new) for p in timeline.pieces]
    settings = version("edge-mot"), site.tracker, site.camera[0].ignore, pieces
    path = shelf.folder / f"tracks-{digest_of(repr(settings))}.gz"
    if not (path.exists() and (holes := path.with_suffix(".json")).exists()):
        for old in shelf.folder.glob("tracks-*"):
            old.unlink()
        with replacing(path) as file:
            found = _track(site, timeline, shelf, TrackLog(file), advance)
        write_atomically(holes := path.with_suffix(".json"), json.dumps(found).encode())
    timeline.holes += [Hole(*hole) for hole in json.loads(holes.read_text())]
    return path


def _track(
    site: Site, timeline: Timeline, shelf: Shelf, log: TrackLog, advance: Callable[[float], None]
) -> list[Hole]:
    config, first = site.camera[0], timeline.pieces[0].summary
    detector = FunctionDetector(lambda _: [], first.class_names)
    detector.high_score = first.high_score
    camera = build_camera(site, config, Models(detector, CueChoice(())), first.fps)
    holes: list[Hole] = []
    index = 0
    for piece in timeline.pieces:
        period, last = 1 / piece.summary.fps, piece.first_new
        for own_time, size, found, is_blind, ailment in shelf.frames(piece.recording):
            if (time := piece.place(own_time)) is None:
                continue
            if time - last > max(_LONGEST_STEP, 3 * period):
                holes.append(Hole(last + period, time, f"{piece.recording.path.name} has no frames"))
            if ailment:  # From when it began, which was before it was believed.
                hole = Hole(
                    max(time - PATIENCE_SECONDS[ailment], 0), time + period, f"the picture is {ailment}"
                )
                goes_on = holes and holes[-1].reason == hole.reason and holes[-1].end >= hole.start
                holes.append(hole._replace(start=holes.pop().start) if goes_on else hole)
            if (kept := camera.wanted(found.rows, size)) is not None:
                found = Detections(
                    found.rows[kept], looks=[None if x is None else x[kept] for x in found.looks]
                )
            result = camera.track(Frame(index, time, size), found)
            result.blind, result.frozen = is_blind, ailment == "frozen"
            log.append(result)
            index, last = index + 1, time
            advance(time)
    log.flush()
    return holes
