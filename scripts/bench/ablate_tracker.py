"""What each of the tracker's mechanisms is worth: the HOTA that is lost without it, on each set."""

import dataclasses

import numpy as np
from accuracy_sets import SETS, load_set, print_header, print_row, tracker_with, without_camera_motion
from fast_hota import combined
from fit_tracker import hota, shaken, truths

from edge_mot.offline.refining import refine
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
    "A cost for a young track": {"youth_cost": 0},
    "Legs behind a nearer object": {"hidden_share": 0},
    "Standing objects keep their whole box": {"standing_seconds": np.inf},
    "Shadows and reflections": {"shadow_share": 0},
    "No match with a box of another size": {"other_area": np.inf},
    "No match at a door": {"door_seconds": np.inf},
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
    pairs = (zip(load_set(name), truths(name), strict=True) for name in SETS)
    return np.array([combined(truth.count_table(run(one)) for one, truth in own) for own in pairs])


def steady_scores(changes):
    return np.mean([[hota(one, name) for name in SETS] for one in shaken(changes)], axis=0)


def print_gain(label, gains):
    print_row(label, *(f"{round(gain, 1) + 0:+.1f}" for gain in gains), f"{gains.mean():+.2f}")


if __name__ == "__main__":
    print_header("HOTA", *SETS, "Mean")
    steady, whole = steady_scores({}), scores(tracked)
    print_row("The tracker", *(f"{score:.1f}" for score in steady), f"{steady.mean():.2f}")
    for label, changes in WITHOUT.items():
        print_gain(label, steady - steady_scores(changes))
    print_gain("Neighbour graph", steady_scores({"neighbour_reach": 5}) - steady)
    print_gain("Camera motion", whole - scores(lambda one: tracked(without_camera_motion(one))))
    cut = [scores(lambda one, on=on: tracked(cut_at_the_edge(one), whole_bodies=on)) for on in (False, True)]
    print_gain("whole_bodies, on boxes cut at the edge", cut[1] - cut[0])
    after = scores(refined)
    print_gain("refine", after - whole)
    print_gain("refine: smoothing", after - scores(lambda one: refined(one, smooth=False)))
    print_gain("refine: short tracks removed", after - scores(lambda one: refined(one, min_length=0)))
    print_gain("refine: merging, and camera motion", after - scores(lambda one: refined(one, merge=False)))
