"""Every constant of an area's tracker. They are the same for all scenes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AreaTuning:
    acceleration: float = 1.0
    first_speed: float = 2.5
    velocity_seconds: float = 5.0
    across_noise: float = 0.2
    foot_noise: float = 0.05
    head_noise: float = 0.04
    least_noise: float = 0.5
    ground_noise: float = 0.1
    stature_noise: float = 0.1
    stature_seconds: float = 0.5
    noise_rate: float = 0.05
    depth: float = 0.4
    first_offset: float = 0.5
    first_delay: float = 0.25
    settle_seconds: float = 5.0
    match_limit: float = 8.0
    link_bonus: float = 1.0
    lone_link_bonus: float = 5.0
    weak_cost: float = 2.0
    hidden_foot_cost: float = 3.0
    width_cost: float = 2.0
    most_look: float = 3.0
    passes: int = 2
    independent_seconds: float = 0.25
    confirm_evidence: float = 1.0
    most_evidence: float = 4.0
    miss_weight: float = 3.0
    weak_weight: float = 0.5
    birth_share: float = 0.6
    hidden_seconds: float = 0.5
    coast_seconds: float = 1.0
    lost_seconds: float = 5.0
    held_seconds: float = 60.0
    silent_seconds: float = 1.0
    resume_limit: float = 6.0
    heading_seconds: float = 0.4
    twin_sigmas: float = 3.0
    twin_seconds: float = 0.5
    vehicle_width: float = 1.5
