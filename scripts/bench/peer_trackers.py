"""edge-mot and its peers behind one interface, each with its own defaults.

`feed` turns a frame into the tracker's own input and `read` turns its output into rows of id, x, y, w, h.
Only `update`, between them, is timed.
"""

import numpy as np

import edge_mot


def _sizes(boxes):
    return np.hstack([boxes[:, :2], boxes[:, 2:4] - boxes[:, :2]])


class EdgeMot:
    def __init__(self, fps, size):
        self.tracker = edge_mot.Tracker(fps, size)

    def feed(self, rows, motion):
        return np.ascontiguousarray(rows[:, :5], np.float32), motion

    def update(self, rows, motion):
        return self.tracker.update(rows, camera_motion=motion)

    def read(self, tracks):
        return np.column_stack([tracks.ids, _sizes(tracks.boxes)])


class Trackforge:
    def __init__(self, kind, fps, size):
        import trackforge

        self.takes_motion = kind != "BYTETRACK"
        self.update = getattr(trackforge, kind)().update

    def feed(self, rows, motion):
        boxes = [
            (box, score, 0) for box, score in zip(_sizes(rows).tolist(), rows[:, 4].tolist(), strict=True)
        ]
        if not self.takes_motion:
            return (boxes,)
        return boxes, [], None if motion is None else motion.ravel().tolist()

    def read(self, tracks):
        return np.array([[track[0], *track[1]] for track in tracks]).reshape(-1, 5)


class Ioutrack:
    def __init__(self, fps, size):
        import ioutrack

        self.update = ioutrack.ByteTrack(max_age=round(fps)).update  # Its default forgets after one frame.

    def feed(self, rows, motion):
        return (np.ascontiguousarray(rows[:, :5], np.float32),)

    def read(self, tracks):
        return np.column_stack([tracks[:, 4], _sizes(tracks)])


class TrackersBotSort:
    """It estimates camera motion from a frame, so its estimator is replaced by one that gives the set's."""

    def __init__(self, fps, size):
        import trackers

        self.tracker = trackers.BoTSORTTracker(frame_rate=fps)
        self.tracker.cmc.estimate = lambda motion, _boxes: motion
        self.update = self.tracker.update

    def feed(self, rows, motion):
        import supervision

        return supervision.Detections(xyxy=rows[:, :4].copy(), confidence=rows[:, 4].copy()), motion

    def read(self, found):
        return np.column_stack([found.tracker_id, _sizes(found.xyxy)])[found.tracker_id >= 0]


TRACKERS = {
    "edge-mot": EdgeMot,
    "trackforge ByteTrack": lambda *scene: Trackforge("BYTETRACK", *scene),
    "trackforge BoT-SORT": lambda *scene: Trackforge("BOTSORT", *scene),
    "trackforge TrackTrack": lambda *scene: Trackforge("TRACKTRACK", *scene),
    "trackers BoT-SORT": TrackersBotSort,
    "ioutrack-rs ByteTrack": Ioutrack,
}


def run(name, sequence):
    """A tracker's results on a sequence, as MOTChallenge rows."""
    tracker = TRACKERS[name](sequence.fps, sequence.size)
    parts = []
    for number, frame in enumerate(zip(sequence.detections, sequence.camera_motion, strict=True), 1):
        rows = tracker.read(tracker.update(*tracker.feed(*frame)))
        parts.append(np.column_stack([np.full(len(rows), number), rows]))
    return np.concatenate(parts)
