"""A survey from start to end."""

import fcntl
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import IO

from edge_mot.analytics.totals import Totals
from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import replacing
from edge_mot.core.intervals import parse_step
from edge_mot.core.progress import Progress
from edge_mot.formats.guard import check_outputs
from edge_mot.formats.track_log import TrackLog
from edge_mot.offline.survey.boxes import DetectionFiles
from edge_mot.offline.survey.cache import digest_of
from edge_mot.offline.survey.clips import BLUR_LEAD_IN_SECONDS, parse_span, write_clip
from edge_mot.offline.survey.counting import SurveyDatabase
from edge_mot.offline.survey.detecting import DetectionRunner, detection_settings, is_complete
from edge_mot.offline.survey.detection_cache import DetectionCache, RecordingSummary
from edge_mot.offline.survey.footage import backdrop, footage
from edge_mot.offline.survey.maps import draw_maps
from edge_mot.offline.survey.plan import check_rates, plan_rows
from edge_mot.offline.survey.recordings import Recording, find_recordings
from edge_mot.offline.survey.report import make_report
from edge_mot.offline.survey.starts import TimeOptions, with_times
from edge_mot.offline.survey.timeline import Leaps, lay_out
from edge_mot.offline.survey.tracking import track_timeline
from edge_mot.outputs.privacy import check_pictures_are_on
from edge_mot.outputs.store.schema import connect
from edge_mot.outputs.tables import EVENT_COLUMNS, Origin, count_cells, count_columns, csv_lines, event_cells

FILES = ("events.csv", "counts.csv", "report.html")


def make_plan(
    site: Site, given: Sequence[Path], folder: Path | None, options: TimeOptions, note: Callable[[str], None]
) -> tuple[list[Recording], Origin]:
    """The recordings in order, and when the first began."""
    recordings, began = with_times(find_recordings(given, folder, site.camera[0].fps), options, note)
    return recordings, Origin(site.device_name(or_as_written=True), began, site.zone)


def survey(
    site: Site,
    given: Sequence[Path],
    folder: Path,
    options: TimeOptions,
    *,
    detections: Sequence[Path] = (),
    every: str = "15m",
    ray: str | None = None,
    clips: Sequence[str] = (),
    leaps: Leaps | None = None,
) -> tuple[Totals, list[Path]]:
    """Survey the site's one camera. Returns its totals, and the files that were written."""
    camera, progress, notes, step = site.camera[0], Progress(), list[str](), parse_step(every)

    def note(text: str) -> None:
        notes.append(text)
        progress.say(f"note: {text}")

    if detections and ray:
        raise EdgeMotError("--detections leaves nothing to detect, so leave out --ray")
    recordings, origin = make_plan(site, given, folder, options, note)
    check_rates(recordings)
    boxes = DetectionFiles(detections, recordings, site.classes(camera)) if detections else None
    spans = {folder / _clip_name(origin, span): span for span in (parse_span(text, origin) for text in clips)}
    written = [*(folder / name for name in FILES), *spans]
    if spans:
        check_pictures_are_on(site)
    check_outputs(
        written, [*(one.path for one in recordings), options.starts, *(boxes.digests if boxes else ())]
    )
    with ExitStack() as stack:
        detection_cache = DetectionCache(
            stack.enter_context(_own_cache(folder)), settings := detection_settings(site), not boxes
        )
        if boxes:
            recordings = list(_take_boxes(recordings, boxes, settings, detection_cache, progress, note))
        else:
            _detect(recordings, settings, detection_cache, ray, progress)
        summaries = [detection_cache.summary(one) or RecordingSummary(fault=one.fault) for one in recordings]
        timeline = lay_out(recordings, summaries, note, leaps)
        if not timeline.segments:
            raise EdgeMotError("no recording could be read")
        first = timeline.segments[0].summary
        site.check_classes(first.class_names)
        with _stage(progress, "tracking", timeline.end) as advance:
            log = TrackLog(
                stack.enter_context(track_timeline(site, timeline, detection_cache, advance).open("rb"))
            )
        observations = partial(log.observations, camera.name, first.class_names)

        (scratch := detection_cache.folder / "count.sqlite").unlink(missing_ok=True)
        stack.callback(scratch.unlink, missing_ok=True)
        count = SurveyDatabase(
            stack.enter_context(closing(connect(scratch, create=True))), site, timeline, origin.start
        )
        with _stage(progress, "counting", timeline.end) as advance:
            count.take(observations(), advance)
        totals = _write_tables(count, step, origin, *written[:2])
        maps = draw_maps(log, backdrop(site, timeline, detection_cache), site)
        alerts = (event for event in count.events() if event.direction == "raised")
        plan = plan_rows(recordings, origin, camera.fps is not None)
        report = make_report(
            site, origin, timeline, totals, count.rows(step, False), alerts, maps, plan, notes
        )
        _write(written[2], [report])
        if seconds := timeline.end - sum(last - first for first, last in timeline.tracked()):
            progress.say(f"note: {seconds:.0f} s of {timeline.end:.0f} are untracked; the report says why")
        for path, span in spans.items():
            pictures = footage(
                timeline, detection_cache, (span[0] - BLUR_LEAD_IN_SECONDS, span[1]), camera.fps
            )
            write_clip(path, span, site, timeline, pictures, observations(), count.events(*span), origin)
    return totals, written


