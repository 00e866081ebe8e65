"""Detected recordings laid end to end as one stream, in seconds from its first frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import Literal, NamedTuple

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.survey.detection_cache import RecordingSummary
from edge_mot.offline.survey.recordings import SLACK_SECONDS, Recording

_LEAP_SECONDS, _LONG_LEAP_SECONDS = 60.0, 3600.0
_NO_RECORDING = "there is no recording"

Leaps = Literal["close", "keep"]
"""What the user says to do with a skip of over a minute in a file's timestamps."""


class Segment(NamedTuple):
    """A recording, with its place on the timeline."""

    recording: Recording
    summary: RecordingSummary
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


class UntrackedSpan(NamedTuple):
    """A span of untracked time, with its reason."""

    start: float
    end: float
    reason: str


@dataclass
class SurveyTimeline:
    """A camera's recordings in order. Every moment up to `end` is in a segment, or untracked, or both."""

    segments: list[Segment] = field(default_factory=list)
    untracked: list[UntrackedSpan] = field(default_factory=list)
    end: float = 0.0

    def tracked(self) -> Iterator[tuple[float, float]]:
        """The spans that were tracked."""
        start = 0.0
        for span in sorted([*self.untracked, UntrackedSpan(self.end, self.end, "")]):
            if span.start > start:
                yield start, span.start
            start = max(start, span.end)

    def has_footage(self, start: float, end: float) -> bool:
        return any(one.first_new < end and one.end > start for one in self.segments)

    def move(self, seconds: float) -> None:
        """Make it begin later, after a span with no recording."""
        self.segments = [
            one._replace(start=one.start + seconds, first_new=one.first_new + seconds)
            for one in self.segments
        ]
        self.untracked = [
            *[UntrackedSpan(0.0, seconds, _NO_RECORDING)] * (seconds > 0),
            *(UntrackedSpan(start + seconds, end + seconds, why) for start, end, why in self.untracked),
        ]
        self.end += seconds

    def extend(self, end: float) -> None:
        """Make it end no earlier than this, with a span that has no recording."""
        if end > self.end:
            self.untracked.append(UntrackedSpan(self.end, end, _NO_RECORDING))
            self.end = end


def lay_out(
    recordings: Sequence[Recording],
    summaries: Sequence[RecordingSummary],
    note: Callable[[str], None],
    leaps: Leaps | None = None,
) -> SurveyTimeline:
    timeline, first, lengths = SurveyTimeline(), recordings[0].start_time, _LeapFinder(summaries, leaps)
    reached, reason = 0.0, ""  # The end of the last frame, and why there has been none since.
    for recording, summary, following in zip(recordings, summaries, [*recordings[1:], None], strict=True):
        start_time, name = recording.start_time, recording.path.name
        start = (
            start_time.time - first.time if start_time and first and not start_time.follows else timeline.end
        )
        if start_time and -SLACK_SECONDS <= reached - start <= max(SLACK_SECONDS, start_time.resolution):
            start = reached
        room = None
        if start_time and following and following.start_time and not following.start_time.follows:
            room = following.start - start_time.time
        segment = Segment(recording, summary, start, max(start, reached), lengths.leaps(name, summary, room))
        length, fault = segment.end - start, summary.fault
        if room is not None and abs(room - lengths.usual) <= SLACK_SECONDS < room < length / 2:
            fault = f"{name}'s timestamps make it {length:.0f} s long, but the next begins after {room:.0f} s"
            length = room
        elif summary.frames:
            if start > reached:
                timeline.untracked.append(UntrackedSpan(reached, start, reason or _NO_RECORDING))
            if start < reached:  # One of the two has the wrong time, or is another camera's.
                timeline.untracked.append(
                    UntrackedSpan(start, min(reached, segment.end), f"{name} overlaps the file before it")
                )
            for due, came in summary.skips:
                if (due, came) in segment.leaps:
                    note(
                        f"the timestamps of {name} leap by {came - due:.0f} s; its frames are taken to go on"
                    )
                else:
                    timeline.untracked.append(
                        UntrackedSpan(segment.moment(due), segment.moment(came), f"{name} has no frames")
                    )
            timeline.segments.append(segment)
            reached, reason = max(reached, segment.end), ""
        if fault:
            stated = recording.stated_seconds * (not segment.leaps)
            reason, length = fault, max(length, min(stated, room or stated)) or lengths.usual
            is_followed = following is not None and room is None
            if is_followed and not recording.stated_seconds:
                note(f"{name} is taken to be {length:.0f} s long, like the others, so later times may be out")
            note(fault)
        timeline.end = max(reached, start + length)
    if timeline.end > reached:
        timeline.untracked.append(UntrackedSpan(reached, timeline.end, reason))
    return timeline


class _LeapFinder:
    """The test of whether a skip in a file's timestamps is a real gap, or only a leap of its clock."""

    def __init__(self, summaries: Sequence[RecordingSummary], choice: Leaps | None) -> None:
        self._choice = choice
        read = [summary for summary in summaries if summary.frames]
        self._whole = [summary.seconds for summary in read if not summary.skips]
        self._has_others = len(read) > 1 and len(self._whole) >= len(read) / 2
        self.usual = median_low(self._whole or [summary.seconds for summary in read] or [0.0])

    def leaps(self, name: str, summary: RecordingSummary, room: float | None) -> list[tuple[float, float]]:
        """A file's skips in which no time passed. `room` is the time until the next file begins, if known."""
        leaps, length = [], summary.seconds
        for due, came in sorted(summary.skips, key=lambda skip: skip[0] - skip[1]):
            skip = came - due
            if self._choice and skip > _LEAP_SECONDS:
                if self._choice == "close":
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
