"""Kill the daemon again and again while its webhook fails at random, and check that no alert is lost.

Needs the test extra. A short run: --kills 3
"""

import argparse
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

from daemon_report import Report, rtsp, running

from tests.daemon.receiver import HookServer

ALERT = '[[camera.alert]]\nname = "entry"\nline = "door"\ndirection = "in"\nfor_seconds = 0.5\n'


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options, report = parser.parse_args(), Report()
    chance = random.Random(options.seed)

    def answer():
        time.sleep(chance.choice([0, 0, 0, 0.5]))
        return chance.choice([200, 200, 200, 500, 429, None])

    with tempfile.TemporaryDirectory() as folder, HookServer(answer) as hook:
        video = running.write_parade(Path(folder, "parade.mp4"), laps=500)
        cameras = "".join(running.camera(name, video, running.LINE + ALERT) for name in ("a", "b"))
        with running.Served(folder, f'[[webhook]]\nurl = "{hook.url}"\n{cameras}') as daemon:
            for _ in range(options.kills):
                before = daemon.ready()["storage"]["last_event"]
                daemon.until("/healthz", lambda health, n=before: health["storage"]["last_event"] > n)
                time.sleep(chance.uniform(0, 4))
                daemon.stop(signal.SIGKILL)
                daemon.start()
            last = daemon.ready()["storage"]["last_event"]
            pages = (daemon.get(f"/api/events?after={after}").json() for after in range(0, last, 1000))
            stored = [event for page in pages for event in page if event["kind"] == "alert"]
            rtsp.wait_for(lambda: stored[-1]["id"] in hook.first_arrivals(), 600)
    arrived = {event["id"]: event for event in hook.events()}
    report(
        hook.first_arrivals()[: len(stored)] == [event["id"] for event in stored]
        and all(arrived[event["id"]] == event for event in stored),
        f"all {len(stored)} stored alerts arrived in order, through {options.kills} kills and "
        f"{len(hook.paths) - len(hook.taken)} failed posts; {len(hook.taken) - len(arrived)} came again",
    )
    return report.status


if __name__ == "__main__":
    sys.exit(main())
