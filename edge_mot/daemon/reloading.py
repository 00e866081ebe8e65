"""Asking a daemon to reload and hearing how that went, which a signal cannot do."""

import logging
import os
import socket
import struct
from contextlib import suppress

from edge_mot.core.errors import EdgeMotError

log = logging.getLogger(__name__)

_DONE = "reloaded"
_CREDENTIALS = struct.Struct("iII")


class ReloadRequests:
    """The daemon's end. A connection from root or from its own user is a request, as their SIGHUP is."""

    def __init__(self) -> None:
        self._asking: list[socket.socket] = []
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.setblocking(False)
        try:
            self._listener.bind(_address(os.getpid()))
            self._listener.listen()
        except OSError as error:  # Containers that share a network may have the same process ID.
            log.warning("reload: cannot listen for edge-mot reload (%s); send SIGHUP", error.strerror)

    def take(self) -> bool:
        """Accept those that have come, and say whether any waits for an answer."""
        with suppress(OSError):  # There are no more.
            while True:
                connection = self._listener.accept()[0]
                if _peer(connection)[1] in (0, os.geteuid()):
                    self._asking.append(connection)
                else:
                    _answer(connection, "only root and the daemon's own user may reload it; use sudo")
        return bool(self._asking)

    def answer(self, error: str | None) -> None:
        while self._asking:
            _answer(self._asking.pop(), error or _DONE)

    def close(self) -> None:
        self.answer("the daemon stopped before it had reloaded; see its log")
        self._listener.close()


def request_reload(pid: int) -> None:
    """Wait until the daemon with this process ID has reloaded. Raises EdgeMotError with its reason not to."""
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(_address(pid)) or _peer(connection)[0] != pid:
            raise EdgeMotError(f"no edge-mot serve is listening as process {pid}")
        with connection.makefile(encoding="utf-8", errors="replace") as file:
            answer = file.read()
    if answer != _DONE:
        raise EdgeMotError(answer or "the daemon ended before it answered; see its log")


def _address(pid: int) -> str:
    """An abstract one needs no folder, and is found without the config, which may be broken."""
    return f"\0edge-mot/reload/{pid}"


def _peer(connection: socket.socket) -> tuple[int, int]:
    """The other end's process and user."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    pid, user, _ = _CREDENTIALS.unpack(credentials)
    return pid, user


def _answer(connection: socket.socket, text: str) -> None:
    with connection, suppress(OSError):  # It may have given up.
        connection.send(text.encode(errors="replace"), socket.MSG_DONTWAIT)
