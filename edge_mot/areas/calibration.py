"""Each camera's delay and offset, and whether its ground is wrong, from the objects that cameras share."""

from collections.abc import Sequence

import numpy as np

from edge_mot._areas import Agreement

_SPREADS = np.array([0.5, 0.5, 0.2])
"""What to expect of a camera's offset along x and y, in metres, and of its delay, in seconds."""
_REMEMBERED_SECONDS = 2000.0
"""Of objects, for the average camera. Older evidence gives way to newer, so a change is followed."""
_ENOUGH_SECONDS = 60.0
"""Of moving objects, before a ground is called wrong."""
_LEAST_AGREEMENT = 0.5
"""Right grounds agree on 0.7 to 1 of their objects, and one with x and y exchanged on up to 0.4."""
_LARGEST_OFFSET = 1.5
"""In widths of the objects."""


class Calibration:
    """Reads the sums that the core keeps in an `Agreement`. Cameras are in the order of their `names`."""

    def __init__(self, names: Sequence[str], agreement: Agreement) -> None:
        self._names, self._agreement = names, agreement
        self._firmness = np.diag(np.tile(_SPREADS**-2, len(names)))
        self.estimates = np.zeros((len(names), len(_SPREADS)))
        """For each camera, its offset's x and y, and its delay beyond the configured one."""

    def update(self) -> None:
        sums = self._agreement
        sharing = sums.shared > 0
        if sharing.any():
            estimates = np.linalg.solve(sums.information + self._firmness, sums.pull)
            self.estimates = estimates.reshape(self.estimates.shape)
            # Only differences can be seen, so the median camera is taken to be right: of two, the earlier.
            ordered = np.sort(self.estimates[sharing], axis=0)
            low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
            self.estimates[sharing] -= *(low[:2] + high[:2]) / 2, low[2]
        if sums.shared.sum() > _REMEMBERED_SECONDS * len(self._names):
            for total in sums.information, sums.pull, sums.shared, sums.widths:
                total *= 0.9
        old = sums.chances > _REMEMBERED_SECONDS / 4
        sums.chances[old] *= 0.9
        sums.matches[old] *= 0.9

    def problems(self) -> list[str | None]:
        """For each camera, why its ground seems to be wrong, if it does."""
        sums = self._agreement
        # One way round is enough: a camera may be too far away to find what another has.
        is_judged = sums.chances > _ENOUGH_SECONDS
        is_alike = sums.matches > _LEAST_AGREEMENT * np.maximum(sums.chances, _ENOUGH_SECONDS / 4)
        agrees = is_alike | is_alike.T
        disagrees = (is_judged | is_judged.T) & ~agrees
        # Of two that disagree, the one with less support is named, or both if they have the same.
        support = agrees.sum(axis=1) - disagrees.sum(axis=1)
        is_named = (support < 0) & (disagrees & (support[:, None] <= support)).any(axis=1)
        problems: list[str | None] = []
        for number, offset in enumerate(np.hypot(*self.estimates[:, :2].T)):
            shared, widths = sums.shared[number], sums.widths[number]
            if is_named[number]:
                others = ", ".join(self._names[other] for other in disagrees[number].nonzero()[0].tolist())
                problems.append(f"its ground does not put objects in the same places as that of {others}")
            elif shared > _ENOUGH_SECONDS and offset > _LARGEST_OFFSET * widths / shared:
                problems.append(f"its ground is {offset:.1f} m out from the other cameras'")
            else:
                problems.append(None)
        return problems
