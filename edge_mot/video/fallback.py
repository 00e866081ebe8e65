"""Trying a hardware decoder, and falling back to FFmpeg's own, with the reason."""

from collections.abc import Callable

from edge_mot.core.errors import EdgeMotError
from edge_mot.video.source import Source

Opener = Callable[[], Source]


def with_fallback(
    in_hardware: Opener, in_software: Opener, why_not: str | None, explain: Callable[[EdgeMotError], str]
) -> Source:
    """`why_not` is a reason, if one is known already, not to try the hardware."""
    for last_try in () if why_not else (False, True):
        try:
            return in_hardware()
        except EdgeMotError as error:
            why_not = explain(error)
        if not last_try:
            # FFmpeg can say why a camera fails. If it does not fail, the camera may only just have come up.
            in_software().close()
    source = in_software()
    source.fallback = why_not
    return source
