"""Search the tracker's constants.

`refit` goes on from the shipped constants, on all the sets, and prints what it finds.
`left_out` fits once without each kind of footage, from the middle of the ranges, and scores that footage.
"""

import sys
from functools import cache, partial
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from accuracy_sets import (
    FLOORS,
    MOVING,
    SETS,
    SMALL_MODELS,
    VIDEOS,
    load_set,
    print_header,
    print_row,
    run_parts,
    tracker_with,
)
from fast_hota import Truth, combined
from recorded_cues import delayed, every_frame, record

from edge_mot import Tracker

sys.path.append(str(Path(__file__).resolve().parents[2]))
from tests.plain_scenes import SURE, TIMID, plain_scene, with_one_id

RANGES = {
    "acceleration_x": (0.15, 1.5),
    "acceleration_y": (0.05, 0.5),
    "speed_noise": (0.03, 1),
    "jitter": (0.04, 0.12),
    "weak_noise": (1.5, 10),
    "first_speed": (0.4, 4),
    "velocity_seconds": (1, 10),
    "growth_seconds": (0.15, 2),
    "outlier_sigmas": (1.4, 2.8),
    "raw_share": (0.3, 1),
    "adapt_rate": (0.7, 7),
    "usual_surprise": (0.2, 0.8),
    "usual_correlation": (0.25, 0.9),
    "least_noise": (0.02, 0.3),
    "widen": (0.8, 3),
    "min_overlap": (0.02, 0.25),
    "foot_cost": (0.1, 0.8),
    "weak_cost": (0.25, 1),
    "score_cost": (0.05, 0.6),
    "border_bonus": (0.01, 0.1),
    "score_share": (0.6, 0.9),
    "sure_score": (0.5, 0.58),  # Above this, a parked car that scores 0.6 would fade.
    "travel_gain": (0.8, 5),
    "overlap_cost": (0.3, 1),
    "confirm_evidence": (1.8, 4),
    "rest_radius": (0.1, 0.4),
    "rest_seconds": (1, 6),
    "flicker_seconds": (0.05, 0.19),
    "hidden_spread": (0.1, 0.3),
    "look_gain": (0.2, 1.5),
    "look_seconds": (0.4, 4),
    "flow_doubt": (5, 30),
    "flow_drift": (0.3, 2),
}
FOOTAGE = [SETS[:3], ["dancetrack"], ["kitti"], ["cityflow"], ["moving"], SMALL_MODELS]
"""Sets of the same footage are left out together."""
WITH_VIDEO = {"nano": VIDEOS, "moving": [MOVING]}
DELAYS = {"100 ms": 3, "200 ms": 6}
"""The slow detectors, and how many frames each takes."""
GOALS = FLOORS | {"100 ms": 77.3, "200 ms": 74.8}
"""Replayed flow is a little kinder than the real loop's, which must score 77.0 and 74.5."""
CANDIDATES, PARENTS = 16, 6
MARGIN = 0.05
"""A score falls short until it is this far above its floor, and cues this far above boxes alone."""

scene = cache(plain_scene)


@cache
def truths(name):
    return [Truth(sequence) for sequence in load_set(name)]


def boxes_alone(constants, sequence, truth, motions):
    tracker = tracker_with(sequence.fps, sequence.size, **constants)
    frames = zip(sequence.detections, motions, strict=False)
    return truth.count([tracker.update(rows, camera_motion=motion) for rows, motion in frames])


def hota(constants, name):
    if name in DELAYS:
        return combined(slowly_detected(constants, DELAYS[name]))
    pairs = zip(load_set(name), truths(name), strict=True)
    return combined(boxes_alone(constants, one, truth, one.camera_motion) for one, truth in pairs)


def slowly_detected(constants, frames):
    for folder, one, truth in zip(VIDEOS[:2], load_set("nano"), truths("nano"), strict=False):
        tracker = tracker_with(one.fps, one.size, **constants)
        yield truth.count(list(delayed(tracker, record(folder, "det.txt"), one.fps, frames)))


