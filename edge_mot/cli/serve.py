"""`edge-mot serve` and `edge-mot reload`."""

import logging
import os
from pathlib import Path
from typing import Annotated

from typer import Argument

from edge_mot.cli.options import Backend
from edge_mot.core.errors import EdgeMotError

DEFAULT_CONFIG = Path("/etc/edge-mot/config.toml")
ConfigFile = Annotated[Path, Argument(metavar="CONFIG", help="The TOML file.")]


def serve(path: ConfigFile = DEFAULT_CONFIG, backend: Backend = None) -> None:
    """Track and count on a config's cameras until stopped. Its back end wins, and SIGHUP reloads it."""
    from edge_mot.daemon.signals import Signals

    signals = Signals()
    from edge_mot.daemon.logs import start_logging
    from edge_mot.daemon.serving import Daemon

    start_logging()
    daemon, log, status = Daemon(path, backend, signals), logging.getLogger(__name__), 1
    signals.listening = True
    try:
        daemon.run()
        status = 0
    except (EdgeMotError, OSError) as error:
        log.error("%s", error)
    except Exception:
        log.exception("a fault in edge-mot")
    # All is saved. A stalled camera or a stuck GPU would hold up the interpreter's own way out.
    os._exit(status)


def reload(
    pid: Annotated[int, Argument(metavar="PID", help="The process ID of `edge-mot serve`.")],
) -> None:
    """Have a running daemon read its config again, and fail if it keeps the old one."""
    from edge_mot.daemon.reloading import request_reload

    request_reload(pid)
