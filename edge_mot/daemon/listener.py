"""The web server's socket."""

import socket
from contextlib import suppress
from typing import Any

MOST_CONNECTIONS = 100


class Listener(socket.socket):
    """A listening socket that hangs up on its oldest connection when too many are open.

    So clients that connect and then send nothing can neither use up the descriptors nor keep others out.
    """

    def __init__(self, address: tuple[str, int]) -> None:
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(fileno=socket.create_server(address, family=family).detach())
        self._connections: list[socket.socket] = []

    def accept(self) -> tuple[socket.socket, Any]:
        connection, peer = super().accept()
        self._connections = [*(older for older in self._connections if older.fileno() >= 0), connection]
        if len(self._connections) > MOST_CONNECTIONS:
            with suppress(OSError):
                self._connections.pop(0).shutdown(socket.SHUT_RDWR)
        return connection, peer
