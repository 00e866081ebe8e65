"""Placing cameras one after another, each against those that are placed already."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from edge_mot.config.lens import projection_of
from edge_mot.core.types import Array
from edge_mot.offline.align.adjusting import adjust
from edge_mot.offline.align.judging import LEAST_SECONDS, Overlap, breadth, lead, overlap, variety
from edge_mot.offline.align.search import search
from edge_mot.offline.align.views import GroundedView
from edge_mot.offline.align.walks import TICK, Walks

_LEAST_LEAD = 3.0
"""The standard errors by which a placing must beat each rival."""
_LEAST_BREADTH = 1.0
"""In objects' sizes."""
_LEAST_VARIETY = 0.2
_CONVINCING_AGREEMENT = 0.7
"""Strangers in a crowd agree on up to half their samples, by chance."""


class Obstacle(IntEnum):
    """Why a camera cannot be placed. A later one is nearer to success."""

    NOBODY_WALKS = 0
    NOTHING_SHARED = 1
    SEVERAL_FIT = 2
    ONE_LINE = 3


@dataclass(frozen=True)
class Refusal:
    """A camera that could not be placed."""

    obstacle: Obstacle
    view: GroundedView | None = None
    """The best placing, if it shares walkers with another camera."""
    shared: Overlap | None = None


@dataclass(frozen=True)
class Placing:
    """A camera with a ground."""

    view: GroundedView
    first: str
    """The camera that its delay is counted from."""
    overlaps: Sequence[Overlap]
    discord: float | None = None
    """The metres by which its given ground differs from the others', if that is too much."""


def place(
    walks: dict[str, Walks], grounds: dict[str, Array], most_delay: float
) -> dict[str, Placing | Refusal]:
    """Each camera's placing or refusal. `grounds` has the projections of those whose ground is given."""
    outcomes: dict[str, Placing | Refusal] = {
        name: Refusal(
            Obstacle.NOBODY_WALKS if len(own.moving) * TICK < LEAST_SECONDS else Obstacle.NOTHING_SHARED
        )
        for name, own in walks.items()
    }
    for first, projection in grounds.items():
        if isinstance(outcomes[first], Refusal):
            _grow(
                GroundedView(first, walks[first], projection, is_given=True),
                walks,
                grounds,
                most_delay,
                outcomes,
            )
    return outcomes


def _grow(
    first: GroundedView,
    walks: dict[str, Walks],
    grounds: dict[str, Array],
    most_delay: float,
    outcomes: dict[str, Placing | Refusal],
) -> None:
    """Put all that can be reached from one camera on its ground and its clock."""
    views, discords = [first], {}
    waiting = {
        name: own
        for name, own in outcomes.items()
        if isinstance(own, Refusal) and own.obstacle is not Obstacle.NOBODY_WALKS and name != first.name
    }
    for number, _ in enumerate(views):  # The list grows on the way.
        for name in sorted(waiting, key=lambda name: name not in grounds):
            guesses = search(walks[name], views[number].walks, views[number].projection, most_delay)
            found = _choose(
                [
                    GroundedView(name, walks[name], projection_of(m), views[number].delay + d)
                    for m, d in guesses
                ],
                views,
            )
            if isinstance(found, Refusal):
                outcomes[name] = waiting[name] = max(found, waiting[name], key=lambda own: own.obstacle)
                continue
            del waiting[name]
            if name in grounds:
                given = replace(found, projection=grounds[name], is_given=True)
                rows = np.concatenate([own.rows for own in _overlaps(found, views)])
                gaps = np.hypot(*(given.placed.places - found.placed.places)[rows].T)
                if np.median(np.nan_to_num(gaps / found.placed.sizes[rows], nan=np.inf)) < 1.5:
                    found = given
                else:  # The ground that was found stands in for it, so that it misleads no other.
                    discords[name] = float(np.median(np.nan_to_num(gaps, nan=np.inf)))
            views[:] = adjust([*views, found], [name], 3)
    views = adjust(views, [view.name for view in views[1:]], 12) if views[1:] else views
    for view in views:
        if (overlaps := _overlaps(view, views)) or view.name in grounds:
            outcomes[view.name] = Placing(view, first.name, overlaps, discords.get(view.name))


def _overlaps(view: GroundedView, views: Sequence[GroundedView]) -> list[Overlap]:
    """Those that are real, the largest first."""
    found = (overlap(view, other) for other in views if other.name != view.name)
    return sorted((own for own in found if own.is_real), key=lambda own: -own.evidence.sum())


def _choose(guesses: Sequence[GroundedView], placed: Sequence[GroundedView]) -> GroundedView | Refusal:
    """The guess that is clearly the best once all are refined, if that one fixes a ground."""
    refined = [adjust([*placed, guess], [guess.name], 12)[-1] for guess in guesses]
    judged = [(view, [overlap(view, other) for other in placed]) for view in refined]
    judged.sort(key=lambda pair: -sum(own.evidence.sum() for own in pair[1]))
    if not judged or not (real := _overlaps(judged[0][0], placed)):
        return Refusal(Obstacle.NOTHING_SHARED)
    (best, overlaps), rows = judged[0], np.concatenate([own.rows for own in real])
    size = np.median(best.placed.sizes[rows])
    rivals = [
        theirs
        for view, theirs in judged[1:]
        if abs(view.delay - best.delay) > 1
        or not np.median(np.hypot(*(view.placed.places - best.placed.places)[rows].T)) < size
    ]
    is_clear = all(lead(overlaps, rival) >= _LEAST_LEAD for rival in [None, *rivals])
    if not is_clear and real[0].agreement < _CONVINCING_AGREEMENT:
        return Refusal(Obstacle.NOTHING_SHARED)
    if breadth(np.vstack([own.places for own in real])) < _LEAST_BREADTH * size:
        return Refusal(Obstacle.ONE_LINE, best, real[0])
    is_fixed = is_clear and variety(best, placed) >= _LEAST_VARIETY
    return best if is_fixed else Refusal(Obstacle.SEVERAL_FIT, best, real[0])
