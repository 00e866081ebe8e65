"""How much of the processor a network may use."""

import os

_MOST_THREADS = 8  # A detector's layers are too small to share among more.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def engine_threads(spare_cores: int = 0) -> int:
    """A thread for each core but the spare ones, up to the most that help."""
    return min(max(1, usable_cores() - spare_cores), _MOST_THREADS)
