"""What the host costs for each camera, against the first release and a plain threaded script.

`load` and `held` run the live loop and the TensorRT code on a timed stand-in for a GPU. It needs git, ffmpeg
and a C compiler, and keeps what it makes in build/cameras. Run it through scripts/bench/with_peers.sh.
The exit status is 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from accuracy_sets import VIDEOS, print_header, print_row, run_parts
from pipeline import verdict
from timed_gpu import PICTURE_SECONDS, RUN_SECONDS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FOLDER = ROOT / "build/cameras"
FIRST_RELEASE = "babb7eb"
CONTENDERS = {"edge-mot": "ours", "0.1.0": "first", "plain script": "plain"}
FULL, SUB = VIDEOS[0] / "video.mp4", FOLDER / "sub.mp4"
STREAMS = {"640×360, 15 fps": SUB, "1080p, 30 fps": FULL}
SECONDS, BEST_RATE = 20, 8 / (RUN_SECONDS + 8 * PICTURE_SECONDS)
ENTRY_SECONDS = 15
_AS_A_CAMERA = ["-c:v", "libx264", "-b:v", "500k", "-bf", "0", "-pix_fmt", "yuv420p"]
_DECODING = "import sys, edge_mot.video as video\nfor frame in video.open_source(sys.argv[1]): pass"
targets: dict[str, bool] = {}


def ffmpeg(*arguments) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


@cache
def set_up() -> None:
    (first := FOLDER / "first").mkdir(parents=True, exist_ok=True)
    if not list(first.glob("edge_mot/*.so")):
        archive = subprocess.run(
            ["git", "-C", ROOT, "archive", FIRST_RELEASE], check=True, capture_output=True
        )
        subprocess.run(["tar", "-xC", first], input=archive.stdout, check=True)
        subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "--inplace"], cwd=first, check=True)
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", HERE / "gil_probe.c", "-o", FOLDER / "gil_probe.so"], check=True
    )
    ffmpeg("-i", FULL, "-vf", "scale=640:360,fps=15", *_AS_A_CAMERA, SUB)


def environment(contender: str) -> dict[str, str]:
    set_up()
    return {
        **os.environ,
        "PYTHONPATH": str(FOLDER / "first" if contender == "first" else ROOT / "build/peers"),
    }


@cache
def run(contender: str, *arguments) -> dict[str, float]:
    command = [sys.executable, HERE / "cameras_run.py", FOLDER, contender, *arguments]
    return json.loads(subprocess.check_output([*map(str, command)], env=environment(contender), cwd=FOLDER))


def on_gpu(contender: str, video: Path, cameras: int, seconds: float = SECONDS) -> dict[str, float]:
    run(contender, "learn", video)
    return run(contender, "load", video, cameras, seconds)


def load():
    forms = {
        "In budget": "{in_budget:.1%}",
        "Detections a second": "{detections:.0f}",
        "Engine busy": "{busy:.0%}",
        "MB": "{megabytes:.0f}",
        "Decoding, ms a frame": "{decoding_ms:.1f}",
        "All else": "{beyond_ms:.2f}",
        "With the GIL": "{gil_ms:.2f}",
    }
    print_header("Cameras", "", *forms)
    for video, cameras in ((SUB, 12), (SUB, 32), (SUB, 48), (FULL, 2), (FULL, 5)):
        for name, contender in CONTENDERS.items():
            figures = on_gpu(contender, video, cameras)
            shown = f"{cameras} at {'360p' if video == SUB else '1080p'}"
            print_row(shown, name, *(form.format(**figures) for form in forms.values()))
    many, most, large = (on_gpu("ours", *case) for case in ((SUB, 32), (SUB, 48), (FULL, 5)))
    targets["32 sub-streams, and 5 at 1080p, 99% in budget"] = (
        min(many["in_budget"], large["in_budget"]) >= 0.99
    )
    targets["the 32 get 350 detections a second, in 700 MB"] = (
        many["detections"] >= 350 and many["megabytes"] < 700
    )
    targets["1.5 ms a frame beyond decoding, with the 32"] = many["beyond_ms"] <= 1.5
    targets["2 ms a frame beyond decoding, with the 5"] = large["beyond_ms"] <= 2
    share = most["pictures"] / BEST_RATE
    targets[f"with 48, the engine does {share:.0%} of its best rate (80%)"] = share >= 0.8


def held():
    """The most cameras that have 99% of their frames in budget, by bisection."""
    print_header("Cameras held", *CONTENDERS)
    for stream, video in STREAMS.items():
        counts = []
        for contender in CONTENDERS.values():
            holds, fails = 0, 64 if video == SUB else 16
            while fails - holds > 1:
                middle = (holds + fails) // 2
                is_held = on_gpu(contender, video, middle, SECONDS / 3)["in_budget"] >= 0.99
                holds, fails = (middle, fails) if is_held else (holds, middle)
            counts.append(holds)
        print_row(stream, *counts)


def processor_seconds(contender: str, *arguments) -> float:
    command = [sys.executable, *map(str, arguments)]
    silence = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=environment(contender), cwd=FOLDER, **silence)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime


def file():
    """Medians of five rounds. Start-up is the same command on the video's first frame."""
    set_up()
    ffmpeg("-i", FULL, "-frames:v", 1, "-c", "copy", one := FOLDER / "one.mp4")
    options = ["--detections", VIDEOS[0] / "det/det.txt", "-o", "tracks.txt", "--detect-every"]
    commands = {("ours", 0): lambda video: ["-c", _DECODING, video]} | {
        (contender, every): lambda video, every=every: ["-m", "edge_mot", "track", video, *options, every]
        for contender in ("ours", "first")
        for every in (1, 4)
    }
    processor_seconds("first", *commands["first", 1](one))  # It compiles its kernels.
    rounds = [
        {
            key: np.array([processor_seconds(key[0], *make(video)) for video in (FULL, one)])
            for key, make in commands.items()
        }
        for _ in range(5)
    ]
    print_header("Processor time over that of decoding", "", "Less start-up", "With start-up")
    for contender, every in list(commands)[1:]:
        pairs = [(times[contender, every], times["ours", 0]) for times in rounds]
        running = median((ours[0] - ours[1]) / (alone[0] - alone[1]) for ours, alone in pairs)
        whole = median(ours[0] / alone[0] for ours, alone in pairs)
        name = "edge-mot" if contender == "ours" else "0.1.0"
        print_row(f"--detect-every {every}", name, f"{running:.2f}", f"{whole:.2f}")
        if contender == "ours":
            targets[f"a file with --detect-every {every} takes {running:.2f} times decoding (1.2)"] = (
                running <= 1.2
            )


