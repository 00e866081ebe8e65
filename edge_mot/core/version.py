"""This build's version, and the commit that it was made from.

setup.py runs this file before anything is installed, so it imports only the standard library.
"""

import re
import subprocess
from functools import cache
from pathlib import Path

VERSION = "0.3.0"

_STAMP = Path(__file__).with_name("commit.txt")
"""A build, or `git archive`, writes the commit there. In a clone it holds git's placeholder."""
_CLONE = Path(__file__).parents[2]
_DIGITS = 12


@cache
def commit() -> str:
    """The start of the commit's hash, with `-dirty` if tracked files differed from it; or `unknown`."""
    stamp = _STAMP.read_text().strip()
    if stamp.startswith("$"):
        return _commit_of_clone()
    return stamp if stamp.endswith("-dirty") else stamp[:_DIGITS]


def _commit_of_clone() -> str:
    # Unless it is told where the repository is, git refuses to show root's clone to the service's user.
    git = ["git", f"--git-dir={_CLONE / '.git'}", f"--work-tree={_CLONE}", "--no-optional-locks"]
    command = [*git, "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        status = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=20)
    except (OSError, subprocess.SubprocessError):
        return "unknown"
    found = re.search(rb"^# branch\.oid ([0-9a-f]+)$", status, re.MULTILINE)
    is_dirty = any(not line.startswith(b"#") for line in status.splitlines())
    return found[1][:_DIGITS].decode() + "-dirty" * is_dirty if found else "unknown"
