"""Every constant of the tracker's core. They are the same for all scenes; `Settings` has what users change.

Lengths are in sizes of the box, and times in seconds. Costs are on the scale of an IoU.
scripts/bench/fit_tracker.py searches those in its `RANGES`, and the others are chosen for their meaning.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # The Kalman filter.
    acceleration_x: float = 0.25
    """How much a sideways velocity changes in a second, until the scene's own figure is learnt."""
    acceleration_y: float = 0.14
    """The same, up and down."""
    speed_noise: float = 0.4
    """The variance that a velocity gains in a second, as a share of its square: fast objects brake harder."""
    jitter: float = 0.076
    """The error of a detection's centre, at the usual score."""
    weak_noise: float = 4.2
    """A detection with no score at all errs by this many jitters more."""
    first_speed: float = 1.4
    """The speed to expect of a new object, besides the scene's usual speed."""
    velocity_seconds: float = 2.3
    """The time constant with which an unseen object's velocity dies away, at the least."""
    growth_seconds: float = 0.97
    """The same for its rate of growth."""
    outlier_sigmas: float = 2.1
    """A value this many standard deviations from its prediction is an outlier."""
    raw_share: float = 0.62
    """How far the shown box lies from the filter's towards the detection's."""

    # Learning the scene.
    adapt_rate: float = 2.3
    """How fast the process noise follows the innovations, per second."""
    usual_surprise: float = 0.47
    """The mean squared innovation that it aims at, in variances."""
    usual_correlation: float = 0.49
    """The correlation of successive innovations that it aims at."""
    least_noise: float = 0.028
    """The process noise of the calmest scene, and of an object at rest, as a share of the first."""
    scene_seconds: float = 5.0
    """The time over which the scene's motion is averaged, and after which a weak, still track fades."""
    few_samples: int = 10
    """Anything that is learnt from fewer observations than this is not relied on yet."""
    most_samples: int = 2000
    """Scores, looks and heights are averaged over about this many observations."""

    # Matching.
    widen: float = 1.8
    """Boxes grow by this many of the prediction's standard deviations before their IoU is taken."""
    min_overlap: float = 0.088
    """The IoU below which a pair is no match."""
    foot_cost: float = 0.48
    """The cost of bottom edges that are a whole height apart."""
    weak_cost: float = 0.67
    """The cost of a detection with no score. One with the usual score has none."""
    score_cost: float = 0.21
    """The cost of a score that differs by 1 from the track's last few."""
    tentative_cost: float = 0.65
    """The cost of a track that is not confirmed, in place of that for a low score."""
    class_cost: float = 0.8
    """The share of a match's worth that a class loses if the track has never had it."""
    neighbour_reach: float = 0.0
    """How far the neighbour graph looks. It does not pay, so 0 turns it off; 5 turns it on."""
    leap: float = 3.0
    """How far a new object may go between two detections. A step backwards counts this many times."""

    # The frame's edge.
    edge_margin: float = 0.008
    """A side this near the edge, as a share of the frame's longer side, is cut by it."""
    border_bonus: float = 0.041
    """Added to the score of a box that is cut."""
    body_aspect: float = 2.6
    """A person's height over width, for `whole_bodies`."""

    # Birth.
    score_share: float = 0.75
    """A detection is confident from this share of the usual score of its class,"""
    least_score: float = 0.3
    """but never below this score,"""
    sure_score: float = 0.56
    """and always from this one."""
    travel_gain: float = 4.7
    """That bar is divided by 1 plus this for each size that a tentative track has gone just as predicted."""
    overlap_cost: float = 0.58
    """The share of its score that a new box loses if it lies right on a tracked one of its class."""
    same_object: float = 0.7
    """The IoU above which two boxes are of one object."""
    confirm_evidence: float = 3.3
    """The evidence that earns an ID. A detection at the usual score gives its odds, score / (1 - score)."""

    # Undetected tracks.
    missed_runs: float = 3.2
    """A track outlives this many runs of the detector, however slow that is,"""
    longest_wait: float = 15.0
    """up to this time, which is also the longest that flow alone, or rest, keeps one."""
    life_stretch: float = 3.0
    """The most by which a calm scene multiplies `lost_seconds`. Telling looks add as many lives again."""
    rest_radius: float = 0.14
    """An object that stays this near one place"""
    rest_seconds: float = 3.7
    """for this long is at rest."""
    flicker_seconds: float = 0.17
    """How long a hypothesis box is shown with nothing in front of it."""
    hidden_spread: float = 0.16
    """The standard deviation of its place beyond which it is not shown at all."""

    # Cues.
    look_gain: float = 0.55
    """What a match gains from looks that are the same, and loses from a stranger's."""
    look_seconds: float = 1.6
    """The time over which a track's looks are averaged."""
    look_margin: float = 0.12
    """How much less a stranger's cosine is taken to be, until two objects have been seen together."""
    flow_doubt: float = 60.0
    """The filter takes flow's variance this many times, since its errors last from frame to frame."""
    flow_drift: float = 0.3
    """How far a box strays from the filter's smooth path in a second."""
    usual_peak: float = 0.65
    """The strength of a correlation peak above which it says that the object is still there."""
