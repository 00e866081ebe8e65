"""What takes the place of a GPU and of cameras in cameras.py. Run as a program, it is `edge-mot` on them.

A camera is rtsp://127.0.0.1/NUMBER, and nothing connects to that. It shows the video that STAND_IN_VIDEO
names. With STAND_IN_DECODER=replay its pictures are NV12 from memory, which cost nothing, and otherwise
FFmpeg decodes them. Workers import this file again, and so get the same.
"""

import itertools
import os
import pickle
import random
import sys
import time
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

import av
import numpy as np
import timed_gpu
from pipeline import SHARED

MODEL, GPU_SIZE = SHARED / "models/yolox_nano.onnx", (864, 480)
DETECTIONS, FULL_HEIGHT, FULL_RATE = SHARED / "data/mot17/MOT17-04/det/det.txt", 1080, 30


def pretend_gpu(video: Path, known: dict[bytes, int] | None = None) -> timed_gpu.TimedGpu:
    """An engine counts as checked, as it is from its second start on."""
    known = pickle.loads(video.with_suffix(".pickle").read_bytes()) if known is None else known
    gpu = timed_gpu.TimedGpu(video.with_name("card"), DETECTIONS, GPU_SIZE[1] / FULL_HEIGHT, known)
    timed_gpu.install(gpu)
    card = import_module("edge_mot.inference.engines.gpu").Gpu("timed stand-in", (9, 0), (13, 0))
    import_module("edge_mot.inference.engines.backends").find_gpu = lambda: card
    import_module("edge_mot.inference.engines.cache").CacheEntry.is_checked = lambda *_: True
    return gpu


def prepare(video: Path) -> None:
    """Keep a video's pictures as NV12, and let the stand-in learn which boxes go with each."""
    with av.open(str(video)) as container:
        pictures = [frame.to_ndarray(format="nv12") for frame in container.decode(video=0)]
    np.save(video.with_suffix(".npy"), pictures)
    gpu = pretend_gpu(video, {})
    gpu.learning, gpu.stride = True, round(FULL_RATE / describe(video)[1])
    for _ in import_module("edge_mot").track(video, MODEL, size=GPU_SIZE, cues="none", report=len):
        pass
    video.with_suffix(".pickle").write_bytes(pickle.dumps(gpu.known))


@cache
def describe(video: Path) -> tuple[tuple[int, int], float]:
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        return (stream.width, stream.height), float(stream.average_rate)


@cache
def _in_memory(video: Path) -> list[av.VideoFrame]:
    """Forwards and then backwards, so that nobody jumps where it starts again."""
    stored = np.load(video.with_suffix(".npy"), mmap_mode="c")
    stored.reshape(-1)[::4096].max()  # Every page is mapped now, and not on some frame's time.
    frames = [av.VideoFrame.from_numpy_buffer(np.asarray(picture), "nv12") for picture in stored]
    return frames + frames[-2:0:-1]


def _decoded(video: Path) -> Iterator[av.VideoFrame]:
    while True:
        with av.open(str(video)) as container:
            container.streams.video[0].codec_context.thread_count = 1
            yield from container.decode(video=0)


def pictures(video: Path, is_replayed: bool, number: int) -> Iterator[av.VideoFrame]:
    """One camera's, each at its time, for ever. Cameras are not in step, so each starts at random."""
    chance, period = random.Random(number), 1 / describe(video)[1]
    if is_replayed:
        frames = _in_memory(video)
        start = chance.randrange(len(frames))
        shown = itertools.cycle(frames[start:] + frames[:start])
    else:
        shown = _decoded(video)
    time.sleep(chance.random())
    for due in itertools.count(time.monotonic(), period):
        yield next(shown)
        time.sleep(max(0, due + period - time.monotonic()))


def pretend_cameras(video: Path, is_replayed: bool) -> None:
    from edge_mot.core.frame import Frame
    from edge_mot.video import Source, feed

    class Camera(Source):
        live, decoder = True, "a stand-in"

        def __init__(self, url: str, **_) -> None:
            super().__init__(url, *describe(video))
            self._pictures = pictures(video, is_replayed, int(url.rpartition("/")[2]))

        def _frames(self) -> Iterator[Frame]:
            for index, picture in enumerate(self._pictures):
                yield Frame(index, index / self.fps, self.size, picture)

    if is_replayed:
        _in_memory(video)
    feed.open_source = Camera


if __name__ in ("__main__", "__mp_main__"):
    chosen = Path(os.environ["STAND_IN_VIDEO"])
    if sys.argv[1:] == ["prepare"]:
        sys.exit(prepare(chosen))
    pretend_gpu(chosen)
    pretend_cameras(chosen, os.environ["STAND_IN_DECODER"] == "replay")
if __name__ == "__main__":
    sys.exit(import_module("edge_mot.cli.main").main())