def cue_gains(constants, name):
    for folder, one, truth in zip(WITH_VIDEO[name], load_set(name), truths(name), strict=True):
        cued = every_frame(tracker_with(one.fps, one.size, **constants), record(folder, "nano.txt"))
        yield combined([truth.count(cued)]) - combined([boxes_alone(constants, one, truth, repeat(None))])


def worth(names, generation, constants, lead=1):
    """The mean HOTA above the floors times `lead`, less shortfalls, cues' harm and plain scenes' errors."""
    above = np.array([hota(constants, name) - GOALS[name] - MARGIN for name in names])
    gains = np.array([gain for name in WITH_VIDEO if name in names for gain in cue_gains(constants, name)])
    scenes = [scene(30 * generation + k, TIMID if k % 3 == 0 else SURE) for k in range(30)]
    right = np.concatenate([with_one_id(one, tracker_with(one.fps, one.size, **constants)) for one in scenes])
    shortfall = np.minimum(above, 0).sum() + np.minimum(gains - MARGIN, 0).sum()
    return (lead * above.sum() + 2 * shortfall) / len(names) - 30 * (1 - right.mean())


def rounded(logs):
    return {name: float(f"{value:.2g}") for name, value in zip(RANGES, np.exp(logs), strict=True)}


def fit(names, start, generations, step):
    """An evolution strategy: try mirrored pairs about a centre, and move it to the mean of the best.

    One swap of a long track moves a score by a point, so the centre is a safer answer than a lucky candidate.
    Yields the centre after each generation. `step` is the candidates' deviation, as a share of each range.
    """
    low, high = np.log(list(RANGES.values())).T
    centre, random = np.log([start[name] for name in RANGES]), np.random.default_rng(0)
    weights = np.log((PARENTS + 0.5) / np.arange(1, PARENTS + 1))
    worth(names, 0, start)  # The workers inherit what this loads and compiles.
    with get_context("fork").Pool() as pool:
        for generation in range(generations):
            moves = step * (high - low) * random.normal(size=(CANDIDATES // 2, len(RANGES)))
            tried = np.clip(centre + np.vstack([moves, -moves]), low, high)
            worths = pool.map(partial(worth, names, generation), map(rounded, tried))
            centre = np.average(tried[np.argsort(worths)[::-1][:PARENTS]], axis=0, weights=weights)
            yield rounded(centre)


def polish(start, generations, step):
    """Keep any small change that lifts a score which is under its floor. Much of what that gains is luck."""
    low, high = np.log(list(RANGES.values())).T
    random, judge = np.random.default_rng(0), partial(worth, list(GOALS), 0, lead=0.05)
    best, most = start, judge(start)
    with get_context("fork").Pool() as pool:
        for _ in range(generations):
            moves = step * (high - low) * random.normal(size=(CANDIDATES, len(RANGES)))
            moves *= random.random(moves.shape) < 0.2
            tried = [
                rounded(logs) for logs in np.clip(np.log([best[name] for name in RANGES]) + moves, low, high)
            ]
            for constants, value in zip(tried, pool.map(judge, tried), strict=True):
                if value > most:
                    best, most = constants, value
            yield best


def refit():
    found = {name: getattr(Tracker.tuning, name) for name in RANGES}
    print_header("Search", *GOALS)
    for label, search in ("fit", partial(fit, list(GOALS))), ("polish", polish):
        start = found
        for found in search(start, 20, 0.07):
            print_row(label, *(f"{hota(found, name):.1f}" for name in GOALS))
    print()
    for name, value in found.items():
        print(f"{name}: float = {value}")


def left_out():
    middle = {name: np.sqrt(low * high) for name, (low, high) in RANGES.items()}
    print_header("HOTA", "Shipped", "Left out of the fit", "Not fitted at all")
    for group in FOOTAGE:
        *_, found = fit([name for name in SETS if name not in group], middle, 6, 0.12)
        for name in group:
            print_row(name, *(f"{hota(constants, name):.1f}" for constants in ({}, found, middle)))


if __name__ == "__main__":
    run_parts(__doc__, refit, left_out)
