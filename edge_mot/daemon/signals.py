"""What the daemon has been told by signals. It is quick to import, so that none comes before it listens."""

import signal


class Signals:
    """The handlers only set flags, which the main thread looks at ten times a second."""

    def __init__(self) -> None:
        self.stop = self.reload = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._handle)

    def _handle(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self.reload = True
        else:
            self.stop = True
