"""What `edge-mot doctor` reports: what is installed, and whether it works when it is tried."""

from collections.abc import Iterator

from edge_mot.checkup import inventory, trial
from edge_mot.checkup.finding import Finding

__all__ = ["Finding", "examine"]


def examine(backend: str | None = None) -> Iterator[Finding]:
    """Each part in turn. One that is broken does not keep the others from being reported."""
    yield from inventory.system()
    yield from inventory.back_ends(backend)
    yield from inventory.video_libraries()
    yield from inventory.caches()
    yield from trial.run(backend)
