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
EMPTY_SECONDS, PAUSE_AT, PAUSE_SECONDS = 10, 22.5, 40


def compare(report, what, daemon, times):
    found, wanted = day.counted(daemon.get("/api/counts").json()), day.truth(times)
    report(found == wanted, f"{what}: {found}" + f", where it is {wanted}" * (found != wanted))
    if found != wanted:
        print(*(list(event.values()) for event in daemon.get("/api/events").json()), daemon.log, sep="\n")


def from_files(report, folder, sources, moment, number):
    with day.serve(folder, sources) as daemon:
        daemon.until("/healthz", lambda health: health["cameras"]["left"]["frames"] >= moment * shop.FPS)
        daemon.stop(number)
        daemon.start()
        daemon.until("/healthz", day.has_ended, pause=0.5)
        compare(report, f"files, {number.name} at {moment:g} s", daemon, day.frame_times(0, shop.SECONDS))


def from_streams(report, folder):
    swaying, last = PAUSE_AT + 0.1 * np.sin(day.frame_times(0, PAUSE_SECONDS)), shop.SECONDS
    times = [*day.frame_times(-EMPTY_SECONDS, PAUSE_AT), *swaying, *day.frame_times(PAUSE_AT, last + 3)]
    footage = day.write_footage(folder, times)
    clips = {
        name: rtsp.camera_clip(folder / f"{name}-sent.mp4", path, shop.SIZE, shop.FPS, len(times) / shop.FPS)
        for name, path in footage.items()
    }
    with (
        rtsp.RtspServer(folder) as server,
        day.serve(folder, {name: server.url(name) for name in clips}) as daemon,
    ):
        daemon.ready()
        for name, clip in clips.items():
            server.publish(name, clip)
        began = time.monotonic() + EMPTY_SECONDS
        time.sleep(EMPTY_SECONDS + PAUSE_AT + 2)
        stopped = time.monotonic()
        daemon.stop()
        daemon.start()
        daemon.until("/healthz", lambda health: health["areas"]["shop"]["problem"] is None, pause=0.5)
        what = f"RTSP, with a restart of {time.monotonic() - stopped:.0f} s while three are inside"
        time.sleep(max(began + PAUSE_SECONDS + last - time.monotonic(), 0))
        compare(report, what, daemon, day.frame_times(0, last))
        print("cameras:", daemon.get("/healthz").json()["areas"]["shop"]["cameras"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moments", type=float, nargs="*", default=[6, 12, 18, 24, 30])
    parser.add_argument("--no-rtsp", action="store_true")
    parser.add_argument(
        "--kill", action="store_true", help="It may lose a crossing that waits for its speed."
    )
    arguments, report = parser.parse_args(), Report()
    with tempfile.TemporaryDirectory() as name:
        sources = day.write_footage(Path(name), day.frame_times(0, shop.SECONDS))
        for index, moment in enumerate(arguments.moments):
            (folder := Path(name, str(index))).mkdir()
            from_files(report, folder, sources, moment, signal.SIGKILL if arguments.kill else signal.SIGTERM)
        if not arguments.no_rtsp:
            (folder := Path(name, "rtsp")).mkdir()
            from_streams(report, folder)
    return report.status


if __name__ == "__main__":
    sys.exit(main())
