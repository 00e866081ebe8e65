"""Serve four RTSP cameras (640×360, 15 fps) with YOLOX-Nano at 640×384 on two cores, and watch for drift.

The cameras and their server share those cores. Needs the test extra, the shared data, mosquitto, mediamtx and
ffmpeg. A short run: --minutes 0.5 --warm-up 10
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from daemon_report import NANO, SHARED, Report, rtsp, running
from prometheus_client.parser import text_string_to_metric_families

SEQUENCES = ("mot17/MOT17-04", "mot17/MOT17-11", "mot15/PETS09-S2L1", "mot17/MOT17-04")
# What "flat" allows between the run's first fifth and its last. The HTTP server's workers come and go.
DRIFT = {"memory (MB)": 10, "threads": 1, "file descriptors": 1}


def scrape(daemon):
    """By name, camera and histogram bound."""
    families = text_string_to_metric_families(daemon.get("/metrics").text)
    return {
        (s.name.removeprefix("edge_mot_"), s.labels.get("camera"), float(s.labels.get("le", 0))): s.value
        for family in families
        for s in family.samples
    }


def p99_bound(grown, name, camera):
    """The histogram's first bound with 99% of the frames at or under it."""
    buckets = sorted((key[2], count) for key, count in grown.items() if key[:2] == (f"{name}_bucket", camera))
    return next(bound for bound, count in buckets if count >= 0.99 * buckets[-1][1])


def judge(grown, cameras, seconds, report):
    for name in cameras:
        frames, missed, dropped = (
            grown[f"{kind}frames_total", name, 0] for kind in ("", "missed_", "dropped_")
        )
        share = (frames - missed) / max(1, frames + dropped)
        report(
            share >= 0.99 and frames + dropped >= 0.97 * 15 * seconds,
            f"{name}: {share:.2%} of {frames + dropped:.0f} frames within budget ({missed:.0f} late, "
            f"{dropped:.0f} dropped, {grown['shed_frames_total', name, 0]:.0f} without flow, "
            f"{grown['reconnects_total', name, 0]:.0f} reconnects); "
            f"p99 latency at most {1000 * p99_bound(grown, 'latency_seconds', name):.0f} ms",
        )
        age = p99_bound(grown, "detection_age_seconds", name)
        rate = grown["detections_total", name, 0] / seconds
        report(age < 0.6, f"{name}: p99 detection age at most {age} s, at {rate:.1f} detections a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--warm-up", type=float, default=60, metavar="SECONDS")
    parser.add_argument("--clip", type=float, default=15, metavar="SECONDS", help="of each video, looped")
    options, report = parser.parse_args(), Report()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with (
        tempfile.TemporaryDirectory() as folder,
        rtsp.RtspServer(folder) as server,
        running.Mosquitto(folder) as broker,
    ):
        clips = {
            sequence: rtsp.camera_clip(
                Path(folder, f"{Path(sequence).name}.mp4"),
                SHARED / "data" / sequence / "video.mp4",
                seconds=options.clip,
            )
            for sequence in dict.fromkeys(SEQUENCES)
        }
        urls = {
            f"cam{n}": server.publish(f"cam{n}", clips[sequence]) for n, sequence in enumerate(SEQUENCES, 1)
        }
        tables = "".join(running.camera(name, url, running.LINE + running.ZONE) for name, url in urls.items())
        detector = 'size = "640x384"\nclasses = ["person"]'
        with running.Served(folder, broker.table + tables, model=NANO, detector=detector) as daemon:
            print(daemon.until("/healthz", lambda health: health["status"] == "ok")["detector"], flush=True)
            time.sleep(options.warm_up)
            processes, samples = [site := psutil.Process(daemon.process.pid), *site.children()], []
            for process in processes:
                process.cpu_percent()
            before, started = scrape(daemon), time.monotonic()
            for _ in range(count := max(5, round(6 * options.minutes))):
                time.sleep(60 * options.minutes / count)
                after = scrape(daemon)
                each = [(one.memory_info().rss / 1e6, one.num_threads(), one.num_fds()) for one in processes]
                samples.append([sum(values) for values in zip(*each, strict=True)])
            seconds, cpu = time.monotonic() - started, sum(process.cpu_percent() for process in processes)
            judge({key: value - before.get(key, 0) for key, value in after.items()}, urls, seconds, report)
            for (name, allowed), values in zip(DRIFT.items(), zip(*samples, strict=True), strict=True):
                first, last = (
                    statistics.median(values[: count // 5]),
                    statistics.median(values[-(count // 5) :]),
                )
                report(
                    last - first <= allowed, f"{name}: {first:.0f} in the first fifth, {last:.0f} in the last"
                )
            events = daemon.ready()["storage"]["last_event"]
            print(f"{seconds:.0f} s, {cpu:.0f}% of one core, {events} events. The log:\n{daemon.log}")
    return report.status


if __name__ == "__main__":
    sys.exit(main())
