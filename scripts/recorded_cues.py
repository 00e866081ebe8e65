"""The videos' cues, read once and replayed, so that a search can try thousands of trackers on them."""

from functools import cache

import numpy as np
from accuracy_sets import tracker_with

from edge_mot.cues.colour import describe_colours
from edge_mot.cues.motion import FramePair
from edge_mot.cues.view import View, view_size
from edge_mot.kernels import iou_matrix
from edge_mot.offline.sequences import load_sequence
from edge_mot.tracking import Tracks
from edge_mot.tracking.inputs import Looks
from edge_mot.tracking.scores import confident
from edge_mot.tracking.timeline import Step
from edge_mot.video import open_source


class RecordedFlow:
    """Gives each track the flow of the recorded box that it overlaps most."""

    def __init__(self, boxes, rows):
        self.boxes, self.rows = boxes, rows

    def flow(self, wanted, _tracks, _camera):
        overlaps = iou_matrix(wanted[:, 1:5], self.boxes)
        rows = self.rows[overlaps.argmax(axis=1)]
        rows[overlaps.max(axis=1) < 0.5] = np.nan
        rows[:, 0] = wanted[:, 0]
        return rows


@cache
def record(folder, file):
    """For each frame: the camera's motion, the flow of the shipped tracker's boxes, and the colours."""
    sequence, before, frames = load_sequence(folder, file), None, []
    tracker = tracker_with(sequence.fps, sequence.size)
    with open_source(folder / "video.mp4") as source:
        for frame, rows in zip(source, sequence.detections, strict=True):
            view = View.of_small(frame.bgr(view_size(frame.size)), frame.size)
            tracks, motion, flow = tracker._core.followed(), None, None
            if before is not None:
                pair = FramePair(before.pyramid, view.pyramid, view.scale, 1 / sequence.fps, 0)
                motion = pair.camera(tracks)
                flow = (
                    RecordedFlow(tracks[:, 1:5], pair.flow(tracks, tracks, motion)) if len(tracks) else None
                )
            colours = describe_colours(view, rows[:, :4], rows[confident(rows, None), :4])
            frames.append((rows, motion, flow, Looks(colour=colours)))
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
