"""A survey from start to end: detect, track, count and report."""

import fcntl
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.intervals import parse_step
from edge_mot.core.progress import Progress
from edge_mot.formats.guard import check_outputs
from edge_mot.formats.track_log import TrackLog
from edge_mot.offline.survey.boxes import DetectionFiles
from edge_mot.offline.survey.cache_filling import detect_recordings, read_detections
from edge_mot.offline.survey.clips import BLUR_LEAD_IN_SECONDS, parse_span, write_clip
from edge_mot.offline.survey.counting import SiteCounter
from edge_mot.offline.survey.database import SurveyDatabase
from edge_mot.offline.survey.detecting import detection_settings
from edge_mot.offline.survey.detection_cache import DetectionCache, RecordingSummary
from edge_mot.offline.survey.footage import backdrop, footage
from edge_mot.offline.survey.plan_table import check_rates, plan_rows
from edge_mot.offline.survey.planning import CameraPlan, SurveyPlan
from edge_mot.offline.survey.report.figures import Figures
from edge_mot.offline.survey.report.maps import camera_maps
from edge_mot.offline.survey.report.page import Chapter, HeadcountChapter
from edge_mot.offline.survey.results import FILES, write_results
from edge_mot.offline.survey.stages import timed_stage
from edge_mot.offline.survey.timeline import Leaps, lay_out
from edge_mot.offline.survey.tracked_time import area_spans, camera_spans
from edge_mot.offline.survey.tracking import DetectedCamera
from edge_mot.outputs.privacy import check_pictures_are_on
from edge_mot.outputs.store.schema import connect
from edge_mot.outputs.tables import Origin


def survey(
    plan: SurveyPlan,
    folder: Path,
    *,
    detections: Mapping[str, Sequence[Path]],
    every: str = "15m",
    ray: str | None = None,
    clips: Sequence[str] = (),
    leaps: Leaps | None = None,
    starts: Path | None = None,
) -> tuple[list[str], list[Path]]:
    """Carry out a plan. Returns the totals as lines of text, and the files that were written."""
    site, origin, progress, step = plan.site, plan.origin, Progress(), parse_step(every)
    if detections and ray:
        raise EdgeMotError("--detections leaves nothing to detect, so leave out --ray")
    boxes = {}
    for own in plan.cameras:
        check_rates(own.recordings)
        if detections:
            classes = own.site.classes(own.site.camera[0])
            boxes[own.name] = DetectionFiles(detections[own.name], own.recordings, classes)
    spans = [parse_span(text, origin) for text in clips]
    videos = {
        folder / _clip_name(own, origin, span): (own.name, span) for span in spans for own in plan.cameras
    }
    if videos:
        check_pictures_are_on(site)
    written = [folder / name for name in FILES]
    recordings = (one.path for own in plan.cameras for one in own.recordings)
    check_outputs(
        [*written, *videos], [*recordings, starts, *(file for own in boxes.values() for file in own.digests)]
    )
    with ExitStack() as stack:
        cache = stack.enter_context(_own_cache(folder))
        cameras = {
            own.name: _detect(own, cache, boxes.get(own.name), ray, leaps, progress) for own in plan.cameras
        }
        site.check_classes(max((camera.class_names for camera in cameras.values()), key=len))
        seconds, logs = max(camera.timeline.end for camera in cameras.values()), {}
        for own in plan.cameras:
            cameras[own.name].timeline.extend(seconds)
            with timed_stage(progress, f"{own.prefix}tracking", seconds) as advance:
                logs[own.name] = TrackLog(stack.enter_context(cameras[own.name].track(advance).open("rb")))

        (scratch := cache / "count.sqlite").unlink(missing_ok=True)
        stack.callback(scratch.unlink, missing_ok=True)
        connection = stack.enter_context(closing(connect(scratch, create=True)))
        database = SurveyDatabase(connection, site, origin.start, seconds)
        counter = SiteCounter(site, database, origin.start)
        with timed_stage(progress, "counting", seconds) as advance:
            counter.count(list(cameras.values()), logs, advance)
        chapters = list(_chapters(plan, cameras, logs, counter, database, progress))
        totals = write_results(folder, site, database, chapters, origin, step)

        for path, (name, span) in videos.items():
            camera = cameras[name]
            if len(cameras) > 1 and not camera.timeline.has_footage(*span):
                progress.say(
                    f"note: {name} recorded nothing from {origin.clock(span[0])} to {origin.clock(span[1])}"
                )
                continue
            frames = footage(camera, (span[0] - BLUR_LEAD_IN_SECONDS, span[1]))
            events = (event for event in database.events(*span) if event.camera == name)
            observations = logs[name].observations(name, camera.class_names)
            write_clip(path, span, camera.site, camera.timeline, frames, observations, events, origin)
            written.append(path)
    return totals, written


