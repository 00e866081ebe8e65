"""The constants of an area's tracker. They are the same for all scenes.

Lengths are in widths or heights of the object, so that they suit people and vehicles alike, and times are in
seconds. Costs are logarithms of odds. scripts/bench/areas_fit.py tries those in its `STEPS`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class AreaTuning:
    """The constants of an area's tracker."""

    # Motion.
    acceleration: float = 1.0
    """How much a velocity changes in a second, until the scene's own figure is learnt."""
    rest_share: float = 0.3
    """The share of that change's variance that an object has at rest."""
    first_speed: float = 2.0
    """The speed to expect of a new object."""
    velocity_seconds: float = 5.0
    """The time constant with which a velocity dies away."""

    # The errors of a box, until each camera's own are learnt.
    across_noise: float = 0.2
    """Of its column, in widths."""
    foot_noise: float = 0.05
    """Of its foot, in heights."""
    head_noise: float = 0.03
    """Of its head, in heights."""
    stature_noise: float = 0.1
    """How much an object's height differs from one camera to another."""
    ground_noise: float = 0.1
    """The error of a camera's ground that no offset takes away."""
    depth: float = 0.4
    """How far a wide object's middle is behind its box's foot. An upright one's is less, by its shape."""
    learning_rate: float = 0.05
    """By what share one box may change what has been learnt of these errors."""

    # Cameras that have not yet been compared.
    first_offset: float = 0.3
    """The error to expect of a camera's ground."""
    first_delay: float = 0.25
    """And of its time."""
    settle_seconds: float = 5.0
    """The seconds of shared objects that halve the variances of both."""

    # Matching.
    match_limit: float = 8.0
    """The cost of leaving an object with no box."""
    link_bonus: float = 1.0
    """What it is worth that a box continues the camera's track of that object."""
    lone_link_bonus: float = 5.0
    """And so much more, if no other box overlaps it."""
    weak_cost: float = 4.0
    """Of a box with no score at all."""
    doubt_cost: float = 3.0
    """Of an object with no evidence at all."""
    width_cost: float = 4.0
    """Of the square of the difference in width."""
    most_look: float = 3.0
    """The most that one box's looks count, for or against."""
    vehicle_width: float = 1.5
    """In metres. Classes with no names may be confused with each other only in wider objects."""

    # Evidence that an object is there. A tracked box is worth 1.
    independent_seconds: float = 0.25
    """Frames that are closer than this share their errors, and so their votes."""
    confirm_evidence: float = 1.0
    """What gives an object its ID. As much against it takes the ID away."""
    most_evidence: float = 4.0
    miss_weight: float = 2.0
    """The vote against a clear spot, from a camera that always finds what is there."""
    weak_weight: float = 0.5
    """The vote of a detection that no track took."""
    birth_share: float = 0.6
    """The share of a camera's usual score with which such a detection starts a tentative object."""

    # Identity.
    hidden_seconds: float = 1.0
    """How long an object that no camera has is followed. It is shown while something hides it."""
    lost_seconds: float = 5.0
    """How long it keeps its ID and its looks."""
    held_seconds: float = 60.0
    """The same, while a camera's own tracker still holds its track."""
    silent_seconds: float = 1.0
    """A camera with no frame for so long is not waited for."""
    resume_limit: float = 5.0
    """The cost below which a newcomer takes a lost object's ID."""
    heir_bonus: float = 3.0
    """What it is worth there that a camera's track goes from the one to the other."""
    heading_seconds: float = 0.4
    """How long a newcomer is watched first, to know which way it goes."""
    twin_sigmas: float = 2.5
    """Two objects that no one camera has both of are twins, within so many standard deviations."""
    twin_seconds: float = 0.5
    """After so long, twins are joined."""
