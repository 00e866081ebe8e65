"""Whether any of the tracker's constants should leave its round value, judged on footage that is left out.

Each constant is tried a step lower and a step higher. A fit takes the steps that pay on the footage that it
sees. There is one fit without each kind of footage, which scores that footage. A step is worth shipping only
if every one of those fits takes it, and it pays on the footage that they left out.
"""

import dataclasses
from functools import cache
from multiprocessing import get_context

import numpy as np
from accuracy_sets import SETS, SMALL_MODELS, VIDEOS, load_set, print_header, print_row, tracker_with
from fast_hota import Truth, combined
from recorded_cues import record, slowly_detected

from edge_mot import Tracker

STEPS = {
    "acceleration_x": (0.25, 0.5, 1),
    "acceleration_y": (0.1, 0.15, 0.3),
    "speed_noise": (0.2, 0.4, 0.8),
    "jitter": (0.05, 0.07, 0.1),
    "weak_noise": (2, 4, 8),
    "first_speed": (0.75, 1.25, 2),
    "velocity_seconds": (1.5, 3, 6),
    "growth_seconds": (0.25, 0.5, 1),
    "raw_share": (0.3, 0.5, 0.7),
    "adapt_rate": (1, 2, 4),
    "usual_surprise": (0.25, 0.4, 0.6),
    "usual_correlation": (0.3, 0.5, 0.7),
    "least_noise": (0.03, 0.08, 0.2),
    "widen": (1, 1.5, 2),
    "min_overlap": (0.03, 0.07, 0.15),
    "foot_cost": (0.15, 0.3, 0.6),
    "weak_cost": (0.3, 0.5, 0.7),
    "score_cost": (0.1, 0.2, 0.4),
    "youth_cost": (0, 0.15, 0.3),
    "hidden_share": (0, 0.5, 0.75),
    "travel_gain": (1, 2, 4),
    "overlap_cost": (0.25, 0.5, 0.75),
    "confirm_evidence": (2, 3, 4),
    "rest_radius": (0.15, 0.2, 0.3),
    "rest_seconds": (1.5, 2.5, 4),
    "flicker_seconds": (0.05, 0.1, 0.18),
    "hidden_spread": (0.125, 0.175, 0.25),
    "look_gain": (0.25, 0.5, 1),
    "flow_doubt": (6, 12, 24),
    "flow_drift": (0.4, 0.75, 1.5),
}
"""A lower value, the round one, and a higher one."""
ROUND = {name: values[1] for name, values in STEPS.items()}
SLOW = {"nano, every 6th frame": ("nano.txt", 3, 6, 0), "200 ms detector": ("det.txt", 2, 6, 6)}
"""With the default cues: the detections, how many of the videos, the detector's stride, and its delay."""
FOOTAGE = [[*SETS[:3], *SMALL_MODELS, *SLOW], ["dancetrack"], ["kitti"], ["cityflow"], ["moving"]]
"""Sets of the same footage are left out together."""
NAMES = [*SETS, *SLOW]
LEAST_GAIN = 0.05
SHAKEN = ("acceleration_x", "acceleration_y", "jitter", "widen", "weak_cost", "foot_cost", "usual_surprise")
SHAKES = np.exp(0.05 * np.random.default_rng(0).normal(size=(2, len(SHAKEN))))


@cache
def truths(name):
    return [Truth(sequence) for sequence in load_set(name)]


def hota(constants, name):
    labelled, counts = "nano" if name in SLOW else name, []
    for number, (one, truth) in enumerate(zip(load_set(labelled), truths(labelled), strict=True)):
        tracker = tracker_with(one.fps, one.size, **constants)
        if name not in SLOW:
            frames = zip(one.detections, one.camera_motion, strict=True)
            counts.append(
                truth.count([tracker.update(rows, camera_motion=motion) for rows, motion in frames])
            )
        elif number < SLOW[name][1]:
            file, _, every, delay = SLOW[name]
            frames = record(VIDEOS[number], file)
            counts.append(truth.count(list(slowly_detected(tracker, frames, one.fps, every, delay))))
    return combined(counts)


def shaken(constants):
    """Four trackers whose constants are a few per cent off. Their mean has less of the luck of one swap."""
    whole = dataclasses.asdict(Tracker.tuning) | constants
    for factors in [*SHAKES, *1 / SHAKES]:
        yield constants | {name: whole[name] * factor for name, factor in zip(SHAKEN, factors, strict=True)}


def steady_scores(constants):
    return np.mean([[hota(one, name) for name in NAMES] for one in shaken(constants)], axis=0)


def fit(gains, seen):
    """The best step of each constant that pays on the sets that are `seen`, and on most of them."""
    columns = [NAMES.index(name) for name in seen]
    best_last = sorted(gains, key=lambda step: gains[step][columns].mean())
    return dict(
        step
        for step in best_last
        if gains[step][columns].mean() > LEAST_GAIN and np.median(gains[step][columns]) > 0
    )


def main():
    steps = [(name, value) for name, values in STEPS.items() for value in values[::2]]
    start = steady_scores(ROUND)  # The workers inherit what this loads and compiles.
    with get_context("fork").Pool() as pool:
        scores = pool.map(steady_scores, [ROUND | dict([step]) for step in steps])
    gains = {step: own - start for step, own in zip(steps, scores, strict=True)}
    fits = [fit(gains, [name for name in NAMES if name not in group]) for group in FOOTAGE]
    rows = {}
    for group, found in zip(FOOTAGE, fits, strict=True):
        for name in group:
            spread = np.ptp([hota(one, name) for one in shaken({})])
            rows[name] = [hota(ROUND | found, name), hota(ROUND, name), hota({}, name), spread]
    rows["Mean of the twelve"] = np.mean([rows[name] for name in SETS], axis=0)
    print_header("HOTA", "Left out of the fit", "Round constants", "Shipped", "Noise")
    for name, row in rows.items():
        print_row(name, *(f"{score:.1f}" for score in row))
    print_header("Step", "Fits that take it", "Mean gain on the sets that those left out", "Worth shipping")
    for name, value in steps:
        left_out = [group for group, found in zip(FOOTAGE, fits, strict=True) if found.get(name) == value]
        if left_out:
            gain = np.mean([gains[name, value][NAMES.index(one)] for group in left_out for one in group])
            is_worth = len(left_out) == len(FOOTAGE) and gain > 0
            print_row(f"{name} = {value}", len(left_out), f"{gain:+.2f}", "yes" if is_worth else "no")


if __name__ == "__main__":
    main()
