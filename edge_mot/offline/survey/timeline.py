"""Detected recordings laid end to end as one stream, in seconds from its first frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from edge_mot.offline.survey.recordings import Recording
from edge_mot.offline.survey.shelf import Summary

_SLACK_SECONDS = 2.0
"""Two files that are this near follow each other. A name with no seconds may be a minute early."""


class Piece(NamedTuple):
    """A recording's place."""

    recording: Recording
    summary: Summary
    start: float
    first_new: float
    """Its frames before this are of a time that another recording has shown."""

    @property
    def end(self) -> float:
        return self.start + self.summary.seconds

    def place(self, own_time: float) -> float | None:
        """A frame's time in the stream, if it is used. Rounded, it does not depend on the split."""
        time = round(self.start + own_time, 4)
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
    recordings: Sequence[Recording], summaries: Sequence[Summary], note: Callable[[str], None]
) -> Timeline:
    timeline, first = Timeline(), recordings[0].claim
    usual = median([summary.seconds for summary in summaries if summary.frames] or [0])
    reached, excuse = 0.0, ""  # The end of the last frame, and why there has been none since.
    for recording, summary in zip(recordings, summaries, strict=True):
        claim, name = recording.claim, recording.path.name
        start = claim.time - first.time if claim and first else timeline.end
        if claim and -_SLACK_SECONDS <= reached - start <= max(_SLACK_SECONDS, claim.resolution):
            start = reached
        if summary.frames:
            if start > reached:
                timeline.holes.append(Hole(reached, start, excuse or "there is no recording"))
            piece = Piece(recording, summary, start, max(start, reached))
            if start < reached:  # One of the two has the wrong time, or is another camera's.
                timeline.holes.append(
                    Hole(start, min(reached, piece.end), f"{name} overlaps the file before it")
                )
            timeline.pieces.append(piece)
            reached, excuse = max(reached, piece.end), ""
        length = summary.seconds
        if summary.fault:
            excuse, length = summary.fault, max(length, recording.stated_seconds) or usual
            if not claim and not recording.stated_seconds and recording is not recordings[-1]:
                note(f"{name} is taken to be {length:.0f} s long, like the others, so later times may be out")
            note(summary.fault)
        timeline.end = max(reached, start + length)
    if timeline.end > reached:
        timeline.holes.append(Hole(reached, timeline.end, excuse))
    return timeline
