"""One run of cameras.py, in a process of its own, for this commit, the first release or the plain script.

Arguments: FOLDER CONTENDER, then the name of one of `RUNS` and its own. It prints its figures as JSON.
"""

import ctypes
import json
import os
import pickle
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import psutil
import timed_gpu
from pipeline import SHARED

MODEL, GPU_SIZE, CPU_SIZE = SHARED / "models/yolox_nano.onnx", (864, 480), (1088, 608)
DETECTIONS, FULL_HEIGHT, FULL_RATE = SHARED / "data/mot17/MOT17-04/det/det.txt", 1080, 30
SETTLING_SECONDS = 2

Cameras = list[tuple[str, Callable]]
"""Each one's video, and what takes its results."""


def start(contender: str, cameras: Cameras, size: tuple[int, int], gpu: timed_gpu.TimedGpu | None) -> None:
    if contender == "plain":
        for video, callback in cameras:
            import_module("plain_cameras").start_camera(gpu, video, callback)
    elif contender == "first":
        from edge_mot.loop import Camera, LiveLoop, Models

        loop = LiveLoop(Models(MODEL, size=size, cameras=len(cameras)))
        loop.wait_ready()
        for number, (video, callback) in enumerate(cameras):
            loop.add(Camera(str(number), video, callback, repeat=True))
    else:
        from edge_mot.config import CameraConfig, DetectorConfig, Site
        from edge_mot.pipeline.schedules.live import LiveLoop

        loop = LiveLoop(DetectorConfig(model=str(MODEL), size=size), cameras=len(cameras), report=len)
        for number, (video, callback) in enumerate(cameras):
            loop.add(Site(), CameraConfig(name=str(number)), video, callback, repeat=True)


def pretend_gpu(contender: str, known: dict[bytes, int]) -> timed_gpu.TimedGpu:
    """An engine counts as checked, as it is from its second start on."""
    timed_gpu.install(gpu := timed_gpu.TimedGpu(DETECTIONS, GPU_SIZE[1] / FULL_HEIGHT, known))
    if contender != "plain":
        package = "edge_mot.inference" if contender == "first" else "edge_mot.inference.engines"
        card = import_module(f"{package}.gpu").Gpu("timed stand-in", (8, 7), (12, 6))
        import_module(f"{package}.backends").find_gpu = lambda: card
        import_module(f"{package}.cache").CacheEntry.is_checked = lambda *_: True
    return gpu


def rate_of(video: str) -> float:
    with av.open(video) as container:
        return float(container.streams.video[0].average_rate)


def learn(folder: Path, contender: str, video: str) -> dict:
    """Play a video once, for the stand-in to learn its pictures as this contender sends them."""
    gpu = pretend_gpu(contender, {})
    gpu.learning, gpu.stride = True, round(FULL_RATE / rate_of(video))
    if contender == "plain":
        from plain_cameras import images, letterbox

        frames = (gpu.answer(letterbox(image)) for image in images(video))
    else:
        frames = import_module("edge_mot").track(video, MODEL, size=GPU_SIZE, cues="none", report=len)
    count = sum(1 for _ in frames)
    (folder / f"{contender} {Path(video).stem}.pickle").write_bytes(pickle.dumps(gpu.known))
    return {"frames": count}


def logger(log: list) -> Callable:
    def add(result) -> None:
        counts = result.missed, result.dropped, result.detections is not None, len(result.tracks)
        log.append((time.monotonic(), *counts, result.costs["decode"]))

    return add


def settle(logs: list[list]) -> None:
    limit = time.monotonic() + 60
    while not all(logs) and time.monotonic() < limit:
        time.sleep(0.1)
    time.sleep(SETTLING_SECONDS)


def load(folder: Path, contender: str, video: str, cameras: str, seconds: str) -> dict:
    """A camera is owed an answer for each frame period, so one that is dropped or not decoded is a miss."""
    gpu = pretend_gpu(
        contender, pickle.loads((folder / f"{contender} {Path(video).stem}.pickle").read_bytes())
    )
    probe = ctypes.CDLL(str(folder / "gil_probe.so")).held_share
    probe.restype, probe.argtypes = ctypes.c_double, [ctypes.c_double]
    logs, fps = [[] for _ in range(int(cameras))], rate_of(video)
    start(contender, [(video, logger(log)) for log in logs], GPU_SIZE, gpu)
    settle(logs)
    begin, used = time.monotonic(), time.process_time() - time.thread_time()
    gil = probe(float(seconds))
    end, used = time.monotonic(), time.process_time() - time.thread_time() - used
    memory, lasted = psutil.Process().memory_info().rss, end - begin
    entries = [entry[1:] for log in logs for entry in log[:] if begin <= entry[0] < end]
    missed, dropped, detected, boxes, decoding = map(sum, zip(*entries, strict=True))
    frames, runs = len(entries), [run for run in gpu.runs if begin <= run[0] < end]
    return {
        "in_budget": (frames - missed) / max(frames + dropped, len(logs) * (lasted * fps - 1)),
        "detections": detected / lasted,
        "pictures": sum(run[2] for run in runs) / lasted,
        "busy": sum(ended - began for began, ended, _ in runs) / lasted,
        "megabytes": memory / 1e6,
        "decoding_ms": 1000 * decoding / frames,
        "beyond_ms": 1000 * (used / (frames + dropped) - decoding / frames),
        "gil_ms": 1000 * gil * lasted / (frames + dropped),
        "boxes": boxes / frames,
    }


def quiet(folder: Path, contender: str, busy: str, still: str, visited: str, entry: str, x: str) -> dict:
    """Two busy cameras and six still ones. At `entry` seconds, somebody appears at `x` in the last."""
    logs, noticed = [[] for _ in range(7)], []

    def watch(result) -> None:
        rows = result.detections.rows if result.detections and result.time >= float(entry) else ()
        if any(row[0] < float(x) < row[2] and row[4] > 0.5 and row[5] == 0 for row in rows):
            noticed.append(result.time + result.latency - float(entry))

    cameras = zip([busy] * 2 + [still] * 5, map(logger, logs), strict=True)
    start(contender, [*cameras, (visited, watch)], CPU_SIZE, None)
    settle(logs)
    begin = time.monotonic()
    time.sleep(float(entry) - SETTLING_SECONDS - 1)
    end = time.monotonic()
    rates = [sum(entry[3] for entry in log[:] if begin <= entry[0] < end) / (end - begin) for log in logs]
    time.sleep(3)
    return {"busy": sum(rates[:2]) / 2, "still": sum(rates[2:]) / 5, "noticed": min(noticed, default=9)}


RUNS = {"learn": learn, "load": load, "quiet": quiet}

if __name__ == "__main__":
    folder, contender, name, *arguments = sys.argv[1:]
    with TemporaryDirectory(dir=folder) as cache:
        os.environ["EDGE_MOT_CACHE"], os.environ["NUMBA_CACHE_DIR"] = cache, f"{folder}/kernels"
        print(json.dumps(RUNS[name](Path(folder), contender, *arguments)), flush=True)
    os._exit(0)  # The cameras' threads are still running.
