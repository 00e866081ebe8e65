"""The newest-frame loop that one would write without edge-mot, as the baseline of live.py.

A thread plays the video at its own pace, and plain_pipeline.py's tracker takes the newest frame whenever it
is free. Arguments: VIDEO MODEL OUTPUT. The output is JSON Lines like edge-mot's, of the answered frames.
"""

import json
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np
from plain_pipeline import person_tracker


def main(video: str, model: str, output: str) -> None:
    capture, track = cv2.VideoCapture(video), person_tracker(model)
    fps = capture.get(cv2.CAP_PROP_FPS)
    track(np.zeros((64, 64, 3), np.uint8))  # The first run is slow.
    newest, change = [], threading.Condition()

    def play() -> None:
        index, start = 0, None
        while (image := capture.read()[1]) is not None:
            start = start or time.monotonic()
            decoded = max(time.monotonic(), start + index / fps)
            time.sleep(max(0, decoded - time.monotonic()))
            with change:
                newest[:] = [(index, decoded, image)]
                change.notify()
            index += 1
        with change:
            newest.insert(0, None)
            change.notify()

    threading.Thread(target=play, daemon=True).start()
    with Path(output).open("w", buffering=1) as file:
        while True:
            with change:
                change.wait_for(lambda: newest)
                taken = newest.pop()
            if taken is None:
                return
            index, decoded, image = taken
            tracks = [{"id": i, "box": [x, y, x + w, y + h]} for i, (x, y, w, h), *_ in track(image)]
            timing = {"latency_ms": 1000 * (time.monotonic() - decoded), "detection_age_ms": 0}
            print(json.dumps({"frame": index + 1, "tracks": tracks, "timing": timing}), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
