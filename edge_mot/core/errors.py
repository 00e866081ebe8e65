"""The error that a user can put right, and notices that are no error."""

import sys


class EdgeMotError(Exception):
    """A fault in the input or the machine. Its message names the cause and the fix.

    The command line prints it with no traceback. Any other exception is a bug in edge-mot.
    """


def say(message: str) -> None:
    """Tell the user something, on stderr."""
    print(message, file=sys.stderr)
