"""What each of the tracker's mechanisms is worth: the HOTA that is lost without it, on each set."""

import dataclasses

import numpy as np
from accuracy_sets import SETS, load_set, print_header, print_row, tracker_with, without_camera_motion

from edge_mot.offline.refining import refine
from edge_mot.offline.scoring import combined_hota, count
from edge_mot.offline.sequences import replay

WITHOUT = {
    "Weak detections": {"low_score": 0.3},
    "A cost for weakness, in one assignment": {"weak_cost": 0},
    "Hypothesis boxes": {"hidden_seconds": 0},
    "Lost tracks": {"lost_seconds": 0},
    "Second chance with no overlap": {"leap": 0},
    "Score-dependent noise": {"weak_noise": 0},
    "Score raised at the border": {"border_bonus": 0},
    "Longer life in slow scenes": {"life_stretch": 1},
    "Noise learnt from the scene": {"adapt_rate": 0},
    "Cut sides ignored": {"edge_margin": 0},
    "Objects at rest": {"rest_seconds": np.inf},
    "A cost for feet on another row": {"foot_cost": 0},
    "Boxes widened by their doubt": {"widen": 0},
    "A cost for a change of score": {"score_cost": 0},
    "Birth by evidence, against a high_score of 0.55": {"high_score": 0.55},
}


def tracked(sequence, **changes):
    return replay(sequence, tracker_with(sequence.fps, sequence.size, **changes))


def refined(sequence, merge=True, **options):
    motion = None
    if merge and sequence.camera_motion[1] is not None:
        motion = np.array([np.eye(2, 3), *sequence.camera_motion[1:]])
    return refine(tracked(sequence), sequence.fps, motion, still=None if merge else False, **options)


def cut_at_the_edge(sequence):
    """As a detector that was not trained on whole bodies would give them."""
    most = [*sequence.size, *sequence.size, np.inf, np.inf]
    return dataclasses.replace(sequence, detections=[rows.clip(0, most) for rows in sequence.detections])


def scores(run):
    return np.array(
        [combined_hota(count(run(one), one.truth, hota_only=True) for one in load_set(name)) for name in SETS]
    )


def print_gain(label, gains):
    print_row(label, *(f"{round(gain, 1) + 0:+.1f}" for gain in gains))


if __name__ == "__main__":
    print_header("HOTA", *SETS)
    whole = scores(tracked)
    print_row("The tracker", *(f"{score:.1f}" for score in whole))
    for label, changes in WITHOUT.items():
        print_gain(label, whole - scores(lambda one, changes=changes: tracked(one, **changes)))
    print_gain("Neighbour graph", scores(lambda one: tracked(one, neighbour_reach=5)) - whole)
    print_gain("Camera motion", whole - scores(lambda one: tracked(without_camera_motion(one))))
    cut = [scores(lambda one, on=on: tracked(cut_at_the_edge(one), whole_bodies=on)) for on in (False, True)]
    print_gain("whole_bodies, on boxes cut at the edge", cut[1] - cut[0])
    after = scores(refined)
    print_gain("refine", after - whole)
    print_gain("refine: smoothing", after - scores(lambda one: refined(one, smooth=False)))
    print_gain("refine: short tracks removed", after - scores(lambda one: refined(one, min_length=0)))
    print_gain("refine: merging, and camera motion", after - scores(lambda one: refined(one, merge=False)))
