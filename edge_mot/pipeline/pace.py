"""How a job's frames are scheduled."""

from dataclasses import dataclass

from edge_mot.core.errors import EdgeMotError

_MOST_MS = 60_000
_MOST_STRIDE = 10_000


@dataclass(frozen=True)
class Pace:
    """The arguments of `track` that have these names, checked."""

    live: bool | None = None
    budget_ms: float | None = None
    detect_every: int = 1
    simulate_delay_ms: float | None = None

    def __post_init__(self) -> None:
        if self.budget_ms is not None and not 1 <= self.budget_ms <= _MOST_MS:
            raise EdgeMotError(f"--budget must be from 1 to {_MOST_MS} milliseconds, not {self.budget_ms:g}")
        if self.simulate_delay_ms is not None and not 0 <= self.simulate_delay_ms <= _MOST_MS:
            raise EdgeMotError(
                f"--simulate-delay must be from 0 to {_MOST_MS} milliseconds, not {self.simulate_delay_ms:g}"
            )
        if self.detect_every not in range(1, _MOST_STRIDE + 1):
            raise EdgeMotError(f"--detect-every must be from 1 to {_MOST_STRIDE}, not {self.detect_every}")
        if self.live and self.simulate_delay_ms is not None:
            raise EdgeMotError(
                "--live uses the real clock and --simulate-delay a simulated one; give only one"
            )

    @property
    def budget(self) -> float | None:
        """In seconds."""
        return None if self.budget_ms is None else self.budget_ms / 1000

    def is_live(self, source_is_live: bool) -> bool:
        if self.simulate_delay_ms is not None and source_is_live:
            raise EdgeMotError("--simulate-delay replays a file; it cannot be used on a camera")
        return source_is_live if self.live is None else self.live
