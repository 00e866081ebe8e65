"""What kind of machine this is, and how its processor is shared."""

import os
import sys
from pathlib import Path

JETSON_RELEASE = Path("/etc/nv_tegra_release")
_MOST_THREADS = 8  # A detector's layers are too small to share among more.
_NICENESS = 5


def is_jetson() -> bool:
    """Whether this is a Jetson, whose GPU is not on the PCI bus and whose libraries come from apt."""
    return JETSON_RELEASE.exists()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def engine_threads(spare_cores: int = 0, engines: int = 1) -> int:
    """A thread for each core but the spare ones, shared among the engines, up to the most that help."""
    return min(max(1, (usable_cores() - spare_cores) // engines), _MOST_THREADS)


def give_way() -> None:
    """Put this thread, and those that it starts, behind the ones that have a deadline."""
    if sys.platform == "linux":  # Elsewhere it would apply to the whole process.
        os.nice(_NICENESS)
