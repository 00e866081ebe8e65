"""`edge-mot doctor`."""

import textwrap
from pathlib import Path

from typer import Exit

from edge_mot.cli.options import Backend

_MARGIN, _WIDTH = 14, 110


def doctor(backend: Backend = None) -> None:
    """Try decoding, detecting, tracking and encoding, and say what to fix. Paste this in a bug report."""
    from edge_mot.checkup import examine

    fixes: dict[str, str] = {}  # One cause may fail several parts.
    for finding in examine(backend):
        # Printed at once, so that a driver that hangs or crashes shows how far it got.
        print(f"{finding.subject:{_MARGIN}}{_wrapped(_public(finding.state))}", flush=True)
        if finding.fix:
            fixes.setdefault(finding.fix, finding.subject)
    lines = (f"  {subject}: {_public(fix)}" for fix, subject in fixes.items())
    print("\nTo fix:" if fixes else "\nNothing needs fixing.", *lines, sep="\n")
    if fixes:
        raise Exit(1)


def _public(text: str) -> str:
    """Without the user's name, which is nobody's business in a bug report."""
    return text.replace(f"{Path.home()}/", "~/")


def _wrapped(text: str) -> str:
    lines = textwrap.wrap(text, _WIDTH - _MARGIN, break_long_words=False, break_on_hyphens=False)
    return f"\n{' ' * _MARGIN}".join(lines)
