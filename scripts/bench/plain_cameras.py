"""The script that a good engineer would write without edge-mot, as the baseline of cameras.py.

Each camera has a thread that decodes. One thread keeps the GPU busy with batches, from the cameras that have
waited longest, and skips whatever frames there is no time for. It sends planes, which are shrunk by
edge-mot's own kernel, so that scaling costs it what it costs us. Another runs NMS and trackforge's ByteTrack,
carries the boxes through skipped frames, and counts with supervision.

Arguments: VIDEO, replay|software, CAMERAS, SECONDS, and carry|repeat. With `repeat`, a skipped frame gets the
last boxes as they were and is not counted, which is the least that can be called an answer. It prints JSON.
"""

import gc
import json
import os
import sys
import threading
import time
from collections import defaultdict, deque
from pathlib import Path
from queue import SimpleQueue

import cv2
import numpy as np
import stand_ins
import supervision as sv
from serving import GROUND, LINE, MAX_AGE, SETTLING_SECONDS, ZONE, Tally, summarise
from trackforge import BYTETRACK

from edge_mot._vision import shrink
from edge_mot.core.planes import Planes

BATCH, MIN_SCORE, NMS_IOU = 8, 0.1, 0.6
DETECTING_SECONDS = MAX_AGE / 2
"""When it is behind, it detects a camera this often, as edge-mot does."""


class Camera:
    def __init__(self, size: tuple[int, int], fps: float) -> None:
        self.size, self.period, self.tally, self.index = size, 1 / fps, Tally(), -1
        self.newest, self.is_queued, self.is_detecting = None, False, False
        self.offered_at = self.detected_at = self.tracked_at = -1e9
        self.tracker, self.tracks, self.velocities = BYTETRACK(), sv.Detections.empty(), np.empty((0, 4))
        self.line = sv.LineZone(
            *(sv.Point(*point) for point in np.multiply(LINE, size)), [sv.Position.BOTTOM_CENTER]
        )
        self.zone = sv.PolygonZone(np.multiply(ZONE, size).astype(int))
        self.to_metres = cv2.getPerspectiveTransform(
            np.float32(np.multiply(GROUND[0], size)), np.float32(GROUND[1])
        )
        self.history, self.speeds, self.inside = deque(maxlen=round(fps)), defaultdict(float), 0

    def track(self, rows: np.ndarray, moment: float) -> None:
        boxes = (
            np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]]) * self.size[1] / stand_ins.GPU_SIZE[1]
        ).tolist()
        scores = rows[:, 4].tolist()
        kept = cv2.dnn.NMSBoxes(boxes, scores, MIN_SCORE, NMS_IOU)
        found = self.tracker.update([(boxes[i], scores[i], 0) for i in kept])
        ids, corners = (
            np.array([one[0] for one in found], int),
            np.array([one[1] for one in found]).reshape(-1, 4),
        )
        corners[:, 2:] += corners[:, :2]
        self.velocities = np.zeros_like(corners)
        if len(self.tracks):
            _, new, old = np.intersect1d(ids, self.tracks.tracker_id, True, True)
            self.velocities[new] = (corners[new] - self.tracks.xyxy[old]) / (moment - self.detected_at)
        self.tracks, self.detected_at = sv.Detections(corners, class_id=0 * ids, tracker_id=ids), moment

    def count(self, moment: float) -> None:
        if not len(tracks := self.tracks):
            return
        boxes = tracks.xyxy + self.velocities * (moment - self.detected_at)
        tracks = sv.Detections(boxes, class_id=tracks.class_id, tracker_id=tracks.tracker_id)
        self.inside = int(self.zone.trigger(tracks).sum())
        self.history.append((moment, tracks))
        then, earlier = self.history[0]
        for row in np.flatnonzero(
            np.logical_or(*self.line.trigger(tracks))
        ):  # Only one that crosses needs a speed.
            for x1, _, x2, y2 in earlier.xyxy[earlier.tracker_id == tracks.tracker_id[row]]:
                feet = np.array([[[(x1 + x2) / 2, y2], [(boxes[row, 0] + boxes[row, 2]) / 2, boxes[row, 3]]]])
                start, end = cv2.perspectiveTransform(feet, self.to_metres)[0]
                self.speeds[tracks.tracker_id[row]] = (
                    3.6 * np.hypot(*(end - start)) / max(moment - then, 1e-3)
                )

    def note_answer(self, index: int, captured: float, moment: float) -> None:
        tally, self.index, dropped = self.tally, index, index - self.index - 1
        tally.frames, tally.dropped = tally.frames + 1, tally.dropped + dropped
        tally.missed += time.monotonic() - captured > self.period
        tally.fresh += moment - self.detected_at <= MAX_AGE + 1e-6


