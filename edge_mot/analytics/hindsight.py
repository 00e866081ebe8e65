"""Counting a recording, in which each object has its final class from the start."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from edge_mot.analytics.counter import Counter
from edge_mot.analytics.identities import MEMORY_SECONDS
from edge_mot.analytics.totals import Occupants, occupants_of
from edge_mot.config.shapes import Shape
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation


class Hindsight:
    """A counter that holds each event back until its track has ended."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self._shapes: dict[tuple[str, str], Shape] = {(shape.kind, shape.name): shape for shape in shapes}
        self._counter = Counter()
        self._counter.count(
            [replace(shape, others=True) for shape in shapes]
        )  # Any class may turn out to count.
        self._held: dict[int, list[Event]] = {}
        self._classes: dict[int, int] = {}
        self._ended: dict[int, float] = {}
        self._last: Observation | None = None

    def update(self, observation: Observation) -> list[Event]:
        """The events whose class is now final. Only each object's own are in order."""
        self._last = observation
        self._classes.update(
            zip(observation.tracks.ids.tolist(), observation.tracks.classes.tolist(), strict=True)
        )
        self._ended |= dict.fromkeys(observation.ended, observation.time)
        for event in self._counter.update(observation):
            self._held.setdefault(event.track_id, []).append(event)
        events = [
            event for key in sorted(self._held.keys() & self._ended.keys()) for event in self._release(key)
        ]
        if observation.ended:
            self._forget(observation.time)
        return events

    def finish(self) -> list[Event]:
        """Those of the objects that are still in view at the end."""
        for event in self._counter.finish():
            self._held.setdefault(event.track_id, []).append(event)
        return [event for key in list(self._held) for event in self._release(key)]

    def occupants(self) -> Occupants:
        return occupants_of(self._relabelled(self._counter.present()))

    def _release(self, track_id: int) -> Iterator[Event]:
        return self._relabelled(self._held.pop(track_id))

    def _relabelled(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            assert self._last is not None
            number = self._classes[event.track_id]
            if label := self._shapes[event.kind, event.name].label(number, self._last.class_name(number)):
                yield replace(event, class_name=label)

    def _forget(self, time: float) -> None:
        """An exit has its entry's ID, however long after that track's end it comes."""
        visiting = self._counter.visiting_ids()
        for key in [key for key, ended in self._ended.items() if time - ended > 2 * MEMORY_SECONDS]:
            if key not in visiting:
                del self._ended[key]
                self._classes.pop(key, None)
