"""Student and teacher, each tracking the footage in which some objects were set aside."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from time import perf_counter

import numpy as np

from edge_mot.config import CameraConfig, Site
from edge_mot.core.frame import Frame
from edge_mot.cues import CueChoice
from edge_mot.offline.table import FRAME, Table
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from edge_mot.pipeline.result import Result
from edge_mot.tracking import Tracks
from edge_mot.training.judging.scores import Score, score
from edge_mot.training.judging.split import Split
from edge_mot.training.labels.clips import Clip
from edge_mot.training.labels.offline_tracking import as_labels
from edge_mot.training.labels.teachers import TeacherView
from edge_mot.video import open_source

_SAMPLES = 3


@dataclass(frozen=True)
class Trial:
    """How one detector did."""

    description: str
    score: Score
    fps: float
    """Of the detector alone."""
    samples: list[Result]


@dataclass
class _Record:
    """What one detector has done so far."""

    tables: list[Table] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    samples: list[Result] = field(default_factory=list)


def run_trials(
    views: Mapping[str, TeacherView], split: Split, class_names: Sequence[str], advance: Callable[[], None]
) -> dict[str, Trial]:
    """Track with the tracker's defaults. Detectors take turns on a frame, as a machine's speed drifts."""
    clips = [portion.clip for portion in split.judged]
    every = [(number, frame) for number, portion in enumerate(split.judged) for frame in portion.held_out]
    shown = {every[int((place + 0.5) * len(every) / _SAMPLES)] for place in range(_SAMPLES)}
    records = {name: _Record() for name in views}
    models = {name: Models(view.detector, CueChoice.parse(None)) for name, view in views.items()}
    for number, clip in enumerate(clips):
        cameras = {
            name: build_camera(Site(), CameraConfig(name=name), models[name], clip.fps) for name in views
        }
        tracks: dict[str, list[Tracks]] = {name: [] for name in views}
        for frame in _frames(clip):
            for name, view in views.items():
                view.detector.prepare(frame)  # Or the first to take its turn would pay for converting it.
                started = perf_counter()
                found = view.detect(frame)
                records[name].seconds.append(perf_counter() - started)
                result = cameras[name].track(frame, cameras[name].describe(frame, found))
                tracks[name].append(result.tracks)
                if (number, frame.index + 1) in shown:  # The view renumbers classes.
                    records[name].samples.append(replace(result, class_names=class_names))
            if frame.index + 1 in clip.frames:
                advance()
        for name, record in records.items():
            record.tables.append(as_labels(tracks[name]) + np.eye(8)[FRAME] * (clip.frames[0] - 1))
    return {
        name: Trial(
            views[name].detector.description,
            score(record.tables, split.judged, split.unseen),
            1 / median(record.seconds),
            record.samples,
        )
        for name, record in records.items()
    }


def _frames(clip: Clip) -> Iterator[Frame]:
    """From a clip's first labelled frame to its last."""
    with open_source(clip.pictures, fps=clip.fps) as source:
        for frame in source:
            if frame.index + 1 >= clip.frames[0]:
                yield frame
            if frame.index + 1 == clip.frames[-1]:
                return
