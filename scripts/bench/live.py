"""`edge-mot track --live` against a plain newest-frame loop, on the same video and model, in one run.

Each runs in a process of its own. Every frame is scored by the newest answer that existed at its deadline,
one period after it was due. The exit status is 1 if a target is missed.
"""

import argparse
import json
import math
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from pipeline import SHARED, copy_video, install_peer, resize_model, verdict

from edge_mot.formats.sequence import SequenceInfo, read_sequence_info
from edge_mot.offline.scoring import combined_hota, count, read_truth

MOST_GROWTH = 1.05
PLAIN_SECONDS = 60
"""The plain loop's figures settle quickly, so a long run spends its time on ours."""


@dataclass(frozen=True)
class Run:
    answered: float
    within_budget: float
    latency: np.ndarray
    """p50, p99 and the maximum of the answered frames, in milliseconds."""
    age: np.ndarray
    """The same, from the newest detected frame to each frame."""
    hota: float
    pace: float
    megabytes: tuple[float, float]
    """The median of the run's second fifth, and of its last."""


def watch(
    command: list, output: Path, environment: dict[str, str] | None = None
) -> tuple[float, list[float]]:
    """Run a command that writes `output`: the seconds for which that grew, and the memory meanwhile."""
    output.unlink(missing_ok=True)
    size, times, memory = 0, [], []
    with psutil.Popen([*map(str, command), str(output)], env=environment) as process:
        while process.poll() is None:
            if output.exists() and output.stat().st_size > size:
                size = output.stat().st_size
                times.append(time.monotonic())
                memory.append(process.memory_info().rss / 1e6)
            time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed")
    return times[-1] - times[0], memory


def score(output: Path, watched: tuple[float, list[float]], info: SequenceInfo, truth, passes: int) -> Run:
    numbers, latency, ages, boxes = [], [], [], []
    with output.open() as lines:
        for record in map(json.loads, lines):
            numbers.append(record["frame"])
            latency.append(record["timing"]["latency_ms"])
            ages.append(record["timing"]["detection_age_ms"])
            rows = np.array([[0, track["id"], *track["box"]] for track in record["tracks"]]).reshape(-1, 6)
            rows[:, 4:] -= rows[:, 2:4]
            boxes.append(rows)
    numbers, latency, period = np.array(numbers), np.array(latency), 1000 / info.fps
    frames = np.arange(1, passes * info.length + 1)
    ready = np.maximum.accumulate(numbers * period + latency)
    shown = (
        np.minimum(ready.searchsorted((frames + 1) * period, "right"), numbers.searchsorted(frames, "right"))
        - 1
    )
    tables, frame_ages = [[] for _ in range(passes)], []
    for frame, answer in zip(frames, shown, strict=True):
        if answer >= 0 and ages[answer] is not None:
            lap, index = divmod(frame - 1, info.length)
            tables[lap].append(boxes[answer] + [index + 1, 0, 0, 0, 0, 0])
            frame_ages.append(ages[answer] + (frame - numbers[answer]) * period)
    seconds, memory = watched
    fifths = [float(np.median(part)) for part in np.array_split(memory, 5)]
    return Run(
        answered=len(numbers) / len(frames),
        within_budget=np.count_nonzero(latency <= min(33, period)) / len(frames),
        latency=np.percentile(latency, (50, 99, 100), method="higher"),
        age=np.percentile(frame_ages, (50, 99, 100), method="higher"),
        hota=combined_hota(count(np.concatenate(table), truth, hota_only=True) for table in tables),
        pace=len(frames) / info.fps / seconds,
        megabytes=(fifths[1], fifths[-1]),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequence", type=Path, default=SHARED / "data/mot17/MOT17-04")
    parser.add_argument("--model", type=Path, default=SHARED / "models/yolox_nano.onnx", help="a YOLOX file")
    parser.add_argument("--size", default="1088x608")
    parser.add_argument("--seconds", type=float, default=1, help="loop the video for at least this long")
    arguments = parser.parse_args()
    info, truth = read_sequence_info(arguments.sequence), read_truth(arguments.sequence / "gt/gt.txt")
    passes = math.ceil(arguments.seconds * info.fps / info.length)
    with TemporaryDirectory() as scratch:
        video, model, peer, output = (Path(scratch, name) for name in ("a.mp4", "a.onnx", "peer", "a.jsonl"))
        plain_passes = min(passes, math.ceil(PLAIN_SECONDS * info.fps / info.length))
        copy_video(arguments.sequence / "video.mp4", video, None, plain_passes)
        resize_model(arguments.model, model, arguments.size)
        with_peer = install_peer(peer)

        command = [sys.executable, Path(__file__).with_name("plain_live.py"), video, model]
        plain = score(output, watch(command, output, with_peer), info, truth, plain_passes)
        copy_video(arguments.sequence / "video.mp4", video, None, passes)
        command = [sys.executable, "-m", "edge_mot", "track", video, "--live", "--model", arguments.model]
        command += ["--size", arguments.size, "--classes", "person", "--backend", "onnxruntime", "-o"]
        ours = score(output, watch(command, output), info, truth, passes)
    return report(plain, ours)


def report(plain: Run, ours: Run) -> int:
    rows = {
        "frames answered": "{0.answered:.2%}",
        "within 33 ms": "{0.within_budget:.2%}",
        "latency p50, p99, max, ms": "{0.latency[0]:.1f}, {0.latency[1]:.1f}, {0.latency[2]:.1f}",
        "detection age, the same": "{0.age[0]:.0f}, {0.age[1]:.0f}, {0.age[2]:.0f}",
        "HOTA over all frames": "{0.hota:.1f}",
        "pace (1 is real time)": "{0.pace:.2f}",
        "memory early, late, MB": "{0.megabytes[0]:.0f}, {0.megabytes[1]:.0f}",
    }
    print(f"\n{'':28}{'plain loop':>24}{'edge-mot':>24}")
    for name, form in rows.items():
        print(f"{name:28}{form.format(plain):>24}{form.format(ours):>24}")
    ratio, growth = ours.latency[1] / plain.latency[1], ours.megabytes[1] / ours.megabytes[0]
    targets = {
        "99% of frames within 33 ms, in real time": ours.within_budget >= 0.99 and ours.pace >= 0.97,
        f"p99 latency {ratio:.2f} times the plain loop's (at most 0.5)": ratio <= 0.5,
        "a higher HOTA than the plain loop": ours.hota > plain.hota,
        f"{growth:.2f} times the memory at the end (at most {MOST_GROWTH})": growth <= MOST_GROWTH,
    }
    return verdict(targets)


if __name__ == "__main__":
    sys.exit(main())
