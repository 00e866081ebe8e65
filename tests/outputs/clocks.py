"""A system clock that a test sets."""

from edge_mot.outputs.store.clock import SystemClock


class SetClock(SystemClock):
    """It shows the true time plus `error`. With `has_server`, it is confirmed while it is right."""

    def __init__(self, true, error=0.0, has_server=False):
        self.true, self.error, self.has_server = true, error, has_server

    def advance(self, seconds):
        self.true += seconds

    def wall(self):
        return self.true + self.error

    def steady(self):
        return self.true - 1.7e9

    def is_synchronised(self):
        return self.has_server and not self.error
