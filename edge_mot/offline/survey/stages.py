"""The progress of a survey's stages, measured in seconds of footage."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from edge_mot.core.progress import Progress


@contextmanager
def timed_stage(progress: Progress, title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the seconds of footage that are done."""
    started = shown = monotonic()
    with progress.stage(title) as show:

        def advance(done: float) -> None:
            nonlocal shown
            if done > 0 and (now := monotonic()) - shown > 0.2:
                share, shown = min(done / total, 1), now
                show(share, (now - started) * (1 - share) / share)

        yield advance
