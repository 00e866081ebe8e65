"""Batches of random crops. A step's batch depends on the seed and the step's number alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils import data

from edge_mot.core.types import Image
from edge_mot.training.learning.crowding import crowd
from edge_mot.training.learning.cutouts import cut_out
from edge_mot.training.learning.dataset import Dataset, TrainingFrame
from edge_mot.training.learning.out_of_domain import out_of_domain_pictures
from edge_mot.training.learning.randomise import Randomiser

_ON_OBJECTS = 0.7
"""The share of crops that are placed on an object. The others fall anywhere, and teach the background."""
_LEAST_INSIDE, _LEAST_OF_WHOLE_CLASS = 0.7, 0.2
"""An object of which a crop shows less is neither taught nor held against the network."""
_UNPAIRED = 0.15
"""The share of crops that come as a camera's first frame does, with nothing before."""
_STALE = 0.1
"""The share of pairs whose other frame is from any time at all, as after a camera has dropped out."""
_CHANGED = 0.25
"""The share of crops that are randomised, where they do not come with a copy."""
_PADDING = (114, 114, 114)


class Cropped(NamedTuple):
    """The labels of one square crop, with boxes as corners in it."""

    side: int
    boxes: NDArray[np.float64]
    classes: NDArray[np.int64]
    identities: NDArray[np.int64]
    ignored: NDArray[np.float64]
    frame: NDArray[np.float64]
    """The corners of the picture that it was cut from."""


@dataclass(frozen=True)
class Sampling:
    """The crops that suit a student."""

    side: int
    zooms: tuple[float, float]
    """The least and the most."""
    degrees: float
    """The most that a crop is turned, when randomising."""
    targets: Callable[[Cropped], list[Tensor]]
    """What the student is to say of a crop. It goes to worker processes, so it must not hold the network."""
    whole_class: int = -1
    """A class whose whole box is taught even from a small part, for use at the frame's edge."""
    copies: bool = False
    """When randomising, follow each crop with its changed copy. Otherwise some crops are changed."""
    pairs: bool = False
    """Give each crop of an earlier frame too."""
    out_of_domain: float = 0.0
    """How many out-of-domain pictures come with each labelled crop."""
    crowded: float = 0.0
    """The share of crops in which objects are pasted in front of others. It does not go with `pairs`."""


class TrainingBatch(NamedTuple):
    """Crops and their targets."""

    images: Tensor
    """RGB bytes."""
    previous: Tensor
    """The same crops of an earlier frame."""
    paired: Tensor
    """Whether there is one."""
    targets: list[Tensor]
    """Those that differ in length are padded with zeros."""
    out_of_domain: Tensor
    """Pictures with no labels, made by distorting the footage."""

    def to(self, device: torch.device) -> "TrainingBatch":
        images, previous, paired, out_of_domain = (
            part.to(device) for part in (*self[:3], self.out_of_domain)
        )
        return TrainingBatch(
            images, previous, paired, [part.to(device) for part in self.targets], out_of_domain
        )


