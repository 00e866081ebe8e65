"""What `align` tells the installer about each camera."""

from collections.abc import Mapping

import numpy as np

from edge_mot.core.types import Array
from edge_mot.offline.align.placing import Obstacle, Placing, Refusal


def describe(name: str, outcomes: Mapping[str, Placing | Refusal], most_delay: float) -> str:
    outcome = outcomes[name]
    if isinstance(outcome, Placing):
        return f"{name}: {_of_placing(outcome)}"
    placed = [own for own in outcomes.values() if isinstance(own, Placing)]
    return f"{name}: NOT PLACED. {_of_refusal(outcome, placed, most_delay)}"


def _of_placing(placing: Placing) -> str:
    view, overlaps = placing.view, placing.overlaps
    if placing.discord is not None:
        return (
            f"its ground DISAGREES with {placing.first}'s by {placing.discord:.1f} m. Delete the "
            "[camera.ground] that is wrong, and run this again."
        )
    text = "its ground is kept." if view.is_given else "placed."
    if not overlaps:
        return f"{text} It was linked to no other camera."
    misses, names = np.concatenate([own.misses for own in overlaps]), ", ".join(own.name for own in overlaps)
    seconds, places = max(own.seconds for own in overlaps), np.vstack([own.places for own in overlaps])
    text += (
        f" It agrees with {names} to {np.median(misses):.2f} m, on {seconds:.0f} s of walking within "
        f"{_extent(places)}."
    )
    if abs(view.delay) >= 0.005:
        way = "later" if view.delay >= 0 else "earlier"
        text += f" Its recording shows things {abs(view.delay):.2f} s {way} than {placing.first}'s."
    return text


def _of_refusal(refusal: Refusal, placed: list[Placing], most_delay: float) -> str:
    if refusal.obstacle is Obstacle.NOBODY_WALKS:
        return (
            "Nobody was tracked walking in its recording. Record again while somebody walks about its view "
            "for a minute, with their feet in the picture."
        )
    if refusal.view is None or refusal.shared is None:
        seen = [
            f"{own.view.name} sees walkers within {_extent(own.view.placed.places[own.view.walks.moving])}"
            for own in placed
            if np.isfinite(own.view.placed.sizes[own.view.walks.moving]).any()
        ]
        return (
            "It shares too few walkers with the cameras that have a ground "
            f"({'; '.join(seen) or 'nobody walks in their recordings'}). Find the floor that it and one of "
            "those both see, and have somebody zigzag over all of that for a minute, with their feet in both "
            f"pictures. Start the recordings within {most_delay:g} s of each other. If the views do not "
            "overlap, measure four points for its [camera.ground] instead."
        )
    x, y = np.median(refusal.view.walks.feet[refusal.shared.rows], axis=0).clip(0, 0.99)
    part = f"{('top', '', 'bottom')[int(3 * y)]} {('left', '', 'right')[int(3 * x)]}".strip() or "middle"
    where = f"within {_extent(refusal.shared.places)}, around the {part} of its picture"
    if refusal.obstacle is Obstacle.ONE_LINE:
        return (
            f"All that it shares with {refusal.shared.name} move along one line, {where}. Record again while "
            "somebody zigzags across that line, as far to each side as both cameras see their feet."
        )
    return (
        f"Several placings fit what it shares with {refusal.shared.name}, since the walks are too few or too "
        f"alike. Record again while somebody walks for a minute {where}, on a route that does not repeat, "
        "with sharp turns and a few stops."
    )


def _extent(places: Array) -> str:
    (left, low), (right, high) = np.nanquantile(places, (0.02, 0.98), axis=0)
    return f"x {left:.1f} to {right:.1f} m and y {low:.1f} to {high:.1f} m"
