"""A limit on how many cameras work at once."""

from queue import SimpleQueue


class Gate:
    """A semaphore that costs no Python code to pass.

    Threads that wait for the GIL wake each other over and over, and the engine's thread must queue behind
    them all, each time that it needs it. Those that wait here sleep, and are served in turn.
    """

    def __init__(self, places: int) -> None:
        self._free: SimpleQueue[None] = SimpleQueue()
        for _ in range(places):
            self._free.put(None)

    def __enter__(self) -> None:
        self._free.get()

    def __exit__(self, *_: object) -> None:
        self._free.put(None)
