"""The pictures of a survey's recordings, decoded again."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from edge_mot.config import Site
from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image
from edge_mot.offline.survey.shelf import Shelf
from edge_mot.offline.survey.timeline import Timeline
from edge_mot.outputs.privacy import Veil
from edge_mot.video import open_source

_BACKDROP_WIDTH, _BACKDROP_FRAMES, _BACKDROP_SPAN = 960, 9, 270


def footage(
    timeline: Timeline, shelf: Shelf, span: tuple[float, float], fps: float | None
) -> Iterator[tuple[Frame, Detections]]:
    """The frames of a span, on the timeline's clock, with all that was detected in them."""
    for piece in timeline.pieces:
        if piece.first_new < span[1] and piece.end > span[0]:
            # The survey has told of any fault in it.
            with suppress(EdgeMotError), open_source(piece.recording.path, fps=fps) as source:
                for frame, kept in zip(source, shelf.frames(piece.recording), strict=False):
                    if (time := piece.place(frame.time)) is not None and time >= span[0]:
                        if time > span[1]:
                            return
                        frame.time = time
                        yield frame, kept.detections


def backdrop(site: Site, timeline: Timeline, shelf: Shelf) -> Image:
    """The scene without what moves in it, from the middle recording. It is grey if pictures are off."""
    piece, camera = timeline.pieces[len(timeline.pieces) // 2], site.camera[0]
    width, height = next(shelf.frames(piece.recording)).size
    size, samples = (_BACKDROP_WIDTH, max(1, round(_BACKDROP_WIDTH * height / width))), []
    stride = max(1, min(piece.summary.frames, _BACKDROP_SPAN) // _BACKDROP_FRAMES)
    frames = (
        () if site.pictures == "off" else footage(timeline, shelf, (piece.first_new, piece.end), camera.fps)
    )
    for frame, found in islice(frames, 0, stride * _BACKDROP_FRAMES, stride):
        (veil := Veil(site, camera)).note(frame, found)
        samples.append(veil.picture(frame, size))
    return np.sort(samples, axis=0)[len(samples) // 2] if samples else np.full((*size[::-1], 3), 90, np.uint8)
