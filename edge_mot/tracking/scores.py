"""Which detections are confident, for the cues, which may run before the tracker has seen them."""

import numpy as np
from numpy.typing import NDArray

from edge_mot.tracking.tuning import Tuning


def confident(rows: NDArray[np.float64], high_score: float | None) -> NDArray[np.bool_]:
    """Without a `high_score`, the frame's best score stands in for the scene's usual one."""
    sound = np.isfinite(rows).all(axis=1)
    if high_score is None:
        share = Tuning.score_share * float(rows[sound, 4].max(initial=0))
        high_score = min(max(share, Tuning.least_score), Tuning.sure_score)
    chosen: NDArray[np.bool_] = sound & (rows[:, 4] >= high_score)
    return chosen