def _detect(
    plan: CameraPlan,
    folder: Path,
    boxes: DetectionFiles | None,
    ray: str | None,
    leaps: Leaps | None,
    progress: Progress,
) -> DetectedCamera:
    settings = detection_settings(plan.site)
    cache = DetectionCache(folder, settings, has_model=boxes is None)
    if boxes:
        plan.recordings = list(read_detections(plan, boxes, settings, cache, progress))
    else:
        detect_recordings(plan, settings, cache, ray, progress)
    summaries = [cache.summary(one) or RecordingSummary(fault=one.fault) for one in plan.recordings]
    timeline = lay_out(plan.recordings, summaries, plan.note, leaps)
    if not timeline.segments:
        raise EdgeMotError(f"{plan.prefix}no recording could be read")
    timeline.move(plan.offset)
    return DetectedCamera(plan.site, timeline, cache)


def _chapters(
    plan: SurveyPlan,
    cameras: Mapping[str, DetectedCamera],
    logs: Mapping[str, TrackLog],
    counter: SiteCounter,
    database: SurveyDatabase,
    progress: Progress,
) -> Iterator[Chapter | HeadcountChapter]:
    """The report's chapters, with no events in them yet. The database is told what was tracked."""
    site, origin, seconds = plan.site, plan.origin, database.seconds
    for history in counter.headcounts:
        yield HeadcountChapter(history, Figures(origin, seconds, history.known))
    for area in site.area:
        timelines = {name: camera.timeline for name, camera in cameras.items()}
        tracked, untracked = area_spans(site, area, timelines, seconds)
        database.note_tracked(area.name, tracked)
        notes = [f"{name} has no recordings" for name in area.cameras if name not in cameras]
        notes += counter.problems(area.name)
        for note in notes:
            progress.say(f"note: {area.name}: {note}")
        figures, maps = Figures(origin, seconds, tracked), counter.maps[area.name].html()
        yield Chapter(site.overhead(area), figures, maps, counter.most_inside[area.name], untracked, notes)
    for own in plan.cameras:
        camera = cameras[own.name]
        tracked = camera_spans(site, camera.config, camera.timeline)
        database.note_tracked(own.name, tracked)
        figures = Figures(origin, seconds, tracked)
        if (lost := seconds - figures.tracked_seconds) >= 0.5:
            progress.say(
                f"note: {own.prefix}{lost:.0f} s of {seconds:.0f} are untracked; the report says why"
            )
        yield Chapter(
            camera.config,
            figures,
            camera_maps(logs[own.name], backdrop(camera), camera.site),
            counter.most_inside[own.name],
            camera.timeline.untracked,
            own.notes,
            list(plan_rows(own, origin)),
        )


def _clip_name(camera: CameraPlan, origin: Origin, span: tuple[float, float]) -> str:
    start = re.sub("[-:]", "", origin.clock(max(span[0], 0))).replace(" ", "-")
    name = f"{camera.name.replace('/', '_')}-" * bool(camera.prefix)
    return f"clip-{name}{start}-{span[1] - span[0]:.0f}s.mp4"


@contextmanager
def _own_cache(folder: Path) -> Iterator[Path]:
    if folder.exists() and not folder.is_dir():
        raise EdgeMotError(f"{folder} is a file; give -o a folder")
    (cache := folder / "cache").mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EdgeMotError(f"another survey is writing in {folder}") from None
        yield cache
