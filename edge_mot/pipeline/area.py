"""An area: its cameras' objects joined on the ground, and counted by the analysers that a camera has."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edge_mot.analytics.riders import Riders
from edge_mot.analytics.totals import Occupants
from edge_mot.areas import AreaTracker, CameraView, Moment
from edge_mot.areas.outages import CameraOutages
from edge_mot.config import Site
from edge_mot.config.areas import AreaConfig
from edge_mot.config.overhead import PIXELS_A_METRE, SIZE
from edge_mot.config.shapes import Shape
from edge_mot.core.classes import name_of
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Array, Point, Vectors
from edge_mot.pipeline.analysis import Analysis, occupants_in, waits_in
from edge_mot.pipeline.result import Outcome

_USUAL_WIDTH = 0.5
"""In metres, for the first sighting of an object that is not shown yet."""


@dataclass
class AreaResult:
    """One moment of an area, with what it completes. The events' positions are in metres."""

    moment: Moment
    events: list[Event]
    occupancy: Occupants
    waits: Mapping[str, float]


class Area:
    """An area's tracker and analysers, for one thread at a time. They last through changes of its table."""

    def __init__(
        self,
        site: Site,
        table: AreaConfig,
        first_id: int = 1,
        guard: Callable[[str], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.tracker = AreaTracker(site.cameras_of(table), first_id)
        self._analysis, self._moments = Analysis(guard), 0
        self._filters: dict[str, _CountedObjects] = {}
        self._above = site.overhead(table)
        self.latest: AreaResult | None = None
        self.counts_from = -math.inf
        """Moments before this are a lead-in: they give no events."""
        self._trusted: set[str] = set()
        self._outages = CameraOutages()
        self.configure(site, table)

    def configure(self, site: Site, table: AreaConfig) -> None:
        before, self._above, cameras = self._above, site.overhead(table), site.cameras_of(table)
        self.tracker.configure(cameras)
        self._analysis.configure(site, self._above)
        if self._above.overhead != before.overhead:  # The analysers' paths are in another picture.
            self._analysis.restart()
        shapes = site.shapes(self._above)
        if table.classes:
            shapes = [replace(shapes[0], labels=site.labels(table.classes), others=False)]
        self._filters = {c.name: self._filters.get(c.name) or _CountedObjects() for c in cameras}
        self._trusted &= self._filters.keys()
        for own in self._filters.values():
            own.choose(shapes)

    def restart(self, standing: Sequence[Event]) -> None:
        """Take over the visits and the alerts that were open when the daemon last stopped."""
        to_fractions = self._above.overhead.to_fractions
        self._analysis.restart([_moved(event, to_fractions) for event in standing])

    def add(
        self,
        seen: Observation,
        time: float,
        rows: Array | None,
        looks: Sequence[Vectors | None] = (),
        is_trusted: bool = True,
    ) -> list[AreaResult]:
        """The moments that one camera's frame completes. Its `time` is on the clock that all cameras share.

        `rows` are the detections that arrived on the frame, if any, and `looks` their descriptors.
        """
        view = CameraView(
            seen.camera, time, seen.size, seen.tracks, seen.ended, seen.class_names, rows, looks, is_trusted
        )
        if isinstance(seen, Outcome):  # A live frame's detections may be those of an earlier one.
            view.rows_age = seen.detection_age or 0.0
        if is_trusted:
            self._trusted.add(seen.camera)
            self._outages.note_frame(seen.camera)
        else:
            self._trusted.discard(seen.camera)
        self._filters[seen.camera].narrow(view, seen)
        return [self._analyse(moment, seen.time_is_assumed) for moment in self.tracker.add(view)]

    def finish(self) -> list[Event]:
        """The events that were waiting for more frames."""
        events = [event for moment in self.tracker.finish() for event in self._analyse(moment).events]
        return events + self._in_metres(self._analysis.finish())

    def _analyse(self, moment: Moment, time_is_assumed: bool = False) -> AreaResult:
        findings = self._analysis.analyse(self._from_above(moment, time_is_assumed))
        events = self._in_metres(findings.events)
        self.latest = AreaResult(moment, events, occupants_in(findings), waits_in(findings))
        return self.latest

    def _from_above(self, moment: Moment, time_is_assumed: bool) -> Observation:
        count, self._moments = len(moment.ids), self._moments + 1
        boxes = self._squares(moment.positions, moment.widths)
        rows = np.where(moment.hidden, -1, np.arange(count))
        widths = dict(zip(moment.ids.tolist(), moment.widths, strict=True)) if moment.births else {}
        births = {
            key: (
                time,
                self._squares(np.array([place]), np.array([widths.get(key, _USUAL_WIDTH)]))[0].tolist(),
            )
            for key, (time, place) in moment.births.items()
        }
        return Observation(
            *(
                self._above.name,
                -1 if moment.time < self.counts_from else self._moments - 1,
                moment.time,
                SIZE,
            ),
            Tracks(moment.ids, boxes, np.ones(count), moment.classes, rows, moment.hidden),
            moment.velocities * (self._above.overhead.scale * SIZE),
            moment.ended,
            moment.class_names,
            detected=bool(self._trusted),
            births=births,
            time_is_assumed=time_is_assumed,
            is_overhead=True,
            unmoved=moment.unmoved,
            cut_off=self._outages.cut_off(moment),
        )

    def _squares(self, metres: Array, widths: Array) -> Array:
        centres, reaches = (
            self._above.overhead.to_fractions(metres) * SIZE,
            widths[:, None] * (PIXELS_A_METRE / 2),
        )
        return np.concatenate([centres - reaches, centres + reaches], axis=1)

    def _in_metres(self, events: list[Event]) -> list[Event]:
        return [_moved(event, lambda at: self._above.overhead.to_metres(at).round(2)) for event in events]


class _CountedObjects:
    """A filter of one camera's views: it takes out riders, and the classes that the area does not count."""

    def __init__(self) -> None:
        self._riders, self._time = Riders(), -math.inf
        self._known: set[int] = set()
        self.choose(())

    def choose(self, shapes: Sequence[Shape]) -> None:
        """Keep the classes that any of these counts."""
        self._shapes = shapes
        self._class_names: Sequence[str] | None = None
        self._is_counted: dict[int, bool] = {}

    def narrow(self, view: CameraView, seen: Observation) -> None:
        if seen.time < self._time:  # The camera has started again, with another clock.
            self._riders, self._known = Riders(), set()
        self._time = seen.time
        tracks, rows = self._riders.sort(seen, self._known).observation.tracks, view.rows
        self._known.difference_update(seen.ended)
        self._known.update(tracks.ids[~tracks.hidden].tolist())
        classes = set(tracks.classes.tolist())
        if rows is not None:
            classes.update(map(int, set(rows[:, 5].tolist())))
        unwanted = self._unwanted(classes, seen.class_names)
        if tracks is seen.tracks and not unwanted:
            return
        in_doubt = tracks.hidden & (tracks.detection_index >= 0)
        view.tracks = tracks = _rows_of(tracks, ~in_doubt & ~np.isin(tracks.classes, unwanted))
        if rows is not None:
            kept, taken, own = (
                ~np.isin(rows[:, 5], unwanted),
                seen.tracks.detection_index,
                tracks.detection_index,
            )
            kept[taken[taken >= 0]] = False
            kept[own[own >= 0]] = True
            own[own >= 0] = (np.cumsum(kept) - 1)[own[own >= 0]]
            view.rows, view.looks = rows[kept], [None if cue is None else cue[kept] for cue in view.looks]

    def _unwanted(self, classes: set[int], names: Sequence[str]) -> list[int]:
        if names is not self._class_names and names != self._class_names:
            self._class_names, self._is_counted = names, {}
        for number in classes - self._is_counted.keys():
            name = name_of(number, names)
            self._is_counted[number] = any(shape.label(number, name, names) for shape in self._shapes)
        return [number for number in classes if not self._is_counted[number]]


def _moved(event: Event, to_other_axes: Callable[[Point], Array]) -> Event:
    if event.position is None:
        return event
    x, y = to_other_axes(event.position).tolist()
    return replace(event, position=(x, y))


def _rows_of(tracks: Tracks, kept: NDArray[np.bool_]) -> Tracks:
    return Tracks(
        *(tracks.ids[kept], tracks.boxes[kept], tracks.scores[kept]),
        *(tracks.classes[kept], tracks.detection_index[kept], tracks.hidden[kept]),
    )
