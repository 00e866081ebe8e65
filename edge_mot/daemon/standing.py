"""What is still open in a camera or an area, and must be handed to whatever counts there next."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from edge_mot.analytics.totals import Occupants
from edge_mot.core.event import Event
from edge_mot.outputs.store.state import State


class Standing:
    """A place's entries that have had no exit, and its raised alerts.

    The state has them too, but not yet, and not while its disk is full.
    """

    def __init__(self) -> None:
        self._visits: Counter[Event] = Counter()
        self._alerts: dict[str, Event] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.kind == "alert":
                self._alerts[event.name] = event
            elif event.kind == "zone":
                visit = Counter(
                    [Event(event.camera, 0, "zone", event.name, "in", event.class_name, event.track_id)]
                )
                if event.direction == "in":
                    self._visits += visit
                else:
                    self._visits -= visit

    def absentees(self, occupants: Occupants, ids: Collection[int]) -> list[Event]:
        """Exits for the visits beyond each zone's `occupants`: the oldest whose IDs are not among these."""
        exits, room = [], Counter({(zone, c): n for zone, own in occupants.items() for c, n in own.items()})
        for entry in sorted(self._visits.elements(), key=lambda e: (e.track_id not in ids, -e.track_id)):
            room[entry.name, entry.class_name] -= 1
            if room[entry.name, entry.class_name] < 0:
                exits.append(replace(entry, direction="out"))
        return exits

    def events(self) -> list[Event]:
        return [
            *self._visits.elements(),
            *(event for event in self._alerts.values() if event.direction == "raised"),
        ]


def stored_standing(state: State) -> defaultdict[str, Standing]:
    """By the name of each camera and area."""
    standing: defaultdict[str, Standing] = defaultdict(Standing)
    for name, entries in state.visits().items():
        standing[name].add(entries)
    for event in state.raised():
        standing[event.camera].add([event])
    return standing
