"""The annotated video of a span of a survey, by which a count can be checked."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from edge_mot.analytics.totals import Totals
from edge_mot.config import Site
from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.core.frame import Frame
from edge_mot.core.intervals import DAY, parse_time
from edge_mot.core.observation import Observation
from edge_mot.offline.survey.timeline import SurveyTimeline
from edge_mot.outputs.drawing import Annotator
from edge_mot.outputs.encoder import VideoEncoder
from edge_mot.outputs.file import OutputFile
from edge_mot.outputs.tables import Origin
from edge_mot.pipeline import Result
from edge_mot.pipeline.analysis import Analysis

BLUR_LEAD_IN_SECONDS = 2.0
"""What was detected so long before a clip is still blurred in it."""
_LEAD_IN_SECONDS = 60.0
"""So that those who are waiting in a zone are known to be."""


def parse_span(text: str, origin: Origin) -> tuple[float, float]:
    """FROM/TO, as seconds from the first frame."""
    parts = [part.strip() for part in text.split("/")]
    if len(parts) != 2:
        raise EdgeMotError(
            f"--clip takes FROM/TO, such as 08:15/08:16:30, or 900/990 in seconds, not {text!r}"
        )
    first = _parse_moment(parts[0], origin, 0.0)
    if (last := _parse_moment(parts[1], origin, max(first, 0))) <= first:
        raise EdgeMotError(f"--clip {text} must end after it begins")
    return first, last


def _parse_moment(text: str, origin: Origin, after: float) -> float:
    """One end of a span, as seconds from the first frame.

    A time of day is on the day of `after`, or on the next if it is over an hour earlier than that.
    """
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        return float(text)
    clock = re.fullmatch(r"([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9]))?", text)
    if origin.start is None:
        if not clock:
            raise EdgeMotError(
                f"--clip: the recordings' time is unknown, so give seconds or H:MM:SS, not {text!r}"
            )
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)
    if not clock:
        return parse_time("--clip", text, origin.zone) - origin.start
    days = (origin.moment(after + later) for later in (0, DAY))
    today, tomorrow = (
        parse_time("--clip", f"{day:%F}T{clock[1]:0>2}:{clock[2]}:{clock[3] or '00'}", origin.zone)
        - origin.start
        for day in days
    )
    return today if today > after - 3600 else tomorrow


def write_clip(
    path: Path,
    span: tuple[float, float],
    site: Site,
    timeline: SurveyTimeline,
    frames: Iterator[tuple[Frame, Detections]],
    observations: Iterable[Observation],
    events: Iterable[Event],
    origin: Origin,
) -> None:
    """Write a span's annotated video. Its totals are of `events`, and each rises at its event's moment."""
    config, upcoming, totals = site.camera[0], deque(events), Totals()
    analysis = Analysis.of(site, config)
    earlier: list[tuple[Frame, Detections]] = []
    while (first := next(frames, None)) is not None and first[0].time < span[0]:
        earlier.append((Frame(first[0].index, first[0].time, first[0].size), first[1]))
    if first is None:
        raise EdgeMotError(
            f"--clip: nothing was recorded from {origin.clock(span[0])} to {origin.clock(span[1])}; the "
            f"recordings run from {origin.clock(0)} to {origin.clock(timeline.end)}"
        )
    fps, begins = timeline.segments[0].summary.fps, first[0].time
    lead_in = (seen for seen in observations if seen.time >= span[0] - _LEAD_IN_SECONDS)
    with closing(OutputFile(path)) as file, closing(VideoEncoder(file, first[0].size, fps)) as encoder:
        annotator = Annotator(encoder.size, site)
        for picture, found in chain(earlier, [first], frames):
            for seen in lead_in:
                analysis.complete(
                    result := Result(**vars(seen), frame=picture, detections=found, detected_frame=picture)
                )
                if seen.time >= picture.time:
                    break
            if not picture.has_pixels:
                annotator.note(result)
                continue
            while upcoming and upcoming[0].time <= picture.time:
                totals.add(upcoming.popleft())
            totals.occupants = result.occupancy
            encoder.write(annotator.draw(result, totals, origin.clock(picture.time)), picture.time - begins)
