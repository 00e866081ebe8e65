"""The script that one would write without edge-mot, as the baseline of pipeline.py.

OpenCV capture, ONNX Runtime with its defaults, NumPy decoding, and trackforge's ByteTrack, the quickest peer.
Arguments: VIDEO MODEL OUTPUT, where MODEL is a raw YOLOX graph of the wanted size. It tracks people.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from trackforge import BYTETRACK

MIN_SCORE, NMS_IOU = 0.1, 0.6


def anchors(width: int, height: int) -> np.ndarray:
    """Each output row's cell x, cell y and stride."""
    return np.array(
        [(x, y, s) for s in (8, 16, 32) for y in range(height // s) for x in range(width // s)], np.float32
    )


def person_tracker(model: str) -> Callable[[np.ndarray], list]:
    """A function from each image to its tracks: ID, (x, y, w, h), score, and more."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    (model_input,) = session.get_inputs()
    height, width = model_input.shape[2:]
    cells, tracker = anchors(width, height), BYTETRACK()
    canvas = np.full((height, width, 3), 114, np.uint8)

    def track(image: np.ndarray) -> list:
        scale = min(width / image.shape[1], height / image.shape[0])
        small = cv2.resize(image, (int(image.shape[1] * scale), int(image.shape[0] * scale)))
        canvas[: small.shape[0], : small.shape[1]] = small
        batch = np.ascontiguousarray(canvas.transpose(2, 0, 1)[None], np.float32)
        raw = session.run(None, {model_input.name: batch})[0][0]

        scores = raw[:, 4] * raw[:, 5]
        kept = scores >= MIN_SCORE
        raw, scores, cell = raw[kept], scores[kept].tolist(), cells[kept]
        sizes = np.exp(raw[:, 2:4]) * cell[:, 2:]
        corners = (raw[:, :2] + cell[:, :2]) * cell[:, 2:] - sizes / 2
        boxes = (np.hstack([corners, sizes]) / scale).tolist()
        best = cv2.dnn.NMSBoxes(boxes, scores, MIN_SCORE, NMS_IOU)
        return tracker.update([(boxes[i], scores[i], 0) for i in best])

    return track


def main(video: str, model: str, output: str) -> None:
    capture, track = cv2.VideoCapture(video), person_tracker(model)
    frames, start = 0, 0.0
    with Path(output).open("w") as file:
        while (image := capture.read()[1]) is not None:
            frames += 1
            for track_id, (x, y, w, h), score, *_ in track(image):
                file.write(f"{frames},{track_id},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{score:.3f},-1,-1,-1\n")
            if frames == 1:  # As in edge-mot's own figure, the clock starts at the first result.
                start = time.perf_counter()
    seconds = time.perf_counter() - start
    print(f"{frames} frames in {seconds:.1f} s ({(frames - 1) / seconds:.1f} fps)")


if __name__ == "__main__":
    main(*sys.argv[1:])
