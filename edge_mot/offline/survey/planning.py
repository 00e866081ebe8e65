"""Putting the recordings of one camera or several on one clock, before anything is detected."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.survey.recordings import SLACK_SECONDS, Recording, find_recordings
from edge_mot.offline.survey.starts import listed_starts, with_times
from edge_mot.offline.survey.time_options import TimeOptions
from edge_mot.outputs.tables import Origin


@dataclass
class CameraPlan:
    """One camera's recordings in order, and their place in the survey."""

    site: Site
    """With this camera alone."""
    recordings: list[Recording]
    say: Callable[[str], None]
    prefix: str
    """What its messages begin with, in a survey of several cameras."""
    offset: float = 0.0
    """The seconds from the survey's first frame to its own."""
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.site.camera[0].name

    def note(self, text: str) -> None:
        self.notes.append(text)
        self.say(f"note: {self.prefix}{text}")

    def origin(self, survey: Origin) -> Origin:
        return survey._replace(start=None if survey.start is None else survey.start + self.offset)


@dataclass
class SurveyPlan:
    """The cameras that have recordings, and the time of the first frame of any of them."""

    site: Site
    cameras: list[CameraPlan]
    origin: Origin


def make_plan(
    site: Site,
    given: Mapping[str, Sequence[Path]],
    results: Path | None,
    options: TimeOptions,
    say: Callable[[str], None],
) -> SurveyPlan:
    """Find each camera's recordings and their times. `options.start` moves all the cameras together."""
    cameras = [
        CameraPlan(
            site.model_copy(update={"camera": [config], "area": [], "headcount": []}),
            find_recordings(given[config.name], results, config.fps),
            say,
            f"{config.name}: " * (len(given) > 1),
        )
        for config in site.camera
        if config.name in given
    ]
    every = [one for camera in cameras for one in camera.recordings]
    listed, begun = listed_starts(every, options, cameras[0].notes.append), {}
    for camera in cameras:
        try:
            camera.recordings, _ = with_times(camera.recordings, options, camera.notes.append, listed)
        except EdgeMotError as error:
            raise EdgeMotError(f"{camera.prefix}{error}") from None
        if camera.recordings[0].start_time:
            begun[camera.name] = camera.recordings[0].start
    untimed = [camera for camera in cameras if camera.name not in begun]
    if begun and untimed:
        raise EdgeMotError(
            f"the recordings of {next(iter(begun))} say when they began, but those of {untimed[0].name} "
            "do not: give those their times with --starts, or give --joined if all the cameras began together"
        )
    for camera in cameras:
        camera.offset = begun[camera.name] - min(begun.values()) if begun else 0.0
    for camera in untimed if len(cameras) > 1 else ():
        camera.notes.append("all the cameras' recordings are taken to begin together")
    for text in dict.fromkeys(text for camera in cameras for text in camera.notes):
        prefixes = [camera.prefix for camera in cameras if text in camera.notes]
        say(f"note: {''.join(prefixes) * (len(prefixes) < len(cameras))}{text}")
    start = min(begun.values(), default=None) if options.start is None else options.start
    if len(cameras) > 1:
        site, moved = _with_clocks_corrected(site, cameras)
        start = None if start is None else start + moved
    areas = [area.name for area in site.area]
    return SurveyPlan(site, cameras, Origin(site.device_name(or_as_written=True), start, site.zone, areas))


def _with_clocks_corrected(site: Site, cameras: Sequence[CameraPlan]) -> tuple[Site, float]:
    """Move each camera whose `delay` is so long that its clock is wrong. An area allows for shorter ones.

    Returns the site without those delays, and the seconds by which the survey's first frame has moved.
    """
    wrong = {camera.name: camera.delay for camera in site.camera if abs(camera.delay) > SLACK_SECONDS}
    for camera in cameras:
        if delay := wrong.get(camera.name):
            camera.offset -= delay
            camera.note(f"its times are moved by {-delay:+g} s, for its delay")
    first = min(camera.offset for camera in cameras)
    for camera in cameras:
        camera.offset -= first
    configs = [one.model_copy(update={"delay": 0.0}) if one.name in wrong else one for one in site.camera]
    return site.model_copy(update={"camera": configs}), first
