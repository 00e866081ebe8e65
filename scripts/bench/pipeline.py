"""`edge-mot track` against a plain script, on the same video and model, in one run.

Each runs in a process of its own, in turns, and the medians are compared. A last run on the video played
several times over shows whether memory grows. The peer's ByteTrack is installed into a scratch folder.
The exit status is 1 if a target is missed.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

SHARED = Path(os.environ.get("EDGE_MOT_SHARED", Path(__file__).resolve().parents[3] / "shared"))
PEER = "trackforge==0.4.0"
LEAST_RATIO, MOST_MEGABYTES, MOST_GROWTH = 1.2, 500, 1.05


@dataclass(frozen=True)
class Run:
    frames: int
    fps: float
    seconds: float
    """Of the whole process, with its start-up."""
    megabytes: float
    boxes: int


def measure(command: list[str | Path], output: Path, environment: dict[str, str] | None = None) -> Run:
    """Run a command whose last argument is `output`."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [*command, output], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
    )
    text = process.stdout.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    summary = re.search(r"(\d+) frames in .*\(([\d.]+) fps\)", text)
    if process.returncode or not summary:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{text}")
    with output.open() as rows:
        boxes = sum(1 for _ in rows)
    return Run(int(summary[1]), float(summary[2]), seconds, usage.ru_maxrss * 1024 / 1e6, boxes)


def copy_video(source: Path, target: Path, frames: int | None, times: int) -> None:
    """The first `frames` frames, `times` over, without encoding them again."""
    import av

    with av.open(str(target), "w") as copy:
        stream, offset = None, 0
        for _ in range(times):
            with av.open(str(source)) as original:
                stream = stream or copy.add_stream_from_template(original.streams.video[0])
                packets = list(islice((packet for packet in original.demux(video=0) if packet.size), frames))
                length = max(packet.pts + packet.duration for packet in packets)
                for packet in packets:
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    copy.mux(packet)
                offset += length


def resize_model(source: Path, target: Path, size: str) -> None:
    """The raw graph at another input size, for the plain script."""
    import onnx

    model = onnx.load(source)
    dimensions = model.graph.input[0].type.tensor_type.shape.dim
    dimensions[3].dim_value, dimensions[2].dim_value = map(int, size.split("x"))
    del model.graph.value_info[:]
    model.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(model, target)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, default=SHARED / "data/mot17/MOT17-04/video.mp4")
    parser.add_argument("--model", type=Path, default=SHARED / "models/yolox_nano.onnx", help="a YOLOX file")
    parser.add_argument("--size", default="1088x608")
    parser.add_argument("--frames", type=int, help="use only the video's first frames")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--longer", type=int, default=4, help="how many times the memory run plays the video")
    return parser.parse_args()


def install_peer(folder: Path) -> dict[str, str]:
    """The environment of a process that can import the peer."""
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "-t", folder, PEER], check=True
    )
    return os.environ | {"PYTHONPATH": str(folder)}


def verdict(targets: dict[str, bool]) -> int:
    """Print whether each target is met, and return the exit status."""
    print()
    for text, met in targets.items():
        print(f"{'met' if met else 'MISSED':8}{text}")
    return int(not all(targets.values()))


def main() -> int:
    arguments = parse_arguments()
    with TemporaryDirectory() as scratch:
        video, long_video, model, peer, output = (
            Path(scratch, name) for name in ("video.mp4", "long.mp4", "model.onnx", "peer", "tracks.txt")
        )
        # Elsewhere, because a child's peak memory starts at that of its parent.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(copy_video, (arguments.video, video, arguments.frames, 1))
            pool.apply(copy_video, (arguments.video, long_video, arguments.frames, arguments.longer))
            pool.apply(resize_model, (arguments.model, model, arguments.size))
        with_peer = install_peer(peer)

        plain = [sys.executable, Path(__file__).with_name("plain_pipeline.py"), video, model]
        ours = [
            sys.executable,
            "-m",
            "edge_mot",
            "track",
            "--model",
            arguments.model,
            "--size",
            arguments.size,
        ]
        ours += ["--classes", "person", "--backend", "onnxruntime"]
        plain_runs, our_runs = [], []
        for number in range(1, arguments.rounds + 1):
            plain_runs.append(measure(plain, output, with_peer))
            our_runs.append(measure([*ours, video, "-o"], output))
            print(
                f"round {number}: plain {plain_runs[-1].fps} fps, edge-mot {our_runs[-1].fps} fps", flush=True
            )
        long_run = measure([*ours, long_video, "-o"], output)
    return report(plain_runs, our_runs, long_run)


def report(plain_runs: list[Run], our_runs: list[Run], long_run: Run) -> int:
    print(f"\n{'':16}{'frames':>8}{'fps':>8}{'seconds with start-up':>23}{'peak MB':>9}{'boxes':>9}")
    for name, runs in (("plain script", plain_runs), ("edge-mot", our_runs), ("edge-mot, long", [long_run])):
        fps, seconds = median(run.fps for run in runs), median(run.seconds for run in runs)
        peak = max(run.megabytes for run in runs)
        print(f"{name:16}{runs[0].frames:8}{fps:8.1f}{seconds:23.1f}{peak:9.0f}{runs[0].boxes:9}")

    ratio = median(run.fps for run in our_runs) / median(run.fps for run in plain_runs)
    peak = max(run.megabytes for run in our_runs)
    most, growth = max(peak, long_run.megabytes), long_run.megabytes / peak
    targets = {
        f"frame rate {ratio:.2f} times the plain script's (at least {LEAST_RATIO})": ratio >= LEAST_RATIO,
        f"peak memory {most:.0f} MB (under {MOST_MEGABYTES})": most < MOST_MEGABYTES,
        f"{growth:.2f} times the memory on the long video (at most {MOST_GROWTH})": growth <= MOST_GROWTH,
    }
    return verdict(targets)


if __name__ == "__main__":
    sys.exit(main())
