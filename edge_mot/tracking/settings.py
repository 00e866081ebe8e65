"""The tracker's settings."""

import dataclasses
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Settings:
    """What a user may want to change. The defaults suit people and vehicles at 2 frames a second and up."""

    high_score: float | None = None
    """The score that can start a track. By default it is learnt from this detector and scene."""

    low_score: float = 0.1
    """Detections below this are ignored."""

    lost_seconds: float = 1.2
    """How long an undetected object keeps its ID. Slow scenes, rest and telling looks stretch it."""

    hidden_seconds: float = 1.0
    """The longest that a hypothesis box is shown. 0 shows detected objects only."""

    whole_bodies: bool = False
    """Extend a person's box that is cut off by the frame's edge. It needs the frame's size."""

    person_class: int = 0
    """The class that `whole_bodies` applies to. With a model, 0 stands for its class that is named person."""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        """The defaults, but for `values`. An unknown name is a `ValueError`."""
        known = [field.name for field in dataclasses.fields(cls)]
        for name in values:
            if name not in known:
                raise ValueError(f"there is no setting {name!r}; the settings are {', '.join(known)}")
        return cls(**values)

    def __post_init__(self) -> None:
        limits = {"high_score": 1, "low_score": 1, "lost_seconds": 3600, "hidden_seconds": 3600}
        for name, most in limits.items():
            value = getattr(self, name)
            if name == "high_score" and value is None:
                continue
            if (
                isinstance(value, bool)
                or not isinstance(value, numbers.Real)
                or not 0 <= float(value) <= most
            ):
                raise ValueError(f"{name} is {value!r}; it must be a number from 0 to {most}")
        if self.high_score is not None and self.low_score > self.high_score:
            raise ValueError(
                f"low_score is {self.low_score}; it must be at most high_score, {self.high_score}"
            )
        if not isinstance(self.whole_bodies, bool):
            raise ValueError(f"whole_bodies is {self.whole_bodies!r}; it must be true or false")
        if not isinstance(self.person_class, numbers.Integral) or not 0 <= self.person_class < 10**9:
            raise ValueError(f"person_class is {self.person_class!r}; it must be a class number, 0 or more")
