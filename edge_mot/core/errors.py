"""The error that a user can put right."""


class EdgeMotError(Exception):
    """Something is wrong with the input or the machine; the message names the cause and the fix.

    The command line prints it with no traceback. Any other exception is a bug in edge-mot.
    """
