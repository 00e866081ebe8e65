"""Telling systemd how the service is doing."""

import os
import socket
from contextlib import suppress


def notify(*lines: str) -> None:
    """Send assignments such as "READY=1". Outside systemd it does nothing, and it never waits."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    text = "\n".join(" ".join(line.splitlines()) for line in lines)
    address = "\0" + address[1:] if address[0] == "@" else address
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.sendto(text.encode(), socket.MSG_DONTWAIT, address)


def watchdog_period() -> float:
    """Seconds between signs of life: a quarter of what systemd allows."""
    return int(os.environ.get("WATCHDOG_USEC") or 20_000_000) / 4e6
