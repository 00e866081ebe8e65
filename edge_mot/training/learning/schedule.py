"""How long to train, and at what rate.

The rate is level until the last steps, over which it falls to nothing. So a run against the clock need not
know its length until the fall begins, and is then the very run that asking for that many steps would give.
"""

from dataclasses import dataclass

_WARM_UP = 20
_LEVEL = 0.55
"""The share of the steps that come before the fall."""
_PLANNED = 0.95
"""The share of the time that is planned for, in case the machine slows a little."""


@dataclass
class Schedule:
    """A training run's length, progress and learning rate."""

    seconds: float | None
    """The most that training may take."""
    steps: int | None = None
    """Its length, once that is known."""
    step: int = 0
    spent: float = 0.0
    hurried: bool = False
    """The machine slowed during the fall, which had to be made steeper: no number of steps repeats that."""

    @property
    def rate(self) -> float:
        """The share of the full learning rate for the coming step."""
        fall = 1.0 if self.steps is None else (self.steps - self.step) / ((1 - _LEVEL) * self.steps)
        return min(1.0, (self.step + 1) / _WARM_UP) * min(1.0, fall)

    @property
    def over(self) -> bool:
        return self.steps is not None and self.step >= self.steps

    @property
    def seconds_left(self) -> float:
        if self.steps is None:
            return max(0.0, _PLANNED * (self.seconds or 0) - self.spent)
        return (self.steps - self.step) * self.spent / max(self.step, 1)

    def advance(self, seconds: float) -> None:
        """Count a step that took this long."""
        self.step += 1
        self.spent += seconds
        if self.seconds is None:
            return
        if self.steps is None and self.spent >= _LEVEL * _PLANNED * self.seconds:
            self.steps = int(self.step / _LEVEL)
        affordable = max(self.step, int(self.step * self.seconds / self.spent - 0.5))
        if self.steps is not None and self.steps > affordable:
            self.steps, self.hurried = affordable, True
