"""The real detectors and videos in the shared folder."""

from itertools import islice

import numpy as np

from edge_mot.core.frame import Frame
from edge_mot.video import open_source

DETECTORS = ["yolox_nano", "yolov5n", "yolov8n", "yolo26n", "bytetrack_nano_mot17"]
PETS09, MOT17_04 = "data/mot15/PETS09-S2L1", "data/mot17/MOT17-04"

_BYTETRACK = """
layout = "yolox"
classes = ["person"]
colours = "rgb"
divide_by = 255
mean = [0.485, 0.456, 0.406]
std = [0.229, 0.224, 0.225]
fit = "top-left"
"""


def model_path(shared, name, folder):
    """What to give as the model: the file itself, or for ByteTrack's a recipe written in `folder`."""
    path = shared / "models" / f"{name}.onnx"
    if not name.startswith("bytetrack"):
        return path
    (folder / "bytetrack.toml").write_text(f"file = '{path}'{_BYTETRACK}")
    return folder / "bytetrack.toml"


def frames(shared, sequence, count, step=1):
    with open_source(shared / sequence / "video.mp4") as source:
        return list(islice(source, 0, count * step, step))


def as_images(decoded):
    """The same frames with no planes, so that both back ends scale them alike."""
    return [Frame.from_image(frame.bgr(), frame.index, frame.time) for frame in decoded]


def boxes_on(table, frame):
    """A MOTChallenge table's corners and scores on one frame."""
    x, y, w, h, score = table[table[:, 0] == frame.index + 1, 2:7].T
    return np.column_stack([x, y, x + w, y + h, score])


def iou(a, b):
    shared = (
        (np.minimum(a[:, None, 2:4], b[:, 2:4]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(axis=2)
    )
    areas = [(boxes[:, 2:4] - boxes[:, :2]).prod(axis=1) for boxes in (a, b)]
    return shared / (areas[0][:, None] + areas[1] - shared)
