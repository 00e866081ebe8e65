"""The pictures of a survey's recordings, decoded again."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import cv2
import numpy as np

from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.scaling import scale_image
from edge_mot.core.types import Image
from edge_mot.offline.survey.tracking import DetectedCamera
from edge_mot.outputs.privacy import PrivacyFilter
from edge_mot.video import open_source

_BACKDROP_WIDTH, _BACKDROP_FRAMES, _BACKDROP_SPAN = 960, 9, 270
_CELLS = 80
"""Along its longer side. A face that is a tenth of a wide picture's height gets four or five."""


def footage(camera: DetectedCamera, span: tuple[float, float]) -> Iterator[tuple[Frame, Detections]]:
    """The frames of a span, on the timeline's clock, with all that was detected in them."""
    for segment in camera.timeline.segments:
        if segment.first_new < span[1] and segment.end > span[0]:
            # The survey has told of any fault in it.
            with suppress(EdgeMotError), open_source(segment.recording.path, fps=camera.config.fps) as source:
                for frame, kept in zip(source, camera.cache.frames(segment.recording), strict=False):
                    if (time := segment.place(frame.time)) is not None and time >= span[0]:
                        if time > span[1]:
                            return
                        frame.time = time
                        yield frame, kept.detections


def backdrop(camera: DetectedCamera) -> Image:
    """The scene from the middle recording, without what was detected in it. It is grey if pictures are off.

    No detector finds every face and number plate, so it is also too coarse to show one.
    """
    site, segments = camera.site, camera.timeline.segments
    segment = segments[len(segments) // 2]
    width, height = next(camera.cache.frames(segment.recording)).size
    size = _BACKDROP_WIDTH, max(1, round(_BACKDROP_WIDTH * height / width))
    across, down = (max(1, round(_CELLS * side / max(width, height))) for side in (width, height))
    stride, samples = max(1, min(segment.summary.frames, _BACKDROP_SPAN) // _BACKDROP_FRAMES), []
    frames = () if site.pictures == "off" else footage(camera, (segment.first_new, segment.end))
    for frame, found in islice(frames, 0, stride * _BACKDROP_FRAMES, stride):
        (privacy := PrivacyFilter(site, camera.config)).note(frame, found)
        sample = np.ma.masked_array(scale_image(privacy.picture(frame, size), (across, down)), False)
        boxes = found.rows[:, :4] / (frame.size * 2) * (across, down, across, down) + (0, 0, 1, 1)
        for left, top, right, bottom in np.nan_to_num(boxes).clip(0, _CELLS).astype(int).tolist():
            sample[top:bottom, left:right] = np.ma.masked
        samples.append(sample)
    if not samples:
        return np.full((*size[::-1], 3), 90, np.uint8)
    scene = np.ma.median(np.ma.stack(samples), axis=0)  # type: ignore[no-untyped-call, unused-ignore]
    never_seen = np.ma.getmaskarray(scene)[..., 0].astype(np.uint8)
    filled = cv2.inpaint(scene.filled(90).astype(np.uint8), never_seen, 3, cv2.INPAINT_TELEA)
    return np.asarray(cv2.resize(filled, size, interpolation=cv2.INTER_CUBIC), np.uint8)
