"""When each line and zone of a camera or an area was tracked."""

from collections.abc import Collection, Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

from edge_mot.config import CameraConfig, Site
from edge_mot.config.areas import AreaConfig
from edge_mot.offline.survey.timeline import SurveyTimeline, UntrackedSpan
from edge_mot.pipeline.coverage import Coverage


class TrackedSpan(NamedTuple):
    """A span in seconds from the first frame, with the kind and name of each measure that was tracked."""

    start: float
    end: float
    measures: Collection[tuple[str, str]]


def camera_spans(site: Site, camera: CameraConfig, timeline: SurveyTimeline) -> list[TrackedSpan]:
    measures = {(measure.kind, measure.name) for measure in site.measures(camera)}
    return [TrackedSpan(start, end, measures) for start, end in timeline.tracked()]


def area_spans(
    site: Site, area: AreaConfig, timelines: Mapping[str, SurveyTimeline], end: float
) -> tuple[list[TrackedSpan], list[UntrackedSpan]]:
    """The spans in which some camera saw the area, and those in which some of its shapes were not seen."""
    coverage, shapes = Coverage(site, area), site.shapes(site.overhead(area))
    tracked, untracked = [], []
    for start, stop, trusted in _trusted_cameras(
        {n: t for n, t in timelines.items() if n in area.cameras}, end
    ):
        seen = coverage.seen_by(trusted)
        if trusted:
            tracked.append(TrackedSpan(start, stop, seen))
        if unseen := ", ".join(shape.name for shape in shapes if (shape.kind, shape.name) not in seen):
            down = ", ".join(name for name in area.cameras if name not in trusted)
            reason = f"no camera saw enough of {unseen}" + f", without {down}" * bool(down)
            untracked.append(UntrackedSpan(start, stop, reason if trusted else "no camera was tracked"))
    return tracked, untracked


def _trusted_cameras(
    timelines: Mapping[str, SurveyTimeline], end: float
) -> Iterator[tuple[float, float, frozenset[str]]]:
    """The spans from 0 to `end` in which the set of tracked cameras stays the same."""
    changes = sorted(
        (time, name) for name, own in timelines.items() for span in own.tracked() for time in span
    )
    trusted, states = frozenset[str](), {0.0: frozenset[str]()}
    for time, own in groupby(changes, lambda change: change[0]):
        for _, name in own:
            trusted ^= {name}
        states[time] = trusted
    for start, stop in pairwise(sorted({*states, end})):
        yield start, stop, states[start]