class Batches(data.Dataset[TrainingBatch]):
    """An endless series of training batches, indexed by the step's number."""

    def __init__(
        self,
        dataset: Dataset,
        sampling: Sampling,
        crops: int,
        seed: int,
        randomiser: Randomiser | None,
        keep_colours: bool = False,
    ) -> None:
        self._dataset, self._sampling, self._seed, self._randomiser = dataset, sampling, seed, randomiser
        self._crops = crops // 2 if randomiser and sampling.copies else crops
        self._vary_hues = not keep_colours and len(dataset.shown) == 1  # They may tell classes apart.
        counts = np.array([len(example.boxes) for example in dataset.examples])
        self._chances = counts / counts.sum()
        whole = np.arange(len(dataset.class_names)) == sampling.whole_class
        self._least_inside = np.where(whole, _LEAST_OF_WHOLE_CLASS, _LEAST_INSIDE)
        self.cutouts = cut_out(dataset.examples) if sampling.crowded else []

    def __getitem__(self, step: int) -> TrainingBatch:
        random = np.random.default_rng([self._seed, step])
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(random.integers(2**63)))
            samples = [sample for _ in range(self._crops) for sample in self._samples(random)]
        images, previous, paired, targets = zip(*samples, strict=True)
        padded = [pad_sequence(list(part), batch_first=True) for part in zip(*targets, strict=True)]
        count = round(self._sampling.out_of_domain * self._crops)
        out_of_domain = torch.from_numpy(
            out_of_domain_pictures(self._dataset, self._sampling.side, count, random)
        )
        return TrainingBatch(
            torch.stack(images), torch.stack(previous), torch.stack(paired), padded, out_of_domain
        )

    def _samples(self, random: np.random.Generator) -> list[tuple[Tensor, Tensor, Tensor, list[Tensor]]]:
        examples, side = self._dataset.examples, self._sampling.side
        if random.random() < _ON_OBJECTS:
            example = examples[number := random.choice(len(examples), p=self._chances)]
            box = random.choice(example.boxes)
            centre = (box[:2] + box[2:]) / 2 + random.uniform(-0.3, 0.3, 2) * side
        else:
            example = examples[number := int(random.integers(len(examples)))]
            centre = random.uniform(0, example.content)
        warp = self._warp(centre, example, random)
        frames = [example]
        if paired := self._sampling.pairs and example.earlier > 0 and random.random() > _UNPAIRED:
            back = random.integers(len(examples) if random.random() < _STALE else example.earlier) + 1
            frames.append(examples[number - back])
        # Side by side, so that both frames of a pair get the same light and weather.
        strip = np.hstack(
            [cv2.warpAffine(s.image(), warp, (side, side), borderValue=_PADDING) for s in frames]
        )
        labels = self._labels(example, warp)
        if self.cutouts and random.random() < self._sampling.crowded:
            labels = self._crowded(np.asarray(strip, np.uint8), labels, random)
        lit = _recoloured(strip, self._vary_hues, random)
        copies = [torch.from_numpy(cv2.cvtColor(lit, cv2.COLOR_BGR2RGB)).permute(2, 0, 1)]
        if self._randomiser and self._sampling.copies:
            copies.append(self._randomiser(copies[0], self._vary_hues))
        elif self._randomiser and random.random() < _CHANGED:
            copies = [self._randomiser(copies[0], self._vary_hues)]
        targets = self._sampling.targets(labels)
        return [(copy[..., :side], copy[..., -side:], torch.tensor(paired), targets) for copy in copies]

    def _crowded(self, image: Image, labels: Cropped, random: np.random.Generator) -> Cropped:
        boxes, classes = crowd(image, labels.boxes, labels.classes, self.cutouts, self._least_inside, random)
        identities = np.append(labels.identities, np.full(len(boxes) - len(labels.boxes), -1))
        return labels._replace(boxes=boxes, classes=classes, identities=identities)

    def _warp(
        self, centre: NDArray[np.float64], example: TrainingFrame, random: np.random.Generator
    ) -> NDArray[np.float64]:
        """From the example to a crop around `centre`, which reaches only a little past the picture."""
        side, (least, most) = self._sampling.side, np.log(self._sampling.zooms)
        zoom = np.exp(random.triangular(least, 0, most))
        degrees = self._sampling.degrees * random.uniform(-1, 1) if self._randomiser else 0
        margin = np.minimum(0.45 * side / zoom, np.divide(example.content, 2))
        centre = centre.clip(margin, example.content - margin)
        linear = cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2] * [[random.choice([-1, 1])], [1]]
        return np.column_stack([linear, side / 2 - linear @ centre])

    def _labels(self, example: TrainingFrame, warp: NDArray[np.float64]) -> Cropped:
        side = self._sampling.side
        boxes = warp_boxes(example.boxes, warp)
        in_view = warp_boxes(example.boxes.clip(0, example.content * 2), warp)
        inside = _areas(in_view.clip(0, side)) / _areas(in_view).clip(1e-6)
        taught = inside >= self._least_inside[example.classes]
        cut = in_view[(inside > 0) & ~taught].clip(0, side)
        ignored = np.vstack([warp_boxes(example.ignored, warp), boxes[(inside > 0) & ~taught], cut])
        (frame,) = warp_boxes(np.array([(0, 0, *example.content)]), warp)
        return Cropped(
            side, boxes[taught], example.classes[taught], example.identities[taught], ignored, frame
        )


def _recoloured(image: cv2.typing.MatLike, swap: bool, random: np.random.Generator) -> NDArray[np.uint8]:
    """A crop in other light and colours, since the few people's clothes are soon learnt by heart."""
    channels = np.eye(3)[random.permutation(3)] if swap and random.random() < 0.5 else np.eye(3)
    saturation, gain = random.uniform(0.3, 1.5), np.exp(random.uniform(-0.45, 0.35))
    mixing = gain * (saturation * channels + (1 - saturation) / 3)
    return np.asarray(cv2.transform(image, np.column_stack([mixing, np.full(3, random.uniform(-20, 20))])))


def warp_boxes(boxes: NDArray[np.float64], warp: NDArray[np.float64]) -> NDArray[np.float64]:
    """Corners after OpenCV's `warp`. Each is the box of the ellipse within it: objects have no corners."""
    # OpenCV puts whole numbers at the middles of pixels, and boxes put them at the edges.
    centres = ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5) @ warp[:, :2].T + warp[:, 2] + 0.5
    halves = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ (warp[:, :2] ** 2).T)
    return np.hstack([centres - halves, centres + halves])


def _areas(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