def decode(camera: Camera, pictures, work: SimpleQueue) -> None:
    for index, picture in enumerate(pictures):
        camera.newest = index, time.monotonic(), index * camera.period, picture
        if not camera.is_queued:
            camera.is_queued = True
            work.put((camera, None, None))


def detect(gpu, offered: SimpleQueue, work: SimpleQueue) -> None:
    staging, running = np.empty((BATCH, 1 << 21), np.uint8), deque()
    while True:
        if len(running) < 2 and not (running and offered.empty()):
            batch = [offered.get()]
            batch += [offered.get() for _ in range(min(offered.qsize(), BATCH - 1))]
            answers = []
            for camera, slot in zip(batch, staging, strict=False):
                *_, moment, picture = camera.newest
                planes, factor = Planes.of_yuv(picture).channels, 2 if picture.height > 960 else 1
                cuts = [(0, 0, factor, factor, p.shape[1] // factor, p.shape[0] // factor) for p in planes]
                packed = shrink(planes, cuts).data
                slot.data[: len(packed)] = packed
                answers.append((camera, gpu.answer(slot[: len(packed)]), moment))
            running.append((gpu.run(len(batch)), answers))
        else:
            ends, answers = running.popleft()
            time.sleep(max(0, ends - time.monotonic()))
            for answer in answers:
                work.put(answer)


def answer(work: SimpleQueue, offered: SimpleQueue, carries: bool) -> None:
    while True:
        camera, rows, moment = work.get()
        if rows is not None:
            camera.track(rows, moment)
            camera.is_detecting, camera.tally.detected = False, camera.tally.detected + 1
            if not carries:
                camera.count(moment)
            continue
        camera.is_queued = False
        index, captured, moment, _ = camera.newest
        is_behind = time.monotonic() - captured > camera.period / 5
        if not camera.is_detecting and (not is_behind or moment >= camera.offered_at + DETECTING_SECONDS):
            camera.is_detecting, camera.offered_at = True, moment
            offered.put(camera)
        if carries:
            camera.count(moment)
        camera.note_answer(index, captured, moment)


def main(video: Path, is_replayed: bool, count: int, seconds: float, carries: bool) -> None:
    gpu, (size, fps) = stand_ins.pretend_gpu(video), stand_ins.describe(video)
    cameras, work, offered = [Camera(size, fps) for _ in range(count)], SimpleQueue(), SimpleQueue()
    next(stand_ins.pictures(video, is_replayed, 0))
    jobs = [(detect, gpu, offered, work), (answer, work, offered, carries)] + [
        (decode, camera, stand_ins.pictures(video, is_replayed, number), work)
        for number, camera in enumerate(cameras)
    ]
    gc.freeze()
    for target, *arguments in jobs:
        threading.Thread(target=target, args=arguments, daemon=True).start()
    time.sleep(1 + SETTLING_SECONDS)
    start, used = time.monotonic(), time.process_time()
    for camera in cameras:
        camera.tally = Tally()
    time.sleep(seconds)
    lasted, used = time.monotonic() - start, time.process_time() - used
    print(json.dumps(summarise([camera.tally for camera in cameras], lasted, fps, used)), flush=True)
    os._exit(0)  # The cameras' threads are still running.


if __name__ == "__main__":
    path, decoder, cameras, seconds, skipped = sys.argv[1:]
    main(Path(path), decoder == "replay", int(cameras), float(seconds), skipped == "carry")
