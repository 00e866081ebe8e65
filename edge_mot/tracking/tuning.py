"""The tracker's constants, the same for every scene. They are not settings: see `Settings` for those.

Lengths are in box sizes and times in seconds. Gains and costs are on the scale of an IoU.
"""

from dataclasses import dataclass

Four = tuple[float, float, float, float]


@dataclass(frozen=True)
class Tuning:
    # The filter, for centre x, centre y, width and height. The scene adapts the first two.
    acceleration: Four = (0.73, 0.13, 0.45, 0.21)  # process noise
    jitter: Four = (0.053, 0.053, 0.096, 0.068)  # a typical detection's error
    first_speed: Four = (1.0, 0.5, 0.2, 0.13)  # the doubt about a new track's velocity
    speed_noise: float = 0.13  # more process noise for a fast object
    memory: float = 3.0  # how long a velocity lasts
    size_memory: float = 0.4  # and a rate of growth
    memory_adapt: float = 0.39  # the power by which the scene stretches the first
    squareness: float = 0.14  # the share of a box's height that counts in its sideways noise
    weak_noise: float = 4.5  # more measurement noise for a low score,
    covered_noise: float = 0.52  # for a box behind others,
    outlier_noise: float = 0.05  # and for one far from its prediction

    # Learning the scene, and each track's agility. Rates are per second.
    adapt_rate: float = 2.6
    usual_surprise: float = 0.4  # the mean squared innovation to aim at, in variances
    usual_echo: float = 0.45  # the correlation of successive innovations to aim at
    echo_weight: float = 0.88
    least_process: float = 0.073  # the least share of the first process noise
    jitter_rate: float = 0.17
    agility_rate: float = 0.94
    raw_share: float = 0.7  # how far the shown box lies from the filter's towards the detection's
    raw_echo: float = 0.84  # and how much further where the filter trails
    lead_seconds: float = 5.0  # how long that lasts between detections

    # Matching by overlap.
    widen: float = 1.2  # standard deviations by which boxes grow
    vertical: float = 1.0  # how much the overlap of their rows counts
    min_gain: float = 0.07
    foot_cost: float = 0.25  # for feet on another row
    weak_cost: float = 0.44  # for a low score
    score_cost: float = 0.2  # for a score unlike the track's recent ones
    score_rate: float = 0.42
    lost_cost: float = 0.053
    tentative_cost: float = 0.2
    class_cost: float = 0.15  # for another class,
    class_share: float = 0.7  # which also loses this share of the rest

    # The neighbour graph.
    neighbour_reach: float = 5.1
    neighbour_prior: float = 1.5  # as if this many neighbours had stayed put
    neighbour_rematch: float = 0.7  # the share of their shift that is used to match again
    neighbour_carry: float = 0.21  # and to move an undetected track

    # Matching with no overlap.
    leap: float = 3.5  # how far a new track may have gone
    leap_sigmas: float = 2.0  # a miss this large resets the velocity
    young_hits: int = 6  # of a track with no more detections than this
    return_reach: float = 1.2  # how far a lost track may be from its prediction
    return_gate: float = 10.0  # the squared Mahalanobis distance at which a return gains nothing
    return_size: float = 4.2

    # Birth.
    border_bonus: float = 0.046  # added to the score of a box that the frame cuts
    birth_overlap: float = 0.12  # overlap with a tracked box, beyond this,
    birth_overlap_cost: float = 1.0  # comes off a new one's score at this rate
    confirm_base: float = 0.092  # the evidence from a detection of `high_score`; a typical one gives 1 more
    confirm_need: float = 0.6
    tentative_seconds: float = 0.077  # how long an unconfirmed track outlives its last detection

    # Undetected tracks.
    slow_life: float = 0.47  # the power by which a slow scene stretches their life
    hidden_spread: float = 0.18  # the most doubt about its place with which a hypothesis box is shown
    hidden_cover: float = 0.17  # the share of it that must be behind others,
    hidden_free: float = 0.078  # after this long
    in_view: float = 0.15  # the share of a carried box that must be inside the frame

    # Appearance. The weights are for colour, a re-ID network, the detector's features and surroundings.
    look_gain: float = 0.5
    look_lost: float = 0.15  # more for each second that a track is lost
    look_weak: float = 0.45  # less for a weak detection
    look_neutral: float = 0.055  # the likeness that neither helps nor harms
    look_return: float = 4.2
    look_rate: float = 0.94  # how fast a track's looks are renewed
    look_cover: float = 1.6  # and how much slower behind others
    look_life: float = 2.0  # the share by which looks that can be trusted lengthen a lost track's life
    look_strong_weight: Four = (1.0, 1.0, 1.0, 0.0)
    look_weak_weight: Four = (1.0, 1.0, 1.0, 1.0)

    # Flow and correlation.
    flow_gate: float = 9.0  # the squared Mahalanobis distance beyond which flow is doubted
    flow_doubt: float = 12.0  # the filter takes flow's variance this many times, as its errors last
    flow_lost: float = 20.0  # and this many times more for a track that the detector missed
    flow_sway: float = 0.3  # how far a box sways about the filter's smooth path in a second
    flow_size: float = 0.05  # and its size
    flow_hidden: float = 0.5  # how long flow alone keeps an undetected box shown
    peak_noise: float = 0.15  # the error of a correlation peak of full strength
    usual_strength: float = 0.6  # the strength that says nothing of presence
    presence_gain: float = 0.05  # how much a strong correlation peak excuses a weak detection
    presence_shown: float = 0.3  # the strength that keeps a hypothesis box shown
