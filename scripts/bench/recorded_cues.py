"""The videos' pictures, decoded once and kept small, so that a fit can try hundreds of trackers on them."""

from functools import cache, partial

import numpy as np
from accuracy_sets import tracker_with

from edge_mot._vision import describe_colours
from edge_mot.cues.motion import CameraMotion, Flow
from edge_mot.cues.view import FramePair, View
from edge_mot.offline.sequences import load_sequence
from edge_mot.tracking import Tracks
from edge_mot.tracking.cue_set import confident
from edge_mot.tracking.timeline import Step
from edge_mot.video import open_source


def _flow(pair, motion, wanted, tracks):
    return np.column_stack([wanted[:, 0], Flow().box_motion(pair, wanted, tracks, motion)])


@cache
def record(folder, file):
    """For each frame: its detections, the camera's motion, a function that measures flow, and the colours."""
    sequence, before, frames = load_sequence(folder, file), None, []
    tracker = tracker_with(sequence.fps, sequence.size)
    with open_source(folder / "video.mp4") as source:
        for frame, rows in zip(source, sequence.detections, strict=True):
            view, motion, flow = View.of_frame(frame), None, None
            if before is not None:
                pair = FramePair(before, view.pyramid, 1 / sequence.fps, 0)
                motion = CameraMotion().camera_motion(pair, tracker._core.followed())
                flow = partial(_flow, pair, motion)
            colours = describe_colours(*view.colours, view.size, rows, confident(rows, None))
            frames.append((rows, motion, flow, colours))
            tracker.update(rows, camera_motion=motion)
            before = view.pyramid
    return frames


def slowly_detected(tracker, frames, fps, every, delay):
    """Each frame's tracks. The detector takes one frame in `every`, and answers `delay` frames later."""
    for k, (_, motion, flow, _) in enumerate(frames):
        step = Step(k / fps, (k > 0) / fps, motion, flow)
        step.measure(tracker._core)
        tracker._timeline.take(tracker._core, step)
        tracker._time = step.time
        if k >= delay and (k - delay) % every == 0:
            rows, _, _, looks = frames[k - delay]
            tracker.update_late(rows, time=(k - delay) / fps, embeddings=looks)
        yield Tracks(*tracker._core.shown())
