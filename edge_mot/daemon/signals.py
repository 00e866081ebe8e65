"""What the daemon has been told by signals. It is quick to import, so that none comes before it listens."""

import os
import signal


class Signals:
    """The handlers only set flags, which the main thread looks at ten times a second."""

    def __init__(self) -> None:
        self.stop = self.reload = False
        self.listening = False
        """Until the main thread says that it looks, there is nothing to save, and a stop is immediate."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._handle)

    def _handle(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self.reload = True
        elif self.listening:
            self.stop = True
        else:
            os._exit(0)
