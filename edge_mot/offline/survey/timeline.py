"""Detected recordings laid end to end as one stream, in seconds from its first frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import Literal, NamedTuple

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.survey.recordings import SLACK_SECONDS, Recording
from edge_mot.offline.survey.shelf import Summary

_LEAP_SECONDS, _LONG_LEAP_SECONDS = 60.0, 3600.0

Leaps = Literal["close", "keep"]
"""What the user says to do with a skip of over a minute in a file's timestamps."""


class Piece(NamedTuple):
    """A recording's place."""

    recording: Recording
    summary: Summary
    start: float
    first_new: float
    """Its frames before this are of a time that another recording has shown."""
    leaps: Sequence[tuple[float, float]] = ()
    """The skips in its timestamps in which no time passed."""

    @property
    def end(self) -> float:
        return self.moment(self.summary.seconds)

    def moment(self, own_time: float) -> float:
        return self.start + own_time - sum(came - due for due, came in self.leaps if came <= own_time)

    def place(self, own_time: float) -> float | None:
        """A frame's time in the stream, if it is used. Rounded, it does not depend on the split."""
        time = round(self.moment(own_time), 4)
        return time if time >= round(self.first_new, 4) else None


class Hole(NamedTuple):
    """Some untracked time."""

    start: float
    end: float
    reason: str


@dataclass
class Timeline:
    """Every moment from 0 to `end` is in a piece, or in a hole, or in both."""

    pieces: list[Piece] = field(default_factory=list)
    holes: list[Hole] = field(default_factory=list)
    end: float = 0.0

    def tracked(self) -> Iterator[tuple[float, float]]:
        """The spans between the holes."""
        start = 0.0
        for hole in sorted([*self.holes, Hole(self.end, self.end, "")]):
            if hole.start > start:
                yield start, hole.start
            start = max(start, hole.end)


def lay_out(
    recordings: Sequence[Recording],
    summaries: Sequence[Summary],
    note: Callable[[str], None],
    leaps: Leaps | None = None,
) -> Timeline:
    timeline, first, lengths = Timeline(), recordings[0].claim, _Lengths(summaries, leaps)
    reached, excuse = 0.0, ""  # The end of the last frame, and why there has been none since.
    for recording, summary, following in zip(recordings, summaries, [*recordings[1:], None], strict=True):
        claim, name = recording.claim, recording.path.name
        start = claim.time - first.time if claim and first and not claim.follows else timeline.end
        if claim and -SLACK_SECONDS <= reached - start <= max(SLACK_SECONDS, claim.resolution):
            start = reached
        room = None
        if claim and following and following.claim and not following.claim.follows:
            room = following.start - claim.time
        piece = Piece(recording, summary, start, max(start, reached), lengths.leaps(name, summary, room))
        length, fault = piece.end - start, summary.fault
        if room is not None and abs(room - lengths.usual) <= SLACK_SECONDS < room < length / 2:
            fault = f"{name}'s timestamps make it {length:.0f} s long, but the next begins after {room:.0f} s"
            length = room
        elif summary.frames:
            if start > reached:
                timeline.holes.append(Hole(reached, start, excuse or "there is no recording"))
            if start < reached:  # One of the two has the wrong time, or is another camera's.
                timeline.holes.append(
                    Hole(start, min(reached, piece.end), f"{name} overlaps the file before it")
                )
            for due, came in summary.skips:
                if (due, came) in piece.leaps:
                    note(
                        f"the timestamps of {name} leap by {came - due:.0f} s; its frames are taken to go on"
                    )
                else:
                    timeline.holes.append(
                        Hole(piece.moment(due), piece.moment(came), f"{name} has no frames")
                    )
            timeline.pieces.append(piece)
            reached, excuse = max(reached, piece.end), ""
        if fault:
            stated = recording.stated_seconds * (not piece.leaps)
            excuse, length = fault, max(length, min(stated, room or stated)) or lengths.usual
            is_followed = following is not None and room is None
            if is_followed and not recording.stated_seconds:
                note(f"{name} is taken to be {length:.0f} s long, like the others, so later times may be out")
            note(fault)
        timeline.end = max(reached, start + length)
    if timeline.end > reached:
        timeline.holes.append(Hole(reached, timeline.end, excuse))
    return timeline


class _Lengths:
    """What the other files say of a skip in one's timestamps: a real gap, or a leap of its clock."""

    def __init__(self, summaries: Sequence[Summary], told: Leaps | None) -> None:
        self._told = told
        read = [summary for summary in summaries if summary.frames]
        self._whole = [summary.seconds for summary in read if not summary.skips]
        self._has_others = len(read) > 1 and len(self._whole) >= len(read) / 2
        self.usual = median_low(self._whole or [summary.seconds for summary in read] or [0.0])

    def leaps(self, name: str, summary: Summary, room: float | None) -> list[tuple[float, float]]:
        """`room` is the time from its start to that of the next file, where that is known."""
        leaps, length = [], summary.seconds
        for due, came in sorted(summary.skips, key=lambda skip: skip[0] - skip[1]):
            skip = came - due
            if self._told and skip > _LEAP_SECONDS:
                if self._told == "close":
                    leaps.append((due, came))
                    length -= skip
                continue
            if room is not None and abs(length - room) <= SLACK_SECONDS:
                break
            if room is None and not self._has_others and skip > _LONG_LEAP_SECONDS:
                raise EdgeMotError(
                    f"the timestamps of {name} skip {skip / 3600:.1f} hours, {due:.0f} s into it, and no "
                    "other file shows whether that time passed. Give --leaps keep if the recording paused, "
                    "or --leaps close if only its clock leapt; nothing is detected again"
                )
            overruns = room is not None and length - room > max(SLACK_SECONDS, min(skip / 2, 10))
            is_then_usual = skip > _LEAP_SECONDS and abs(length - skip - self.usual) <= SLACK_SECONDS
            is_past_belief = room is None and skip > max(_LONG_LEAP_SECONDS, 10 * self.usual)
            if overruns or (self._has_others and (is_then_usual or is_past_belief)):
                leaps.append((due, came))
                length -= skip
        return leaps