def quiet():
    """A still camera shows the street's median picture, with a sensor's noise. A real walker is pasted in."""
    set_up()
    capture = cv2.VideoCapture(str(SUB))
    images = [capture.read()[1] for _ in range(260)]
    ground = np.median(images[::5], axis=0).astype(np.uint8)
    visited, (left, top, right, bottom) = ground.copy(), (312, 236, 352, 331)
    visited[top:bottom, left:right] = images[0][top:bottom, left:right]
    noise = ["-vf", "fps=15,format=yuv420p,noise=alls=6:allf=t", "-g", 30, *_AS_A_CAMERA]
    for name, later in (("still", ground), ("visited", visited)):
        for second in range(ENTRY_SECONDS + 10):
            cv2.imwrite(str(FOLDER / f"{second}.png"), later if second >= ENTRY_SECONDS else ground)
        ffmpeg("-framerate", 1, "-i", FOLDER / "%d.png", *noise, FOLDER / f"{name}.mp4")
    arguments = SUB, FOLDER / "still.mp4", FOLDER / "visited.mp4", ENTRY_SECONDS, (left + right) / 2
    ours, first = (run(contender, "quiet", *arguments) for contender in ("ours", "first"))
    print_header("", "Detections a second, a busy camera", "A still one", "Seconds to detect the walker")
    for name, figures in (("edge-mot", ours), ("0.1.0", first)):
        print_row(name, *"{busy:.1f} {still:.1f} {noticed:.2f}".format(**figures).split())
    ratio = ours["busy"] / first["busy"]
    targets[f"busy cameras get {ratio:.1f} times the detections (2.5)"] = ratio >= 2.5
    targets["what enters a still camera is detected within 0.3 s"] = ours["noticed"] <= 0.3


if __name__ == "__main__":
    run_parts(__doc__, load, held, file, quiet)
    sys.exit(verdict(targets))
