"""Whether a student is to be deployed, and why, in plain words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge_mot.training.judging.scores import CONFIDENCE, Score, difference
from edge_mot.training.judging.trial import Trial

_USABLE = 50.0
"""The detection accuracy below which a student that has no baseline is refused."""
_RECALL_SLACK = 0.1
"""How far a student may be behind in the recall of any one class."""
_BROKEN_IDENTITY = 25.0
"""About the HOTA that an object loses when its track is cut in two."""
_SAME_SPEED = 0.25
"""On a busy machine, two runs of one model differ by up to this much."""
_MOST_TIMES = 10


@dataclass(frozen=True)
class Verdict:
    """The judgement of a student."""

    passed: bool
    text: str


def judge(student: Trial, baselines: Mapping[str, Trial], class_names: Sequence[str]) -> Verdict:
    """A student must be shown to be better than the first baseline, and must not detect worse than another.

    The baselines' keys are what a sentence calls them.
    """
    if not baselines:
        return _alone(student.score)
    (name, baseline), *others = baselines.items()
    verdict = _against(student.score, baseline.score, name, class_names)
    ratio = student.fps / baseline.fps
    speed = "about as fast" if abs(ratio - 1) <= _SAME_SPEED else "faster" if ratio > 1 else "SLOWER"
    text = f"{verdict.text} It is {speed}, at {ratio:.2f} times the frame rate."
    for name, other in others:
        gain, margin = difference(student.score, other.score, Score.detection)
        if verdict.passed and gain < -margin:
            return Verdict(
                False, f"The student is WORSE than {name}: DetA {gain:+.1f} ± {margin:.1f}. Use that."
            )
    return Verdict(verdict.passed, text)


def _against(ours: Score, theirs: Score, name: str, class_names: Sequence[str]) -> Verdict:
    """HOTA must be higher by more than its margin. A student within that is never called as good.

    Detection must not be behind, as a student that finds less may keep identities by luck.
    """
    gain, margin = difference(ours, theirs, Score.hota)
    # A few objects may agree closely, and the very next one be lost in a crossing.
    margin = max(margin, _BROKEN_IDENTITY / (len(ours.labelled) + 1))
    detection, detection_margin = difference(ours, theirs, Score.detection)
    figures = (
        f"HOTA {gain:+.1f} ± {margin:.1f} and DetA {detection:+.1f} ± {detection_margin:.1f}, {_on(ours)}"
    )
    if gain < -margin or detection < -detection_margin:
        return Verdict(False, f"The student is WORSE than {name}: {figures}. Keep using {name}.")
    kinds = np.unique(ours.classes)
    missed = [class_names[k] for k in kinds if ours.recall_of(k) < theirs.recall_of(k) - _RECALL_SLACK]
    if gain > margin and detection >= 0 and not missed:
        return Verdict(
            True, f"The student is BETTER than {name}, with {CONFIDENCE:.0%} confidence: {figures}."
        )
    text = f"The student is NOT SHOWN to be better than {name}, and may be worse: {figures}."
    if missed:
        return Verdict(False, f"{text} It finds fewer of {', '.join(missed)}. Keep using {name}.")
    if gain <= 0 or detection < 0:
        return Verdict(False, f"{text} Keep using {name}, or try more objects or more --minutes.")
    # The margin falls with the root of the number of objects.
    if (times := max(2, math.ceil(2 * (margin / gain) ** 2))) <= _MOST_TIMES:
        return Verdict(False, f"{text} Labels of about {times} times as many different objects could tell.")
    return Verdict(False, f"{text} So small a gain takes over {_MOST_TIMES} times as many objects to show.")


def _alone(score: Score) -> Verdict:
    text = (
        f"The student has a DetA of {score.detection():.1f} {_on(score)}, and no teacher to be compared with."
    )
    if score.detection() >= _USABLE:
        return Verdict(True, text)
    return Verdict(False, f"{text} That is under {_USABLE:.0f}: give it more --minutes or footage.")


def _on(score: Score) -> str:
    return f"on {len(score.labelled)} objects that it never saw"