def _detect(
    recordings: Sequence[Recording],
    settings: Site,
    detection_cache: DetectionCache,
    ray: str | None,
    progress: Progress,
) -> None:
    distinct = {one.fingerprint: one for one in recordings if not one.fault}.values()
    summaries, fps = ((one, detection_cache.summary(one)) for one in distinct), settings.camera[0].fps
    wanted = [one for one, kept in summaries if kept is None or not is_complete(one.path, kept, fps)]
    if kept := len(distinct) - len(wanted):
        progress.say(f"the detections of {kept} of {len(distinct)} recordings are kept from an earlier run")
    lengths = {one.path: one.stated_seconds or max(o.stated_seconds for o in wanted) or 1.0 for one in wanted}
    done, notice = 0.0, None

    def keep(recording: Recording, write: Callable[[IO[bytes]], RecordingSummary]) -> None:
        nonlocal notice
        summary = detection_cache.keep(recording, write)
        if not notice and (notice := summary.fallback_notice):
            progress.say(notice)

    with _stage(progress, "detecting", sum(lengths.values())) as advance:
        if ray is None:
            with DetectionRunner(settings) as runner:
                for one in wanted:
                    shown = partial(lambda before, time: advance(before + time), done)
                    keep(one, partial(runner.detect, one.path, advance=shown))
                    done += lengths[one.path]
        elif wanted:
            from edge_mot.offline.survey.cluster import detect_on_cluster

            for one, summary, data in detect_on_cluster(ray, settings, wanted):
                keep(one, partial(_copy, summary, data))
                advance(done := done + lengths[one.path])


def _take_boxes(
    recordings: Sequence[Recording],
    boxes: DetectionFiles,
    settings: Site,
    detection_cache: DetectionCache,
    progress: Progress,
    note: Callable[[str], None],
) -> Iterator[Recording]:
    """Each recording, with the fingerprint under which it is kept with these boxes and their looks."""
    before, done, total = 0, 0.0, sum(one.stated_seconds for one in recordings) or 1.0
    sound = [one for one in recordings if not one.fault]
    with _stage(progress, "reading", total) as advance, DetectionRunner(settings, boxes) as runner:
        for one in recordings:
            if one.fault and boxes.is_shared and one is not recordings[-1]:
                raise EdgeMotError(
                    f"{one.fault}, so later frames have no numbers; give --detections a file for each"
                )
            if one.fault:
                yield one
                continue
            file, is_last = boxes.files[one.path], not boxes.is_shared or one is sound[-1]
            key = one.fingerprint, boxes.digests[file], boxes.class_names, before
            one = replace(one, fingerprint=digest_of(repr(key)))
            boxes.turn_to(one.path, before)
            summary = detection_cache.summary(one)
            if summary is None or not is_complete(one.path, summary, settings.camera[0].fps):
                summary = detection_cache.keep(one, partial(runner.detect, one.path))
            if is_last and boxes.last_frame > before + summary.frames:
                note(
                    f"{file.name} goes on to frame {boxes.last_frame}, but the footage ends at frame "
                    f"{before + summary.frames}; do they belong together?"
                )
            before += summary.frames * boxes.is_shared
            advance(done := done + one.stated_seconds)
            yield one


def _copy(summary: RecordingSummary, data: bytes, file: IO[bytes]) -> RecordingSummary:
    file.write(data)
    return summary


def _write_tables(
    count: SurveyDatabase, step: int | str, origin: Origin, events: Path, counts: Path
) -> Totals:
    totals, header = Totals(), count_columns(by_class=True)
    for event in count.events():
        totals.add(event)
    _write(
        events, csv_lines(chain([EVENT_COLUMNS], (event_cells(event, origin) for event in count.events())))
    )

    def rows() -> Iterator[Sequence[str]]:
        yield header
        for row in count.rows(step, by_class=True):
            cells = count_cells(row, origin.device)
            if origin.start is None:
                cells |= {
                    "start": origin.clock(row.start.timestamp()),
                    "end": origin.clock(row.end.timestamp()),
                }
            yield [cells[key] for key in header]

    _write(counts, csv_lines(rows()))
    return totals


def _write(path: Path, texts: Iterable[str]) -> None:
    with replacing(path) as file:
        file.writelines(text.encode(errors="replace") for text in texts)


def _clip_name(origin: Origin, span: tuple[float, float]) -> str:
    start = re.sub("[-:]", "", origin.clock(max(span[0], 0))).replace(" ", "-")
    return f"clip-{start}-{span[1] - span[0]:.0f}s.mp4"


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


@contextmanager
def _stage(progress: Progress, title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the seconds of footage that are done."""
    started = shown = monotonic()
    with progress.stage(title) as show:

        def advance(done: float) -> None:
            nonlocal shown
            if done > 0 and (now := monotonic()) - shown > 0.2:
                share, shown = min(done / total, 1), now
                show(share, (now - started) * (1 - share) / share)

        yield advance
