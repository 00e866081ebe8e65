"""Messages, the progress bar and Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def say(message: str) -> None:
    """Tell the user something, on stderr."""
    print(message, file=sys.stderr)


@contextmanager
def progress_bar(total: int | None, unit: str = "frames") -> Iterator[Callable[[], None]]:
    """Yield a function to call after each unit of work. The bar shows on a terminal, from the first call."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn(unit + "{task.fields[rate]}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
    )
    task = bar.add_task("", total=total, rate="")
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        if done == 1:  # Not before: a model's download has a bar of its own.
            bar.start()
        if done % 10 == 0:
            bar.update(task, rate=f", {bar.tasks[0].speed or 0:.1f} a second")
        bar.advance(task)

    try:
        yield advance
    finally:
        if done:
            bar.stop()


class Interrupts:
    """Turns Ctrl-C, SIGTERM and a closed terminal into `KeyboardInterrupt`, but never in mid-write."""

    def __init__(self) -> None:
        self.exit_status = 128 + signal.SIGINT
        self._holding = self._pending = False

    @contextmanager
    def caught(self) -> Iterator[None]:
        numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
        if threading.current_thread() is not threading.main_thread():
            numbers = []
        # What the parent ignores stays ignored, as under nohup.
        wanted = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        before = {number: signal.signal(number, self._handle) for number in wanted}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put an interrupt off until the block has ended. A second one is not put off."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
        if self._pending:
            self._pending = False
            raise KeyboardInterrupt

    def _handle(self, number: int, _frame: object) -> None:
        self.exit_status = 128 + number
        if self._holding and not self._pending:
            self._pending = True
        else:
            raise KeyboardInterrupt
