"""Teachers: detectors that look at each frame at several scales and mirrored, and whose boxes are fused."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from ensemble_boxes import weighted_boxes_fusion
from numpy.typing import NDArray

from edge_mot.config import DetectorConfig
from edge_mot.core.classes import class_indices, plain
from edge_mot.core.detections import Detections
from edge_mot.core.detector import MIN_SCORE
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Size
from edge_mot.inference import Detector, open_detector
from edge_mot.inference.models.letterbox import LARGEST_SIDE, size_for
from edge_mot.inference.models.loading import Model, load_model
from edge_mot.inference.surgery.detector_graph import can_resize
from edge_mot.training.choices import Teaching
from edge_mot.training.labels.clips import class_numbers

Rows = NDArray[np.float64]

_PIXELS = 1088 * 608
_LARGER_VIEWS = ((1.3, True), (1.6, False))
"""Each one's scale, and whether it is mirrored."""
_SAME_OBJECT = 0.6
_MARGIN = 4.0
"""The fusion takes boxes from 0 to 1, and ours reach past the frame: by up to this many frames."""


@dataclass(frozen=True)
class TeacherView:
    """One teacher at one scale, plain or mirrored: a view of test-time augmentation."""

    detector: Detector
    numbers: NDArray[np.int64]
    """The student's number for each of the detector's classes, or -1."""
    mirrored: bool = False

    def detect(self, frame: Frame) -> Detections:
        """This view's detections, with the student's class numbers."""
        if self.mirrored:
            frame = Frame.from_image(frame.bgr()[:, ::-1].copy(), frame.index, frame.time)
        self.detector.submit(self.detector.prepare(frame), np.flatnonzero(self.numbers >= 0).tolist())
        found = self.detector.collect()
        rows = found.rows
        rows[:, 5] = self.numbers[rows[:, 5].astype(int)]
        if self.mirrored:
            rows[:, [0, 2]] = frame.size[0] - rows[:, [2, 0]]
        return found


def load_teachers(names: Sequence[str]) -> list[Model]:
    if "motion" in (name.lower() for name in names):
        raise EdgeMotError("the motion detector knows no classes, so it cannot teach; give a model")
    return [load_model(name) for name in names]


def student_classes(teachers: Sequence[Model], classes: Sequence[str] | None) -> tuple[str, ...]:
    """The chosen classes, as the first teacher spells them. Every teacher must know them all."""
    first = teachers[0].recipe.classes
    chosen = [first[number] for number in class_indices(classes or [], first)] or first
    names = tuple({plain(name): " ".join(name.split()) for name in chosen}.values())
    for teacher in teachers:
        for name in sorted(set(map(plain, names)) - set(map(plain, teacher.recipe.classes))):
            raise EdgeMotError(
                f"{teacher.name} has no class {name!r}; choose with --classes what all teachers know"
            )
    return names


def usual_size(frame_size: Size) -> Size:
    """The teachers' input, unless the user gives one."""
    return size_for(frame_size, _PIXELS, 32)


def single_pass(
    stack: ExitStack,
    teacher: str,
    size: Size | None,
    frame_size: Size,
    classes: Sequence[str],
    runtime: DetectorConfig,
) -> TeacherView:
    """A teacher as it would track by itself. `stack` closes it."""
    if size is None and can_resize(load_model(teacher)):
        size = usual_size(frame_size)
    engine = runtime.model_dump(include={"backend", "precision"})
    detector = stack.enter_context(open_detector(teacher, frame_size=frame_size, size=size, **engine))
    return TeacherView(detector, class_numbers(detector.class_names, classes))


def open_views(
    stack: ExitStack, teaching: Teaching, frame_size: Size, classes: Sequence[str], runtime: DetectorConfig
) -> list[TeacherView]:
    """Every view of every teacher. One that cannot be resized sees each frame plain and mirrored.

    The others' single pass is not among them: it is judged by these labels, and would agree with itself.
    """
    views = []
    for teacher in teaching.teachers:
        first = single_pass(stack, teacher, teaching.size, frame_size, classes, runtime)
        views.append(TeacherView(first.detector, first.numbers, mirrored=True))
        if not can_resize(load_model(teacher)):
            views.append(first)
            continue
        fitted = np.multiply(frame_size, min(np.divide(first.detector.size, frame_size)))
        for scale, mirrored in _LARGER_VIEWS:
            width, height = (min(32 * math.ceil(scale * side / 32), LARGEST_SIDE) for side in fitted)
            view = single_pass(stack, teacher, (width, height), frame_size, classes, runtime)
            views.append(TeacherView(view.detector, view.numbers, mirrored))
    return views


def fuse(views: Sequence[Rows], frame_size: Size) -> Rows:
    """Weighted boxes fusion. An object's score is its mean over all the views, those that missed it too."""
    scale = np.multiply(frame_size * 2, 2 * _MARGIN + 1)
    shift = _MARGIN / (2 * _MARGIN + 1)
    boxes, scores, classes = weighted_boxes_fusion(
        [(rows[:, :4] / scale + shift).clip(0, 1) for rows in views],
        [rows[:, 4] for rows in views],
        [rows[:, 5] for rows in views],
        iou_thr=_SAME_OBJECT,
    )
    return np.asarray(np.column_stack([(boxes - shift) * scale, scores, classes])[scores >= MIN_SCORE])
