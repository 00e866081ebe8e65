"""Filling the cache with one camera's detections, from the model or from files."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO

from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.progress import Progress
from edge_mot.offline.survey.boxes import DetectionFiles
from edge_mot.offline.survey.cache import digest_of
from edge_mot.offline.survey.detecting import DetectionRunner, is_complete
from edge_mot.offline.survey.detection_cache import DetectionCache, RecordingSummary
from edge_mot.offline.survey.planning import CameraPlan
from edge_mot.offline.survey.recordings import Recording
from edge_mot.offline.survey.stages import timed_stage


def detect_recordings(
    plan: CameraPlan,
    settings: Site,
    cache: DetectionCache,
    ray: str | None,
    progress: Progress,
) -> None:
    """Run the model on the recordings that are not in the cache yet, here or on a Ray cluster."""
    distinct = {one.fingerprint: one for one in plan.recordings if not one.fault}.values()
    summaries, fps = ((one, cache.summary(one)) for one in distinct), settings.camera[0].fps
    wanted = [one for one, kept in summaries if kept is None or not is_complete(one.path, kept, fps)]
    if kept := len(distinct) - len(wanted):
        progress.say(
            f"{plan.prefix}the detections of {kept} of {len(distinct)} recordings are kept "
            "from an earlier run"
        )
    lengths = {one.path: one.stated_seconds or max(o.stated_seconds for o in wanted) or 1.0 for one in wanted}
    done, notice = 0.0, None

    def keep(recording: Recording, write: Callable[[IO[bytes]], RecordingSummary]) -> None:
        nonlocal notice
        summary = cache.keep(recording, write)
        if not notice and (notice := summary.fallback_notice):
            progress.say(notice)

    with timed_stage(progress, f"{plan.prefix}detecting", sum(lengths.values())) as advance:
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


def read_detections(
    plan: CameraPlan,
    boxes: DetectionFiles,
    settings: Site,
    cache: DetectionCache,
    progress: Progress,
) -> Iterator[Recording]:
    """Put given boxes and their looks in the cache. Yields each recording, with its fingerprint there."""
    recordings = plan.recordings
    before, done, total = 0, 0.0, sum(one.stated_seconds for one in recordings) or 1.0
    sound = [one for one in recordings if not one.fault]
    with (
        timed_stage(progress, f"{plan.prefix}reading", total) as advance,
        DetectionRunner(settings, boxes) as runner,
    ):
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
            summary = cache.summary(one)
            if summary is None or not is_complete(one.path, summary, settings.camera[0].fps):
                summary = cache.keep(one, partial(runner.detect, one.path))
            if is_last and boxes.last_frame > before + summary.frames:
                plan.note(
                    f"{file.name} goes on to frame {boxes.last_frame}, but the footage ends at frame "
                    f"{before + summary.frames}; do they belong together?"
                )
            before += summary.frames * boxes.is_shared
            advance(done := done + one.stated_seconds)
            yield one


def _copy(summary: RecordingSummary, data: bytes, file: IO[bytes]) -> RecordingSummary:
    file.write(data)
    return summary
