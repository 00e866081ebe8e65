"""Every constant of the tracker's core. They are the same for all scenes; `Settings` has what users change.

Lengths are in sizes of the box, and times in seconds. Costs are on the scale of an IoU.
scripts/bench/fit_tracker.py tries those in its `STEPS`, and the others are chosen for their meaning. All are
round numbers, and one leaves the value that the fit starts from only if that pays on footage left out.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """The constants of the tracker's core."""

    # The Kalman filter.
    acceleration_x: float = 0.5
    """How much a sideways velocity changes in a second, until the scene's own figure is learnt."""
    acceleration_y: float = 0.15
    """The same, up and down."""
    speed_noise: float = 0.4
    """The variance that a velocity gains in a second, as a share of its square: fast objects brake harder."""
    jitter: float = 0.07
    """The error of a detection's centre at the usual score, and the slack wherever places are compared."""
    weak_noise: float = 4.0
    """A detection with no score at all errs by this many jitters more."""
    first_speed: float = 1.25
    """The speed to expect of a new object, besides the scene's usual speed."""
    velocity_seconds: float = 3.0
    """The time constant with which an unseen object's velocity dies away, at the least."""
    growth_seconds: float = 0.5
    """The same for its rate of growth."""
    outlier_sigmas: float = 2.0
    """A value this many standard deviations from its prediction is an outlier."""
    raw_share: float = 0.5
    """How far the shown box lies from the filter's towards the detection's."""

    # Learning the scene.
    adapt_rate: float = 2.0
    """How fast the process noise follows the innovations, per second."""
    usual_surprise: float = 0.4
    """The mean squared innovation that it aims at, in variances."""
    usual_correlation: float = 0.5
    """The correlation of successive innovations that it aims at."""
    least_noise: float = 0.08
    """The process noise of the calmest scene, and of an object at rest, as a share of the first noise."""
    scene_seconds: float = 5.0
    """The time over which the scene's motion is averaged, and after which a weak, still track fades."""
    few_samples: int = 10
    """Anything that is learnt from fewer observations than this is not relied on yet."""
    most_samples: int = 2000
    """Scores, looks and heights are averaged over about this many observations."""

    # Matching.
    widen: float = 1.5
    """Boxes grow by this many of the prediction's standard deviations before their IoU is taken."""
    min_overlap: float = 0.07
    """The IoU below which a pair is no match."""
    foot_cost: float = 0.3
    """The cost of bottom edges that are a whole height apart."""
    weak_cost: float = 0.5
    """The cost of a detection with no score, or of a track with no ID. The usual score costs nothing."""
    score_cost: float = 0.2
    """The cost of a score that differs by 1 from the track's last few."""
    youth_cost: float = 0.15
    """The cost of a track that was born just now. It has halved after half a second."""
    class_cost: float = 0.8
    """The share of a match's worth that a class loses if the track has never had it."""
    neighbour_reach: float = 0.0
    """How far the neighbour graph looks. It does not pay, so 0 turns it off; 5 turns it on."""
    leap: float = 3.0
    """How far a new object may go between two detections. A step backwards counts this many times."""
    other_area: float = 1.7
    """A box of another class is not a lost track's object if their areas differ by this factor."""
    other_side: float = 1.15
    """Nor is one of the same class, if both its width and its height then differ by this factor."""
    door_seconds: float = 1.0
    """A track that vanished in the open this long ago has left. It can be found again only farther on."""

    # Objects that are partly hidden.
    hidden_share: float = 0.5
    """The share of its missing height that a box gets back if its bottom lies against a nearer one."""
    standing_seconds: float = 1.0
    """An object that has stood for this long keeps its whole box when one side of that falls short."""

    # The frame's edge.
    edge_margin: float = 0.008
    """A side this near the edge, as a share of the frame's longer side, is cut by it."""
    border_bonus: float = 0.03
    """Added to the score of a box that is cut."""
    body_aspect: float = 2.6
    """A person's height over width, for `whole_bodies`."""

    # Birth.
    score_share: float = 0.75
    """A detection is confident from this share of the usual score of its class."""
    least_score: float = 0.3
    """No detection below this score is confident."""
    sure_score: float = 0.55
    """Every detection from this score is confident."""
    travel_gain: float = 2.0
    """The confident score is divided by 1 plus this for each size that a new track goes as predicted."""
    overlap_cost: float = 0.5
    """The share of its score that a new box loses if it lies right on a tracked one of its class."""
    same_object: float = 0.7
    """The IoU above which two boxes are of one object, or a detection is just where it was predicted."""
    confirm_evidence: float = 3.0
    """The evidence that earns an ID. A detection at the usual score gives its odds, score / (1 - score)."""
    still_evidence: float = 13.0
    """The evidence that a thing needs if it has not moved and scores less than `sure_score`."""
    memory_seconds: float = 600.0
    """The half-life of the usual scores, and the time for which a track that has stopped may be weak."""

    # Shadows and reflections.
    shadow_share: float = 0.65
    """A track may be the shadow of another if it scores less than this share of the other's score."""
    shadow_score: float = 0.48
    """No track whose mean score is this or more is a shadow."""
    shadow_reach: float = 1.5
    """The widest gap between a shadow and its object, in the shadow's longer side."""
    step_slack: float = 0.3
    """Two tracks keep step if their velocities differ by less than this share."""
    shadow_sizes: float = 3.0
    """How far a shadow must go alone to be taken for an object, and an object never to be doubted."""
    lone_passers: float = 5.0
    """After this many have passed with no shadow, a weak box of a walker's size beside one is a person."""

    # Undetected tracks.
    missed_runs: float = 3.2
    """A track outlives this many runs of the detector, however slow that is."""
    longest_wait: float = 15.0
    """The longest that a slow detector, flow alone, or rest keeps an undetected track."""
    life_stretch: float = 3.0
    """The most by which a calm scene multiplies `lost_seconds`. Telling looks multiply it by 1 more."""
    rest_radius: float = 0.2
    """An object that stays this near one place has not moved."""
    rest_seconds: float = 2.5
    """One that has not moved for this long is at rest."""
    flicker_seconds: float = 0.1
    """How long a hypothesis box is shown with nothing in front of it, and a track with no ID is kept."""
    hidden_spread: float = 0.175
    """The standard deviation of its place beyond which it is not shown at all."""

    # Cues.
    look_gain: float = 0.5
    """What a match gains from looks that are the same, and loses from a stranger's."""
    look_seconds: float = 1.25
    """The time over which a track's looks are averaged."""
    look_margin: float = 0.12
    """How much less a stranger's cosine is taken to be, until two objects have been seen together."""
    flow_doubt: float = 12.0
    """The filter takes flow's variance this many times, since its errors last from frame to frame."""
    flow_drift: float = 0.75
    """How far a box strays from the filter's smooth path in a second."""
    flow_growth: float = 0.5
    """The share of the growth that flow sees, beyond the filter's, that the shown box takes."""
    flow_overlap: float = 0.15
    """The further IoU that a match needs if flow has followed the track for over `flicker_seconds`."""
    flow_spread: float = 1.5
    """Such a track's place is this many times surer than its filter says, for `hidden_spread`."""
    usual_peak: float = 0.65
    """The strength of a correlation peak above which it says that the object is still there."""
