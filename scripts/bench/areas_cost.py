"""The processor time that an area's tracker takes for each moment, with seven cameras and a growing crowd."""

import sys
import time
from pathlib import Path

import numpy as np

from edge_mot.areas import AreaTracker

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests.areas.scenes import around, film, wanderers

SECONDS, REPEATS = 5, 5


def main() -> None:
    for people in 4, 40, 400:
        radius = 1.2 * np.sqrt(max(people, 10))  # The ground grows with the crowd.
        rigs = around(7, radius=2 * radius)
        views = film(rigs, wanderers(people, SECONDS, radius), SECONDS)
        costs = []
        for _ in range(REPEATS):
            tracker = AreaTracker([rig.config() for rig in rigs])
            started = time.process_time()
            moments = [moment for view in views for moment in tracker.add(view)]
            costs.append((time.process_time() - started) / len(moments))
        boxes = sum(len(view.tracks) for view in views) / len(moments)
        print(
            f"{people} people, {len(moments[-1].ids)} objects, {boxes:.0f} boxes: {min(costs) * 1e3:.3f} ms"
        )


if __name__ == "__main__":
    main()
