"""Counting the cameras' logs of tracks, in the order of capture, and their areas and headcounts."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from edge_mot.analytics.totals import Occupants
from edge_mot.config import Site
from edge_mot.core.detections import Detections
from edge_mot.core.observation import Observation
from edge_mot.formats.track_log import TrackLog
from edge_mot.offline.survey.database import SurveyDatabase
from edge_mot.offline.survey.headcounts import HeadcountHistory
from edge_mot.offline.survey.report.maps import AreaMap
from edge_mot.offline.survey.tracking import DetectedCamera
from edge_mot.pipeline.analysis import Analysis, occupants_in
from edge_mot.pipeline.area import AreaResult
from edge_mot.pipeline.whole_site import WholeSite

_Frame = tuple[Observation, Detections | None, str | None]
"""A frame's tracks; and for an area or a headcount, its detections and its picture's ailment."""


class SiteCounter:
    """The analysers of a survey's cameras, areas and headcounts, which write to its database."""

    def __init__(self, site: Site, database: SurveyDatabase, start: float | None) -> None:
        self._site, self._database = site, database
        self._whole_site = WholeSite(
            site, lambda time: None if start is None else start + time, self._note_area
        )
        self.maps = {area.name: AreaMap(site, area) for area in site.area}
        self.headcounts = [HeadcountHistory(site, table) for table in site.headcount]
        self.most_inside: defaultdict[str, dict[str, int]] = defaultdict(dict)
        """For each camera and area, each zone's highest occupancy."""

    def count(
        self,
        cameras: Sequence[DetectedCamera],
        logs: Mapping[str, TrackLog],
        advance: Callable[[float], None],
    ) -> None:
        analyses = {one.config.name: Analysis.of(one.site, one.config) for one in cameras}
        delays = {config.name: config.delay for config in self._site.camera}
        streams = (self._frames(one, logs[one.config.name]) for one in cameras)
        for seen, found, problem in heapq.merge(
            *streams, key=lambda own: own[0].time - delays[own[0].camera]
        ):
            findings = analyses[seen.camera].analyse(seen)
            if findings.stays:
                self._note_occupants(seen.time, seen.camera, occupants_in(findings))
            self._database.add(findings.events)
            if found is not None:
                self._database.add(
                    self._whole_site.add(seen, findings.events, problem, found.rows, found.looks)
                )
            for history in self.headcounts:
                history.note(seen.time, self._whole_site.headcount(history.table.name) is not None)
            advance(seen.time)
        for name, analysis in analyses.items():
            events = analysis.finish()
            self._database.add([*events, *self._whole_site.finish(name, events)])
        for history in self.headcounts:
            history.replay(self._database)

    def problems(self, area: str) -> list[str]:
        """What an area has found wrong with its cameras' grounds."""
        fits = self._whole_site.areas[area].tracker.fits()
        return [f"{name}: {fit.problem}" for name, fit in fits.items() if fit.problem]

    def _frames(self, camera: DetectedCamera, log: TrackLog) -> Iterator[_Frame]:
        observations = log.observations(camera.config.name, camera.class_names)
        if not self._site.area and not self._site.headcount:
            return ((seen, None, None) for seen in observations)
        frames = zip(observations, camera.frames(), strict=True)
        return ((seen, found, health.ailment) for seen, (_, found, health) in frames)

    def _note_area(self, name: str, result: AreaResult) -> None:
        self._note_occupants(result.moment.time, name, result.occupancy)
        self.maps[name].add(result.moment)

    def _note_occupants(self, time: float, place: str, occupants: Occupants) -> None:
        most = self.most_inside[place]
        for zone, by_class in occupants.items():
            count = sum(by_class.values())
            most[zone] = max(most.get(zone, 0), count)
            self._database.note_occupancy(time, place, zone, count, by_class)
