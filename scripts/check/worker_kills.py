"""Kill one of two workers again and again, and check that nothing is lost, and that the other never notices.

Four RTSP cameras show a block that crosses a line and a zone every three seconds. Needs the test extra,
mosquitto, mediamtx and ffmpeg. A short run: --kills 3
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from daemon_faults import check_events
from daemon_report import Report, rtsp, running

CAMERAS = ("killed 1", "healthy", "killed 2", "healthy 2")


def kill_repeatedly(daemon, kills, chance):
    """Returns the last event of each life."""
    last_events = []
    for number in range(kills):
        health = daemon.until(
            "/healthz",
            lambda health, n=number: health["workers"][0]["restarts"] == n and health["workers"][0]["pid"],
        )
        if chance.random() < 0.2:  # While it starts.
            time.sleep(chance.uniform(0, 0.5))
        else:
            daemon.until("/healthz", lambda health: health["cameras"][CAMERAS[0]]["frames"])
            time.sleep(chance.uniform(0, 4))
        with suppress(ProcessLookupError):
            os.kill(health["workers"][0]["pid"], signal.SIGKILL)
        daemon.until("/healthz", lambda health, n=number: health["workers"][0]["restarts"] > n)
        health = daemon.until("/healthz", lambda health: not health["storage"]["waiting_events"])
        last_events.append(health["storage"]["last_event"])
        print(f"kill {number + 1}: {last_events[-1]} events so far", file=sys.stderr)
    return last_events


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options, report = parser.parse_args(), Report()
    with (
        tempfile.TemporaryDirectory() as folder,
        rtsp.RtspServer(folder) as server,
        running.Mosquitto(folder) as broker,
        running.Subscriber(broker) as subscriber,
    ):
        url = server.publish("parade", running.write_parade(Path(folder, "parade.mp4")))
        tables = "".join(running.camera(name, url, running.LINE + running.ZONE) for name in CAMERAS)
        with running.Served(
            folder, broker.table + tables, top="workers = 2", detector='size = "320x180"'
        ) as daemon:
            before = daemon.until("/healthz", lambda health: health["status"] == "ok")["cameras"]
            last_events = kill_repeatedly(daemon, options.kills, random.Random(options.seed))
            after = daemon.until("/healthz", lambda health: health["status"] == "ok")
            missed, dropped, frames = (
                sum(after["cameras"][name][key] - before[name][key] for name in CAMERAS[1::2])
                for key in ("missed", "dropped", "frames")
            )
            report(
                frames > 0 and not missed + dropped + after["workers"][1]["restarts"],
                f"the other worker's cameras missed {missed + dropped} of {frames + dropped} deadlines",
            )
            check_events(daemon, subscriber, last_events, report, restarted=CAMERAS[::2])
    return report.status


if __name__ == "__main__":
    sys.exit(main())
