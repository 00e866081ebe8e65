"""How many workers a site gets, and which of them has each camera."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

from edge_mot.config import DetectorConfig, Site
from edge_mot.config.schema import MAX_WORKERS
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.machine import is_jetson, usable_cores
from edge_mot.inference.engines.gpu import Card, list_cards

_CAMERAS_A_WORKER = 12
"""A core answers this many at 1080p and 30 fps with room to spare, and they are enough to fill a batch."""
_MEMORY_A_WORKER, _CARD_MEMORY_A_WORKER = 4 * 2**30, 2 * 2**30
"""Each has an engine and a CUDA context of its own, and there are twice as many while a new model loads."""


class Machine(NamedTuple):
    """What the workers share."""

    cores: int
    memory: int
    cards: Sequence[Card] = ()
    """The GPUs that the detector can use, if they have memory of their own."""

    @classmethod
    def for_detector(cls, detector: DetectorConfig) -> "Machine":
        cards: Sequence[Card] = ()
        if not is_jetson() and detector.backend != "onnxruntime" and detector.model.lower() != "motion":
            with suppress(EdgeMotError):  # The first worker will say what is wrong.
                cards = list_cards()
        return cls(usable_cores(), psutil.virtual_memory().total, cards)

    def workers_of(self, site: Site) -> int:
        return max(1, min(site.workers or self.workers_for(len(site.camera)), len(site.camera)))

    def workers_for(self, cameras: int) -> int:
        """As many as the cameras need, and one for each GPU, as far as the cores and the memory allow."""
        needed = max(math.ceil(cameras / _CAMERAS_A_WORKER), min(len(self.cards), cameras))
        limits = [self.cores, self.memory // _MEMORY_A_WORKER, MAX_WORKERS]
        if self.cards:
            limits.append(
                len(self.cards) * max(1, min(card.memory for card in self.cards) // _CARD_MEMORY_A_WORKER)
            )
        return max(1, min(needed, *limits))

    def gpu_of(self, worker: int) -> str | None:
        """They take the GPUs in turn. None is whatever the site sees."""
        return self.cards[worker % len(self.cards)].name if len(self.cards) > 1 else None


def place_cameras(names: Sequence[str], workers: int, before: Mapping[str, int]) -> dict[str, int]:
    """Each camera's worker. Those that had one `before` keep it, and the rest go to whichever has fewest."""
    places = {name: before[name] for name in names if before.get(name, workers) < workers}
    loads = [list(places.values()).count(worker) for worker in range(workers)]
    for name in names:
        if name not in places:
            places[name] = loads.index(min(loads))
            loads[places[name]] += 1
    return places
