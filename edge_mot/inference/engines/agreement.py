"""Checking that a new engine finds what a reference in FP32 finds. FP16 can overflow, with no error."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge_mot._core import best_candidates
from edge_mot.core.detector import MIN_SCORE
from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.engines.engine import Engine, Tensors
from edge_mot.inference.graph.editing import Tensor
from edge_mot.inference.surgery.detector_graph import DETECTIONS
from edge_mot.kernels import iou_matrix

log = logging.getLogger(__name__)

_CONFIDENT = 0.5
_MIN_IOU = 0.9
_MAX_SCORE_GAP = 0.05
# A last bit can move a quantised value by a whole step, so no two back ends agree closely on such a model.
_QUANTISED_MIN_IOU = 0.8
_QUANTISED_MAX_SCORE_GAP = 0.2
_QUANTISED_SPARED = 1 / 3
_MAX_FEATURE_ERROR = 0.1
_MIN_COSINE = 0.95
QUERIES_SPARED = 1 / 3
"""The share of boxes that may differ in a transformer that picks its own queries. Rounding decides which
make the cut, and each sways the others. An overflow spoils nearly all."""


@dataclass(frozen=True)
class Comparison:
    """The result of comparing two engines on one frame."""

    fault: str | None = None
    conclusive: bool = True


Compare = Callable[[Tensors, Tensors], Comparison]
"""Judges an engine's outputs against the reference's."""


class CheckedEngine(Engine):
    """An engine that is run beside a reference until one frame has settled whether they agree.

    The reference sees a picture of every run until then, since an engine that has gone blind has no boxes
    to check. It sees them singly, so it judges the batching too. Meanwhile a run starts when it is collected.
    """

    def __init__(
        self,
        engine: Engine,
        reference: Engine,
        compare: Compare,
        on_agreement: Callable[[], None],
        on_bad_batch: Callable[[], None],
        fix: str,
    ) -> None:
        self.description, self.batch, self.in_flight = engine.description, engine.batch, engine.in_flight
        self._engine = engine
        self._reference: Engine | None = reference
        self._compare, self._on_agreement, self._fix = compare, on_agreement, fix
        self._on_bad_batch, self._runs = on_bad_batch, 0
        self._waiting: deque[tuple[Sequence[Tensors], int]] = deque()

    def submit(self, items: Sequence[Tensors], camera: int = 0) -> None:
        if self._reference is None:
            return self._engine.submit(items, camera)
        if len(self._waiting) == self.in_flight:
            raise RuntimeError("collect the last run before submitting another")
        return self._waiting.append((items, camera))

    def collect(self) -> Sequence[Tensors]:
        if self._reference is None or not self._waiting:
            return self._engine.collect()
        reference, (items, camera) = self._reference, self._waiting.popleft()
        self._engine.submit(items, camera)
        answers = self._engine.collect()
        self._runs += 1
        item, outputs = items[self._runs % len(items)], answers[self._runs % len(items)]
        reference.submit([item], camera)
        comparison = self._compare(outputs, expected := reference.collect()[0])
        if comparison.conclusive and self.batch > 1:
            comparison = self._compare(self._engine.run(item), expected)
            if not comparison.fault:
                self._check_batches(item, outputs, expected)
        if comparison.fault:
            peer = reference.description
            raise EdgeMotError(f"the new engine disagrees with {peer}: {comparison.fault}; {self._fix}")
        if comparison.conclusive:
            self._settle(reference)
        return answers

    def _check_batches(self, item: Tensors, outputs: Tensors, expected: Tensors) -> None:
        """A picture that is right by itself: as it ran, and in every other place of a full batch."""
        blank = {name: np.zeros_like(values) for name, values in item.items()}
        self._engine.submit(([blank, item] * self.batch)[-self.batch :])
        for found in (outputs, *self._engine.collect()[::-2]):
            if fault := self._compare(found, expected).fault:
                self._on_bad_batch()
                raise EdgeMotError(
                    f"the new engine is wrong in a batch: {fault}; it will run singly from the next start"
                )

    def _settle(self, reference: Engine) -> None:
        log.info("the new engine agrees with %s", reference.description)
        reference.close()
        self._reference = None
        self._on_agreement()
        while self._waiting:
            self._engine.submit(*self._waiting.popleft())

    def close(self) -> None:
        try:
            if self._reference is not None:
                self._reference.close()
        finally:
            self._engine.close()


def compare_detections(
    outputs: Tensors, reference: Tensors, spared: float = 0, quantised: bool = False
) -> Comparison:
    """Whether each side's confident boxes, after NMS, are among the other's candidates.

    Among candidates, because where two boxes on one object nearly tie, rounding decides which NMS keeps.
    A share of them, `spared`, need not be.
    """
    ours, theirs = outputs[DETECTIONS], reference[DETECTIONS]
    if not np.isfinite(ours).all() and np.isfinite(theirs).all():
        return Comparison("its output is not finite")
    min_iou, max_gap = _MIN_IOU, _MAX_SCORE_GAP
    if quantised:
        min_iou, max_gap = _QUANTISED_MIN_IOU, _QUANTISED_MAX_SCORE_GAP
        spared = max(spared, _QUANTISED_SPARED)
    checked = relabelled = 0
    strays = []
    for found, others, fault in ((theirs, ours, "it misses"), (ours, theirs, "it invents")):
        for row in best_candidates(np.ascontiguousarray(found, np.float32), MIN_SCORE):
            if row[4] < _CONFIDENT:
                break
            overlaps = iou_matrix(row[None, :4], others[:, :4])[0]
            matches = (overlaps >= min_iou) & (abs(others[:, 4] - row[4]) <= max_gap)
            if not matches.any():
                box = row[:4].round().astype(int).tolist()
                strays.append(f"{fault} a box of score {row[4]:.2f} at {box}")
                continue
            if len(row) > 6 and not _cosines(row[6:], others[matches, 6:]).max() >= _MIN_COSINE:
                return Comparison("its embeddings differ")
            checked += 1
            relabelled += row[5] not in others[matches, 5]
    if len(strays) > spared * (checked + len(strays)):
        return Comparison(strays[0])
    if 2 * relabelled > checked:  # Two classes can nearly tie as well, but not on most objects.
        return Comparison("it gives other classes")
    if checked == 0:  # The picture may be blank, and a blank picture's features are only rounding.
        return Comparison(conclusive=False)
    return compare_values({name: outputs[name] for name in outputs if name != DETECTIONS}, reference)


def compare_values(outputs: Tensors, reference: Tensors) -> Comparison:
    """Whether each output is the reference's, but for errors that are small beside the values."""
    for name, values in outputs.items():
        error = np.linalg.norm(values - reference[name])
        # At least one in size: a volume against a blank frame is all but zero.
        if not error <= _MAX_FEATURE_ERROR * max(1.0, float(np.linalg.norm(reference[name]))):
            return Comparison(f"its {name.rpartition('/')[2]} values differ")
    return Comparison()


def _cosines(vector: Tensor, others: Tensor) -> Tensor:
    return np.asarray(others @ vector / (np.linalg.norm(others, axis=1) * np.linalg.norm(vector)).clip(1e-12))
