"""Telling the user how far a long stage has got: a bar on a terminal, and a line a minute in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich import progress
from rich.console import Console

_FIRST_LINE_SECONDS, _LINE_SECONDS = 10, 60

Show = Callable[..., None]
"""Takes the share that is done, the seconds left, and perhaps words to show in place of the share."""


class Progress:
    """A report of progress, on stderr."""

    def __init__(self, logs: bool = True) -> None:
        self._logs = logs
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def say(self, message: str) -> None:
        self._console.print(message)

    @contextmanager
    def stage(self, title: str) -> Iterator[Show]:
        """The bar shows from the first call, and not before: a model's download has a bar of its own."""
        first, last = (
            progress.TextColumn(f"{{task.{part}}}", markup=False) for part in ("description", "fields[to]")
        )
        quiet, due = not self._console.is_terminal, monotonic() + _FIRST_LINE_SECONDS
        bar = progress.Progress(first, progress.BarColumn(), last, console=self._console, transient=True)
        task = bar.add_task(title, total=1, to="")

        def show(share: float, seconds: float, done: str = "") -> None:
            nonlocal due
            clock = f", {int(seconds // 60)}:{int(seconds % 60):02} left" if share < 1 else ""
            left = (done or f"{share:.0%}") + clock
            bar.update(task, completed=share, to=left)
            if not quiet:
                bar.start()
            elif self._logs and monotonic() >= due:
                self.say(f"{title}: {left}")
                due = monotonic() + _LINE_SECONDS

        try:
            yield show
        finally:
            bar.live.stop()

    @contextmanager
    def counting(self, title: str, total: int | None) -> Iterator[Callable[[], None]]:
        """Yield a function to call after each of `total` units of equal work."""
        done, started = 0, monotonic()
        with self.stage(title) as show:

            def advance() -> None:
                nonlocal done
                done, each = done + 1, (monotonic() - started) / (done + 1)
                most = max(total or 0, done)
                show(done / most, (most - done) * each, f"{done}/{total}" if total else str(done))

            yield advance
