"""The videos' cues, read once and replayed, so that a search can try thousands of trackers on them."""

from functools import cache

import numpy as np
from accuracy_sets import tracker_with

from edge_mot._vision import describe_colours
from edge_mot.cues.motion import CameraMotion, Flow
from edge_mot.cues.view import FramePair, View
from edge_mot.kernels import iou_matrix
from edge_mot.offline.sequences import load_sequence
from edge_mot.tracking import Tracks
from edge_mot.tracking.cue_set import confident
from edge_mot.tracking.timeline import Step
from edge_mot.video import open_source


class RecordedFlow:
    """Gives each track the flow of the recorded box that it overlaps most."""

    def __init__(self, boxes, rows):
        self.boxes, self.rows = boxes, rows

    def __call__(self, wanted, _tracks):
        overlaps = iou_matrix(wanted[:, 1:5], self.boxes)
        rows = self.rows[overlaps.argmax(axis=1)]
        rows[overlaps.max(axis=1) < 0.5] = np.nan
        return np.column_stack([wanted[:, 0], rows])


@cache
def record(folder, file):
    """For each frame: the camera's motion, the flow of the shipped tracker's boxes, and the colours."""
    sequence, before, frames = load_sequence(folder, file), None, []
    tracker = tracker_with(sequence.fps, sequence.size)
    with open_source(folder / "video.mp4") as source:
        for frame, rows in zip(source, sequence.detections, strict=True):
            view = View.of_frame(frame)
            tracks, motion, flow = tracker._core.followed(), None, None
            if before is not None:
                pair = FramePair(before.pyramid, view.pyramid, 1 / sequence.fps, 0)
                motion = CameraMotion().camera_motion(pair, tracks)
                if len(tracks):
                    flow = RecordedFlow(tracks[:, 1:5], Flow().box_motion(pair, tracks, tracks, motion))
            colours = describe_colours(*view.colours, view.size, rows, confident(rows, None))
            frames.append((rows, motion, flow, colours))
            tracker.update(rows, camera_motion=motion)
            before = view
    return frames


def every_frame(tracker, frames):
    return [tracker.update(rows, camera_motion=motion, embeddings=looks) for rows, motion, _, looks in frames]


def delayed(tracker, frames, fps, delay):
    """With a detector that takes `delay` frames."""
    for k, (_, motion, flow, _) in enumerate(frames):
        step = Step(k / fps, (k > 0) / fps, motion, flow)
        step.measure(tracker._core)
        tracker._timeline.take(tracker._core, step)
        tracker._time = step.time
        if k and k % delay == 0:
            rows, _, _, looks = frames[k - delay]
            tracker.update_late(rows, time=(k - delay) / fps, embeddings=looks)
        yield Tracks(*tracker._core.shown())
