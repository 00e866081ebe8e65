"""The table of a survey's plan: each recording's start, length and rate, and where they come from."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from os.path import commonpath, relpath

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.survey.planning import CameraPlan
from edge_mot.offline.survey.recordings import SLACK_SECONDS, Recording
from edge_mot.outputs.tables import Origin

PLAN_COLUMNS = (
    "File",
    "Start",
    "Start from",
    "Length, s",
    "Length from",
    "Rate, fps",
    "Rate from",
    "Before it",
)


def plan_rows(camera: CameraPlan, survey: Origin) -> Iterator[list[str]]:
    recordings, origin = camera.recordings, camera.origin(survey)
    is_rate_given = camera.site.camera[0].fps is not None
    folder = commonpath([one.path.absolute().parent for one in recordings])
    first, reached = recordings[0], 0.0
    is_moved = origin.start is not None and not (first.start_time and abs(first.start - origin.start) < 1e-3)
    mover = "--start or its delay" if camera.prefix else "--start"
    for one in recordings:
        start = one.start - first.start if one.start_time else reached
        source = (
            one.start_time.source
            if one.start_time
            else "nothing"
            if one is first
            else "the end of the file before"
        )
        if is_moved and (one is first or (one.start_time and not one.start_time.follows)):
            source = f"{source}, moved by {mover}" if one.start_time else "--start"
        moment, apart = origin.moment(start), start - reached
        length = "its header" if one.counted_frames is None else f"its {one.counted_frames} frames"
        yield [
            relpath(one.path, folder),
            survey.clock(camera.offset + start) + (f" {moment:%Z}" if moment else ""),
            source,
            f"{one.stated_seconds:.1f}" if one.stated_seconds else "unknown",
            "it cannot be read" if one.fault else "its frames" if is_rate_given else length,
            f"{one.fps:.4g}" if one.fps else "unknown",
            ""
            if one.fault
            else "--fps, or the config"
            if is_rate_given
            else "the file"
            if one.fps
            else "nothing",
            f"{'a gap' if apart > 0 else 'an overlap'} of {abs(apart):.0f} s" * (abs(apart) > SLACK_SECONDS),
        ]
        reached = max(reached, start + one.stated_seconds)


def plan_lines(camera: CameraPlan, survey: Origin) -> Iterator[str]:
    rows = [PLAN_COLUMNS, *plan_rows(camera, survey)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        yield "".join(letter if letter.isprintable() else "?" for letter in line)


def check_rates(recordings: Sequence[Recording]) -> None:
    """Refuse recordings that state no frame rate.

    The names can only suggest a rate, since a gap after each file looks the same as a lower one.
    """
    if not (lacking := [one for one in recordings if not one.fps and not one.fault]):
        return
    rates = [
        one.counted_frames / (following.start - one.start)
        for one, following in pairwise(recordings)
        if not one.fps and one.counted_frames and one.start_time and following.start > one.start
    ]
    hint = f" If a file lasts until the next begins, that is --fps {max(rates):.3g}." if rates else ""
    raise EdgeMotError(
        f"{lacking[0].path} states no frame rate, on which its times and speeds depend: give the recorder's "
        f"with --fps.{hint}"
    )
