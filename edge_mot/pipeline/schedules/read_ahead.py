"""Reading on a thread of its own, a little ahead of the consumer."""

import threading
from collections.abc import Iterable
from queue import SimpleQueue
from typing import Generic, TypeVar

Item = TypeVar("Item")

_PATIENCE_SECONDS = 1.0


class ReadAhead(Generic[Item]):
    """An iterator that stays up to `depth` items ahead. An error arrives after the items before it."""

    def __init__(self, items: Iterable[Item], depth: int) -> None:
        # Two plain queues, since a bounded one runs Python code at every hand-over.
        self._queue: SimpleQueue[Item | BaseException] = SimpleQueue()
        self._room: SimpleQueue[None] = SimpleQueue()
        for _ in range(depth):
            self._room.put(None)
        self._stopped = False
        # A daemon thread, so that a camera which has stalled cannot keep the program from ending.
        self._thread = threading.Thread(target=self._fill, args=(items,), name="edge-mot reader", daemon=True)
        self._thread.start()

    @property
    def ready(self) -> bool:
        """Whether `next` would return at once."""
        return not self._queue.empty()

    def __next__(self) -> Item:
        if self._stopped:
            raise StopIteration
        item = self._queue.get()
        if isinstance(item, BaseException):
            self._stopped = True
            raise item
        self._room.put(None)
        return item

    def close(self) -> None:
        self._stopped = True
        self._room.put(None)  # For the one item that the thread may still put.
        self._thread.join(_PATIENCE_SECONDS)

    def _fill(self, items: Iterable[Item]) -> None:
        iterator = iter(items)
        try:
            while not self._stopped:
                item = next(iterator)
                self._room.get()
                self._queue.put(item)
        except BaseException as end:  # StopIteration too: the consumer raises it in its turn.
            self._queue.put(end)
