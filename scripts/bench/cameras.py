"""How many cameras the daemon holds, beside a plain script, and what a file costs beyond its decoding.

The real daemon and the real TensorRT code run on the stand-ins of stand_ins.py. It needs ffmpeg, and keeps
what it makes in build/cameras. Run it through scripts/bench/with_peers.sh. COMPARE_WITH may name another
built checkout, which is then measured too. The exit status is 1 if a target is missed.
"""

import json
import math
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np
import serving
import stand_ins
from accuracy_sets import VIDEOS, print_header, print_row, run_parts
from pipeline import verdict

from edge_mot.config.schema import MAX_CAMERAS

HERE = Path(__file__).resolve().parent
FOLDER = HERE.parents[1] / "build/cameras"
FULL, SUB = FOLDER / "full.mp4", FOLDER / "sub.mp4"
STREAMS = {"640×360, 15 fps": SUB, "1080p, 30 fps": FULL}
SECONDS, TRIAL_SECONDS, STEP = 30, 5, 1.07
MOST_SHED, LAPS = 0.05, 20
_DECODING = "import sys, edge_mot.video as video\nfor frame in video.open_source(sys.argv[1]): pass"
targets: dict[str, bool] = {}

Contender = Callable[[Path, str, int, float], dict]
"""From a video, `replay` or `software`, a number of cameras and seconds, to the figures of one run."""


def ffmpeg(*arguments) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def environment(video: Path, decoder: str = "replay") -> dict[str, str]:
    own = {"STAND_IN_VIDEO": str(video), "STAND_IN_DECODER": decoder, "EDGE_MOT_CACHE": str(FOLDER / "cache")}
    return os.environ | own


@cache
def set_up() -> None:
    if not FULL.with_suffix(".pickle").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        ffmpeg("-i", VIDEOS[0] / "video.mp4", "-c", "copy", FULL)
        as_a_camera = "-c:v", "libx264", "-b:v", "500k", "-bf", "0", "-pix_fmt", "yuv420p"
        ffmpeg("-i", FULL, "-vf", "scale=640:360,fps=15", *as_a_camera, SUB)
        for video in (SUB, FULL):
            subprocess.run(
                [sys.executable, HERE / "stand_ins.py", "prepare"], env=environment(video), check=True
            )


@cache
def daemon(
    video: Path, decoder: str, cameras: int, seconds: float, workers: int = 0, checkout: str = ""
) -> dict:
    head = f"workers = {workers}\n" * bool(workers) + f"detector.model = {json.dumps(str(stand_ins.MODEL))}\n"
    head += 'detector.size = "{}x{}"\n'.format(*stand_ins.GPU_SIZE)
    sources = [f"rtsp://127.0.0.1/{number}" for number in range(cameras)]
    settings = environment(video, decoder) | ({"PYTHONPATH": checkout} if checkout else {})
    command = [sys.executable, HERE / "stand_ins.py"]
    return serving.serve(command, settings, head, sources, seconds, stand_ins.describe(video)[1])


def plain(video: Path, decoder: str, cameras: int, seconds: float, skipped: str = "carry") -> dict:
    command = [sys.executable, HERE / "plain_cameras.py", video, decoder, cameras, seconds, skipped]
    return json.loads(subprocess.check_output([*map(str, command)], env=environment(video)))


def most_held(run: Callable[[int, float], dict], guess: int, most_shed: float = 1) -> tuple[int, dict]:
    """Short runs find the limit to within `STEP`. From there, it steps down until a long run holds."""

    def holds(cameras: int, seconds: float) -> bool:
        figures[cameras] = result = run(cameras, seconds)
        print(f"    {cameras} for {seconds} s: {json.dumps(result)}", file=sys.stderr, flush=True)
        return result["is_held"] and result["shed"] <= most_shed

    figures, low, high, count = {}, 0, MAX_CAMERAS + 1, guess
    while low < count < high and high > math.ceil(low * STEP):
        low, high = (count, high) if holds(count, TRIAL_SECONDS) else (low, count)
        above, below = min(math.ceil(low * STEP**2), MAX_CAMERAS), int(high / STEP**2)
        count = above if high > MAX_CAMERAS else (low + high) // 2 if low else below
    while low and not holds(low, SECONDS):
        low = int(low / STEP)
    return low, figures.get(low, defaultdict(float))


