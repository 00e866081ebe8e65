"""Which threads give way when the processor is short."""

import os
import sys

_NICENESS = 5


def give_way() -> None:
    """Put this thread, and those that it starts, behind the ones that have a deadline."""
    if sys.platform == "linux":  # Elsewhere it would apply to the whole process.
        os.nice(_NICENESS)
