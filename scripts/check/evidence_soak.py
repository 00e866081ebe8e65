"""Serve 16 RTSP cameras with evidence on a small disk, and watch memory, the disk and the frames' deadlines.

Each camera raises an alert every 15 s. After the soak, evidence is turned off and on in turns, by reloads.
Needs the test extra, mediamtx and ffmpeg, and root to mount a tmpfs. The deadlines alone, on a quiet machine:
--minutes 0 --size 1280x720 --fps 15
"""

import argparse
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
from daemon_report import Report, rtsp, running

from tests.footage import write_pictures

CAMERAS, LAP_SECONDS = 16, 15
ALERT = '[[camera.alert]]\nname = "entry"\nline = "door"\ndirection = "in"\n'
MOST_GROWTH_MB = 10
NOTING_THE_FRAME_THREAD = """
import pathlib, threading
run = threading.Thread._bootstrap_inner
def noting(thread):
    if thread.name == "edge-mot frames":
        pathlib.Path({folder!r}, f"frame-thread-{{threading.get_native_id()}}").touch()
    run(thread)
threading.Thread._bootstrap_inner = noting
"""


def write_scene(folder, size, fps):
    """A block that crosses a textured ground rightwards in the last third of each lap."""
    ground = cv2.resize(np.random.default_rng(0).integers(20, 90, (90, 160, 3), np.uint8), size)
    width, height = size

    def render(index):
        image, x = ground.copy(), round((3 * index / (LAP_SECONDS * fps) - 2) * width)
        if x >= 0:
            block = image[height // 3 : 2 * height // 3, x : x + width // 8]
            block[:] = 120 + ground[: block.shape[0], : block.shape[1]] * 1.4
        return image

    scene = write_pictures(Path(folder, "scene.mp4"), map(render, range(LAP_SECONDS * fps)), fps, quality=15)
    return rtsp.camera_clip(Path(folder, "camera.mp4"), scene, size, fps, LAP_SECONDS)


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def processes_of(daemon):
    return [site := psutil.Process(daemon.process.pid), *site.children()]


def soak(daemon, disk, minutes, report):
    processes, memory, free, errors = processes_of(daemon), [], [], set()
    started, pictured = time.monotonic(), set()
    for process in processes:
        process.cpu_percent()
    while time.monotonic() < started + 60 * minutes:
        for _ in range(50):
            time.sleep(0.2)
            free.append(shutil.disk_usage(disk).free / 1e6)
        memory.append(sum(process.memory_info().rss for process in processes) / 1e6)
        health = daemon.ready()
        errors |= {problem for problem in health["problems"] if problem.startswith(("storage", "evidence"))}
        pictured |= {int(path.stem.partition("-")[2]) for path in disk.glob("evidence/*.jpg")}
    cpu, fifths = sum(process.cpu_percent() for process in processes), np.array_split(memory, 5)
    medians = [statistics.median(fifth) for fifth in fifths]
    report(
        medians[-1] - medians[0] <= MOST_GROWTH_MB,
        f"memory in each fifth of {minutes:g} minutes: {', '.join(f'{mb:.0f}' for mb in medians)} MB",
    )
    kept, total = len(list(disk.glob("evidence/*.jpg"))), shutil.disk_usage(disk).total / 1e6
    report(
        min(free) > 0.1 * total and not errors and kept < len(pictured),
        f"the disk of {total:.0f} MB had {min(free):.1f} free at least; of {len(pictured)} pictures, "
        f"{kept} are kept, with {len(list(disk.glob('evidence/*.mp4')))} clips; problems: {errors or 'none'}",
    )
    span = f"id BETWEEN {min(pictured)} AND {max(pictured)}"
    raised = {
        number for (number,) in daemon.rows(f"SELECT id FROM events WHERE direction = 'raised' AND {span}")
    }
    report(raised <= pictured, f"{len(raised & pictured)} of {len(raised)} alerts had a picture")
    print(f"the daemon took {cpu:.0f}% of one core")


def reading(daemon):
    cameras = daemon.ready()["cameras"].values()
    sums = Counter({key: sum(camera[key] for camera in cameras) for key in ("frames", "missed", "dropped")})
    for path in daemon.folder.glob("frame-thread-*"):
        sums["frame thread"] += (
            int(Path(f"/proc/{path.name.rpartition('-')[2]}/schedstat").read_text().split()[0]) / 1e9
        )
    sums["daemon"] = sum(sum(process.cpu_times()[:2]) for process in processes_of(daemon))
    sums["seconds"] = time.monotonic()
    return sums


def compare(daemon, tables, rounds, report):
    sums = {"off": Counter(), "on": Counter()}
    for name in ("off", "on", "on", "off") * rounds:
        daemon.configure("[evidence]\n" * (name == "on") + tables)
        daemon.process.send_signal(signal.SIGHUP)
        time.sleep(3)
        before = reading(daemon)
        time.sleep(LAP_SECONDS)
        sums[name] += reading(daemon) - before
    shares = {}
    for name, own in sums.items():
        due = own["frames"] + own["dropped"]
        shares[name] = (own["frames"] - own["missed"]) / due
        print(
            f"evidence {name}: {shares[name]:.2%} of {due} frames in budget; the frame thread took "
            f"{1e6 * own['frame thread'] / own['frames']:.0f} µs a frame, and the daemon "
            f"{own['daemon'] / own['seconds']:.0%} of one core"
        )
    report(
        shares["on"] >= shares["off"] - 0.002, "no fewer frames are in budget with evidence, to within 0.2%"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rounds", type=int, default=2, help="of off, on, on and off, which take 72 s")
    parser.add_argument("--size", default="320x180")
    parser.add_argument("--fps", type=int, default=5)
    parser.add_argument("--disk", type=int, default=32, metavar="MB")
    parser.add_argument("--pictures", default="plain", choices=("plain", "blurred"))
    options, report = parser.parse_args(), Report()
    with (
        tempfile.TemporaryDirectory() as folder,
        rtsp.RtspServer(folder) as server,
        small_disk(Path(folder, "state"), options.disk) as disk,
    ):
        url = server.publish(
            "scene", write_scene(folder, tuple(map(int, options.size.split("x"))), options.fps)
        )
        tables = "".join(running.camera(f"cam{n}", url, running.LINE + ALERT) for n in range(CAMERAS))
        patch = running.patching_workers(folder, NOTING_THE_FRAME_THREAD.format(folder=folder))
        top = f'pictures = "{options.pictures}"'
        with running.Served(folder, "[evidence]\n" + tables, top=top, environment=patch) as daemon:
            daemon.until("/api/alerts", lambda listed: len(listed["places"]) == CAMERAS, 180, pause=1)
            if options.minutes:
                time.sleep(75)  # The rings fill.
                soak(daemon, disk, options.minutes, report)
            if options.rounds:
                compare(daemon, tables, options.rounds, report)
            print(f"The log:\n{daemon.log}")
    return report.status


if __name__ == "__main__":
    sys.exit(main())