def compare(
    decoder: str, contenders: dict[str, tuple[Contender, tuple[int, int], float]]
) -> dict[str, np.ndarray]:
    """Each contender has its first guesses for the two streams, and the most that it may shed."""
    set_up()
    print_header(
        "Stream", "", "Cameras", "In budget", "Detections a second, each", "Without flow", "Processor"
    )
    held = {name: np.zeros(len(STREAMS)) for name in contenders}
    for place, (stream, video) in enumerate(STREAMS.items()):
        for name, (contender, guesses, most_shed) in contenders.items():
            count, figures = most_held(partial(contender, video, decoder), guesses[place], most_shed)
            cells = "{in_budget:.1%} {detections:.1f} {shed:.0%} {processor:.0%}".format_map(figures).split()
            print_row(stream, name, count, *cells)
            held[name][place] = count
    return held


def demand(what: str, ratios: np.ndarray, *least: float) -> None:
    for stream, ratio, goal in zip(STREAMS, ratios, least, strict=True):
        targets[f"{stream}: {ratio:.2f} times {what} ({goal:g})"] = ratio >= goal


def held():
    """With decoding that costs nothing, as a GPU's nearly does. No config may have over 256 cameras."""
    two_workers = partial(daemon, workers=2)
    contenders = {
        "edge-mot": (two_workers, (256, 88), 1),
        "edge-mot, with flow on 95% of frames": (two_workers, (108, 36), MOST_SHED),
        "edge-mot, one worker": (partial(daemon, workers=1), (185, 74), 1),
        "plain script": (plain, (152, 76), 1),
        "plain script, repeating boxes": (partial(plain, skipped="repeat"), (256, 230), 1),
    }
    if checkout := os.environ.get("COMPARE_WITH"):
        contenders["the other checkout"] = partial(daemon, checkout=checkout), (13, 7), 1
    counts = compare("replay", contenders)
    demand("the plain script's cameras", counts["edge-mot"] / counts["plain script"], 2, 2)
    demand("one worker's cameras", counts["edge-mot"] / counts["edge-mot, one worker"], 1.8, 1.8)


def software():
    """With FFmpeg's decoding."""
    counts = compare("software", {"edge-mot": (daemon, (100, 14), 1), "plain script": (plain, (75, 14), 1)})
    demand("the plain script's cameras, in software", counts["edge-mot"] / counts["plain script"], 1, 1)


def processor_seconds(*arguments) -> float:
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, cwd=FOLDER, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime


def file():
    """`track --detections` on the sub-stream, played `LAPS` times over. Medians of five rounds."""
    set_up()
    rows, frames = (
        np.loadtxt(stand_ins.DETECTIONS, delimiter=",", usecols=range(7)),
        len(np.load(SUB.with_suffix(".npy"), "r")),
    )
    rows = rows[(rows[:, 0] % 2 == 1) & (rows[:, 0] < 2 * frames)]
    rows[:, 0], rows[:, 2:6] = (rows[:, 0] + 1) / 2, rows[:, 2:6] / 3
    laps = np.vstack([rows + np.eye(7)[0] * lap * frames for lap in range(LAPS)])
    np.savetxt(FOLDER / "long.txt", laps, "%.5g", ",")
    np.savetxt(FOLDER / "one.txt", rows[rows[:, 0] == 1], "%.5g", ",")
    ffmpeg("-stream_loop", LAPS - 1, "-i", SUB, "-c", "copy", FOLDER / "long.mp4")
    ffmpeg("-i", SUB, "-frames:v", 1, "-c", "copy", FOLDER / "one.mp4")
    (FOLDER / "site.toml").write_text(f'[[camera]]\nname = "a"\n{serving.SHAPES}')

    def both(name: str) -> np.ndarray:
        options = "--detections", f"{name}.txt", "--config", "site.toml", "-o", "tracks.txt"
        tracking = processor_seconds("-m", "edge_mot", "track", f"{name}.mp4", *options)
        return np.array([tracking, processor_seconds("-c", _DECODING, f"{name}.mp4")])

    rounds = [(both("long"), both("one")) for _ in range(5)]
    running, whole = (median(np.divide(*(long - share * one)) for long, one in rounds) for share in (1, 0))
    print_header("Processor time over that of decoding", "Less start-up", "With start-up")
    print_row(f"{LAPS * frames} frames", f"{running:.2f}", f"{whole:.2f}")
    targets[f"a file takes {whole:.2f} times the processor time of decoding it (1.8)"] = whole <= 1.8


if __name__ == "__main__":
    run_parts(__doc__, held, software, file)
    sys.exit(verdict(targets))
