"""The `edge-mot` command: its subcommands, and how errors reach the user."""

import io
import logging
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from edge_mot.cli.adapt import adapt
from edge_mot.cli.align import align
from edge_mot.cli.backup import backup, restore
from edge_mot.cli.bench import bench
from edge_mot.cli.build import build
from edge_mot.cli.check import check
from edge_mot.cli.counts import counts
from edge_mot.cli.demo import demo
from edge_mot.cli.doctor import doctor
from edge_mot.cli.eval import evaluate
from edge_mot.cli.refine import refine
from edge_mot.cli.serve import reload, serve
from edge_mot.cli.service import service
from edge_mot.cli.survey import survey
from edge_mot.cli.track import track
from edge_mot.cli.tune import tune
from edge_mot.core.errors import EdgeMotError, say

_COMMANDS = (
    *(demo, track, survey, build, doctor, bench, evaluate, refine, tune, adapt),
    *(serve, reload, check, align, counts, backup, restore, service),
)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in _COMMANDS:
    app.command("eval" if command is evaluate else None)(command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """Multi-object tracking for edge devices."""
    if version:
        from edge_mot.core.version import VERSION, commit

        print(f"edge-mot {VERSION} (commit {commit()})")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
    elif context.invoked_subcommand != "serve":  # The daemon keeps a log of its own.
        # A download or an engine's build can take minutes, and must not look like a hang.
        engines = logging.getLogger("edge_mot.inference")
        engines.setLevel(logging.INFO)
        engines.addHandler(notices := logging.StreamHandler())
        context.call_on_close(lambda: engines.removeHandler(notices))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 1 for bad input, 2 for a bad option, 130 after Ctrl-C.

    With no `arguments` it is the whole program, and may end the process itself.
    """
    status = _run(arguments)
    if arguments is None and any(thread.name.startswith("edge-mot") for thread in threading.enumerate()):
        # One waits for a stalled camera. PyAV could call into Python after that has shut down, and crash.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    return status


def _run(arguments: Sequence[str] | None) -> int:
    # Each failure gets one line of ours, without OpenCV's account of it.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may hold what the locale lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(
            args=arguments, prog_name="edge-mot", standalone_mode=False, help_option_names=["-h", "--help"]
        )
    except typer.TyperException as error:
        return _fail(f"{' '.join(error.format_message().split())} (see --help)", error.exit_code)
    except EdgeMotError as error:
        return _fail(str(error), 1)
    except OSError as error:  # A full disk or a forbidden folder is the machine's fault wherever it is met.
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    return status if isinstance(status, int) else 0


def _fail(message: str, status: int) -> int:
    from edge_mot.core.url import hide_passwords

    # A URL may have been typed in any argument's place, and messages quote their arguments.
    say(f"error: {hide_passwords(message)}")
    return status
