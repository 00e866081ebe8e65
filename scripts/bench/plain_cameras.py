"""The threaded script that one would write without edge-mot, as a baseline of cameras.py.

Each camera has a thread that decodes with OpenCV, and one that scales the newest frame, takes its turn on the
GPU, and runs NMS and trackforge's ByteTrack.
"""

import itertools
import threading
import time
from collections.abc import Callable
from types import SimpleNamespace

import cv2
import numpy as np
from timed_gpu import TimedGpu
from trackforge import BYTETRACK

WIDTH, HEIGHT = 864, 480
MIN_SCORE, NMS_IOU = 0.1, 0.6
_turn = threading.Lock()


def letterbox(image: np.ndarray) -> np.ndarray:
    canvas, width = np.full((HEIGHT, WIDTH, 3), 114, np.uint8), image.shape[1] * HEIGHT // image.shape[0]
    canvas[:, :width] = cv2.resize(image, (width, HEIGHT))
    return canvas


def detect(gpu: TimedGpu, image: np.ndarray) -> list:
    picture = letterbox(image)
    with _turn:
        rows = gpu.answer(picture)
        time.sleep(max(0, gpu.run(1) - time.monotonic()))
    boxes = (np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]]) * image.shape[0] / HEIGHT).tolist()
    scores = rows[:, 4].tolist()
    return [(boxes[i], scores[i], 0) for i in cv2.dnn.NMSBoxes(boxes, scores, MIN_SCORE, NMS_IOU)]


def images(video: str):
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (image := capture.read()[1]) is not None:
        yield image


def start_camera(gpu: TimedGpu, video: str, on_result: Callable) -> None:
    """Play the video over and over. Results have the fields of edge-mot's that the benchmark reads."""
    period = 1 / cv2.VideoCapture(video).get(cv2.CAP_PROP_FPS)
    newest, change = [], threading.Condition()

    def play() -> None:
        start, used = time.monotonic(), time.thread_time()
        for index, image in enumerate(itertools.chain.from_iterable(map(images, itertools.repeat(video)))):
            decoding = time.thread_time() - used
            decoded = max(time.monotonic(), start + index * period)
            time.sleep(max(0, decoded - time.monotonic()))
            with change:
                newest[:] = [(index, decoded, decoding, image)]
                change.notify()
            used = time.thread_time()

    def track() -> None:
        tracker, last = BYTETRACK(), -1
        while True:
            with change:
                change.wait_for(lambda: newest)
                index, decoded, decoding, image = newest.pop()
            tracks = tracker.update(found := detect(gpu, image))
            timing = {"missed": time.monotonic() - decoded > period, "dropped": index - last - 1}
            on_result(SimpleNamespace(tracks=tracks, detections=found, costs={"decode": decoding}, **timing))
            last = index

    for work in (play, track):
        threading.Thread(target=work, daemon=True).start()
