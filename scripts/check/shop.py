"""Serve a rendered shop through a restart, and check its headcount, its visitors and its doors' counts.

It has two doors and two cameras whose views overlap. They are served as files, with the restart at each of
some moments, and as RTSP streams, with the restart while the shoppers stand still. Needs the test extra,
mediamtx and ffmpeg. A short run: --moments 18 --no-rtsp
"""

import argparse
import signal
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from daemon_report import Report, rtsp

shop, day = import_module("tests.shop"), import_module("tests.daemon.shop_day")
EMPTY_SECONDS, PAUSE_AT, PAUSE_SECONDS = 12, 22.5, 14


def compare(report, what, daemon, times):
    found, wanted = day.counted(daemon.get("/api/counts").json()), day.truth(times)
    report(found == wanted, f"{what}: {found}" + f", where it is {wanted}" * (found != wanted))


def from_files(report, folder, sources, moment, number):
    with day.serve(folder, sources) as daemon:
        daemon.until("/healthz", lambda health: health["cameras"]["left"]["frames"] >= moment * shop.FPS)
        daemon.stop(number)
        daemon.start()
        daemon.until("/healthz", day.has_ended, pause=0.5)
        compare(report, f"files, {number.name} at {moment:g} s", daemon, day.frame_times(0, shop.SECONDS))


def from_streams(report, folder):
    pause, last = np.full(PAUSE_SECONDS * shop.FPS, PAUSE_AT), shop.SECONDS
    times = [*day.frame_times(-EMPTY_SECONDS, PAUSE_AT), *pause, *day.frame_times(PAUSE_AT, last + 3)]
    footage = day.write_footage(folder, times)
    clips = {
        name: rtsp.camera_clip(folder / f"{name}-sent.mp4", path, shop.SIZE, shop.FPS, len(times) / shop.FPS)
        for name, path in footage.items()
    }
    with rtsp.RtspServer(folder) as server:
        urls = {name: server.publish(name, clip) for name, clip in clips.items()}
        began = time.monotonic() + EMPTY_SECONDS
        with day.serve(folder, urls) as daemon:
            time.sleep(began + PAUSE_AT + 2 - time.monotonic())
            daemon.stop()
            daemon.start()
            time.sleep(began + PAUSE_SECONDS + last - time.monotonic())
            compare(report, "RTSP, SIGTERM with four inside", daemon, day.frame_times(0, last))
            print("cameras:", daemon.get("/healthz").json()["areas"]["shop"]["cameras"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moments", type=float, nargs="*", default=[6, 12, 18, 24, 30])
    parser.add_argument("--no-rtsp", action="store_true")
    arguments, report = parser.parse_args(), Report()
    with tempfile.TemporaryDirectory() as name:
        sources = day.write_footage(Path(name), day.frame_times(0, shop.SECONDS))
        for index, moment in enumerate(arguments.moments):
            (folder := Path(name, str(index))).mkdir()
            from_files(report, folder, sources, moment, (signal.SIGTERM, signal.SIGKILL)[index % 2])
        if not arguments.no_rtsp:
            (folder := Path(name, "rtsp")).mkdir()
            from_streams(report, folder)
    return report.status


if __name__ == "__main__":
    sys.exit(main())
