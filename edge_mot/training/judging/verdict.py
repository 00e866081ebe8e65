"""Whether a student is to be deployed, and why, in plain words."""

import math
from dataclasses import dataclass

from edge_mot.training.judging.scores import CONFIDENCE, Score, difference
from edge_mot.training.judging.trial import Trial

_USABLE = 50.0
"""The detection accuracy below which a student that has no rival is refused."""
_SAME_SPEED = 0.05
_MOST_TIMES = 10


@dataclass(frozen=True)
class Verdict:
    """The judgement of a student."""

    passed: bool
    text: str


def judge(student: Trial, rival: Trial | None, rival_name: str) -> Verdict:
    """A student passes only if it is better beyond the margin. One within it is never called as good.

    It is detection that must be better. Identities can only count against it: one crossing that goes the
    other way moves HOTA by several points, and model-labelled identities are no surer than the student's.
    """
    on = f"on {len(student.score.labelled)} objects that it never saw"
    if rival is None:
        accuracy = student.score.detection()
        text = f"The student has a DetA of {accuracy:.1f} {on}, and no teacher to be compared with."
        if accuracy >= _USABLE:
            return Verdict(True, text)
        return Verdict(False, f"{text} That is under {_USABLE:.0f}: give it more --minutes or footage.")
    gain, margin = difference(student.score, rival.score, Score.detection)
    whole_gain, whole_margin = difference(student.score, rival.score, Score.hota)
    figures = f"DetA {gain:+.1f} ± {margin:.1f} and HOTA {whole_gain:+.1f} ± {whole_margin:.1f}, {on}"
    worse = gain < -margin or whole_gain < -whole_margin
    passed = gain > margin and not worse
    if worse:
        text = f"The student is WORSE than {rival_name}: {figures}. Keep using {rival_name}."
    elif passed:
        text = f"The student detects BETTER than {rival_name}, with {CONFIDENCE:.0%} confidence: {figures}."
    else:
        text = f"The student is NOT SHOWN to be better than {rival_name}, and may be worse: {figures}."
        # The margin falls with the root of the number of objects.
        if gain > 0 and (times := math.ceil(2 * (margin / gain) ** 2)) <= _MOST_TIMES:
            text += f" Footage with about {times} times as many different objects could tell."
        else:
            text += f" Keep using {rival_name}, or try more footage or a stronger --teacher."
    ratio = student.fps / rival.fps
    speed = "about as fast" if abs(ratio - 1) <= _SAME_SPEED else "faster" if ratio > 1 else "SLOWER"
    return Verdict(passed, f"{text} It is {speed}, at {ratio:.2f} times the frame rate.")
