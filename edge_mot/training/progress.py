"""Telling the user how far a long stage has got: a bar on a terminal, and a line a minute in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich import progress
from rich.console import Console

_FIRST_LINE_SECONDS, _LINE_SECONDS = 10, 60

Show = Callable[[float, float], None]
"""Takes the share that is done, and the seconds left."""


class Progress:
    """Writes to stderr."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def say(self, message: str) -> None:
        self._console.print(message)

    @contextmanager
    def stage(self, title: str) -> Iterator[Show]:
        text = (
            progress.TextColumn(f"{{task.{part}}}", markup=False) for part in ("description", "fields[to]")
        )
        columns = next(text), progress.BarColumn(), next(text)
        quiet = not self._console.is_terminal
        due = monotonic() + _FIRST_LINE_SECONDS
        with progress.Progress(*columns, console=self._console, transient=True, disable=quiet) as bar:
            task = bar.add_task(title, total=1, to="")

            def show(share: float, seconds: float) -> None:
                nonlocal due
                left = f"{share:.0%}, {int(seconds // 60)}:{int(seconds % 60):02} left"
                bar.update(task, completed=share, to=left)
                if quiet and monotonic() >= due:
                    self.say(f"{title}: {left}")
                    due = monotonic() + _LINE_SECONDS

            yield show

    @contextmanager
    def counting(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        """Yield a function to call after each of `total` units of equal work."""
        done, started = 0, monotonic()
        with self.stage(title) as show:

            def advance() -> None:
                nonlocal done
                done += 1
                show(done / max(total, done), max(0, total - done) * (monotonic() - started) / done)

            yield advance
