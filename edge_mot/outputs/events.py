"""A run's events: their totals, and the CSV files that list them."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from tempfile import TemporaryFile

from edge_mot.analytics.totals import Totals
from edge_mot.config import CameraConfig, Site
from edge_mot.core.event import Event
from edge_mot.formats.track_log import TrackLog
from edge_mot.outputs.file import OutputFile
from edge_mot.outputs.tables import EVENT_COLUMNS, Origin, csv_lines, event_cells
from edge_mot.pipeline.analysis import Analysis, occupants_in
from edge_mot.pipeline.result import Result


class EventTable:
    """A CSV file of events. If they are `live`, they are timed by the machine's clock."""

    def __init__(self, file: OutputFile, origin: Origin, live: bool) -> None:
        self._file, self._origin, self._live = file, origin, live
        self._header: list[Sequence[str]] = [EVENT_COLUMNS]

    def write(self, result: Result) -> None:
        if self._live:
            self._origin = self._origin._replace(start=time.time() - result.time)
        self.add(result.events)

    def add(self, events: Iterable[Event]) -> None:
        rows, self._header = [*self._header, *(event_cells(event, self._origin) for event in events)], []
        self._file.append("".join(csv_lines(rows)).encode())


class Hindsight:
    """A second count of a recording, at its end, in which each object has its final class throughout."""

    def __init__(self, site: Site, camera: CameraConfig) -> None:
        self._analysis, self._file = Analysis.of(site, camera), TemporaryFile()  # noqa: SIM115
        self._log = TrackLog(self._file)
        self._names: tuple[str, Sequence[str]] | None = None
        self._time_is_assumed = False

    def write(self, result: Result) -> None:
        self._names = result.camera, result.class_names
        self._time_is_assumed = result.time_is_assumed
        self._log.append(result.observation)

    def count(self, tables: Sequence[EventTable]) -> Totals:
        totals, events = Totals(), []
        if self._names is None:
            return totals
        observations = self._log.observations(*self._names)
        if self._time_is_assumed:
            observations = (replace(observation, time_is_assumed=True) for observation in observations)
        for _, findings in self._analysis.replay(observations):
            events += findings.events
        events.sort(key=lambda event: event.time)
        for event in events:
            totals.add(event)
        for table in tables:
            table.add(events)
        return totals.with_occupants(occupants_in(findings))

    def close(self) -> None:
        self._file.close()
