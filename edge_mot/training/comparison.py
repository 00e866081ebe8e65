"""Student beside teacher, each tracking the footage that was held out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from time import perf_counter

from edge_mot.config import CameraConfig, Site
from edge_mot.cues import CueChoice
from edge_mot.offline.table import FRAME
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from edge_mot.pipeline.result import Result
from edge_mot.training.labels.clips import Clip
from edge_mot.training.labels.hindsight import as_labels
from edge_mot.training.labels.matching import Agreement, agreement
from edge_mot.training.labels.teachers import TeacherView
from edge_mot.video import open_source

_SAMPLES = 3
_NOISE = 0.005
_POOR = 0.5


@dataclass(frozen=True)
class Trial:
    """How one detector did."""

    description: str
    agreement: Agreement
    fps: float
    """Of the detector alone."""
    samples: list[Result]


def run_trial(view: TeacherView, clips: list[Clip], class_names: Sequence[str]) -> Trial:
    """Track each clip, from its first labelled frame to its last, with the tracker's defaults."""
    total, seconds, samples = Agreement(), [], []
    models = Models(view.detector, CueChoice.parse(None))
    every = [(number, frame) for number, clip in enumerate(clips) for frame in clip.frames.tolist()]
    shown = {every[int((place + 0.5) * len(every) / _SAMPLES)] for place in range(_SAMPLES)}
    for number, clip in enumerate(clips):
        camera = build_camera(Site(), CameraConfig(name="held out"), models, clip.fps)
        frames = []
        with open_source(clip.pictures, fps=clip.fps) as source:
            for frame in source:
                if frame.index + 1 < clip.frames[0]:
                    continue
                started = perf_counter()
                found = view.detect(frame)
                seconds.append(perf_counter() - started)
                result = camera.track(frame, camera.describe(frame, found))
                frames.append(result.tracks)
                if (number, frame.index + 1) in shown:
                    samples.append(replace(result, class_names=class_names))  # The view renumbers classes.
                if frame.index + 1 == clip.frames[-1]:
                    break
        table = as_labels(frames)
        table[:, FRAME] += clip.frames[0] - 1
        total += agreement(table, clip.table, clip.frames)
    return Trial(view.detector.description, total, 1 / median(seconds), samples)


def verdict(student: Trial, teacher: Trial | None) -> str:
    """In plain words, whether the student is worth using."""
    ours = student.agreement
    lines = []
    if teacher is not None:
        theirs = teacher.agreement
        gaps = {
            "finds objects": ours.f1 - theirs.f1,
            "keeps identities": ours.identity_f1 - theirs.identity_f1,
        }
        worse = [
            f"{what} less well, by {-100 * gap:.1f} points" for what, gap in gaps.items() if gap < -_NOISE
        ]
        lines.append(
            f"The student is WORSE than its teacher: it {', and '.join(worse)}."
            if worse
            else "The student agrees with the labels at least as well as its teacher."
        )
        ratio = student.fps / teacher.fps
        lines.append(
            f"It is {'faster' if ratio >= 1 else 'SLOWER'}: {ratio:.2f} times the teacher's frame rate."
        )
    else:
        lines.append(f"The student's F1 against the labels is {100 * ours.f1:.1f}. It had no teacher.")
    if ours.f1 < _POOR:
        lines.append("It misses or invents most objects: do not use it. Give it more --minutes or footage.")
    return " ".join(lines)
