"""Kill the daemon, its cameras and its broker, and check that nothing is lost or counted twice.

Three RTSP cameras show a block that crosses a line and a zone every three seconds. Needs the test extra,
mosquitto, mediamtx and ffmpeg. A short run: --kills 3 --seconds 15
"""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from daemon_report import Report, rtsp, running

CAMERAS = ("healthy", "stalls", "stops")


class Faults:
    """Each can be switched on and off."""

    def __init__(self, server, broker, video):
        self.active = set()
        self._switches = {
            "stall": (lambda: server.stall("stalls"), lambda: server.resume("stalls")),
            "stop": (lambda: server.unpublish("stops"), lambda: server.publish("stops", video)),
            "broker": (broker.stop, broker.start),
        }
        self.names = tuple(self._switches)

    def set(self, names):
        for name in self.active ^ set(names):
            self._switches[name][name in self.active]()
        self.active = set(names)


def all_tracked(daemon):
    daemon.until("/healthz", lambda health: all(not health["cameras"][name]["problem"] for name in CAMERAS))


def misses_during(daemon, wait):
    """The healthy camera's late and dropped frames, and all its frames."""
    before = daemon.ready()["cameras"]["healthy"]
    wait()
    after = daemon.ready()["cameras"]["healthy"]
    grown = {key: after[key] - before[key] for key in ("missed", "dropped", "frames")}
    return grown["missed"] + grown["dropped"], grown["frames"] + grown["dropped"]


def check_deadlines(daemon, faults, seconds, report):
    def with_faults():
        faults.set(faults.names)
        time.sleep(0.7 * seconds)
        faults.set([])
        time.sleep(0.3 * seconds)

    all_tracked(daemon)
    time.sleep(3)
    calm, troubled = misses_during(daemon, lambda: time.sleep(seconds)), misses_during(daemon, with_faults)
    report(
        troubled[0] / troubled[1] <= calm[0] / calm[1],
        "the healthy camera missed {} of {} deadlines before the faults, and {} of {} during them".format(
            *calm, *troubled
        ),
    )
    all_tracked(daemon)


def kill_repeatedly(daemon, faults, kills, chance, report):
    """Returns the last event of each life."""
    last_events, fallen = [], 0
    for number in range(kills):
        faults.set([name for name in faults.names if chance.random() < 0.3])
        shown = 0
        if chance.random() < 0.2:  # While it starts.
            time.sleep(chance.uniform(0, 2))
        else:
            daemon.until("/healthz", lambda health: health["cameras"]["healthy"]["frames"])
            time.sleep(chance.uniform(0, 7))
            shown = daemon.until("/api/counts", bool)["healthy"]["lines"]["door"]["in"]
        daemon.stop(signal.SIGKILL)
        [(kept,)] = daemon.rows("SELECT total(count) FROM totals WHERE (camera, name) = ('healthy', 'door')")
        fallen += kept < shown
        last_events.append(daemon.rows("SELECT coalesce(max(id), 0) FROM events")[0][0])
        daemon.start()
        print(f"kill {number + 1}: {last_events[-1]} events so far", file=sys.stderr)
    report(not fallen, f"a total that had been published was lost after {fallen} of {kills} kills")
    return last_events


def check_events(daemon, subscriber, last_events, report, restarted=CAMERAS):
    stored = []
    while page := daemon.until(f"/api/events?after={stored[-1]['id'] if stored else 0}", lambda _: True):
        stored += page
    with suppress(AssertionError):
        rtsp.wait_for(lambda: {e["id"] for e in subscriber.events()} >= {e["id"] for e in stored}, 60)
    heard = [event for event in subscriber.events() if stored and event["id"] <= stored[-1]["id"]]
    reached, strays = sum(event in heard for event in stored), sum(event not in stored for event in heard)
    report(
        0 < reached == len(stored) and not strays,
        f"{reached} of {len(stored)} stored events reached the subscriber; {strays} that it heard are not "
        f"stored; {len(heard) - reached - strays} came again, under the same ID",
    )

    crossings = [event for event in stored if event["kind"] == "line"]
    twice = sum(n - 1 for n in Counter((e["camera"], e["track_id"]) for e in crossings).values())
    for name in {event["camera"] for event in crossings} - {"stalls", "stops"}:  # No lap has two.
        times = [datetime.fromisoformat(e["time"].rstrip("Z")) for e in crossings if e["camera"] == name]
        twice += sum((later - earlier).total_seconds() < 1.5 for earlier, later in pairwise(times))
    report(bool(crossings) and not twice, f"{twice} of {len(crossings)} crossings were counted twice")

    lives = {}
    for event in stored:
        # An exit carries the ID of its entry, which may be from an earlier life.
        if event["direction"] == "in" and event["camera"] in restarted:
            life = sum(event["id"] > last for last in last_events)
            lives.setdefault((event["camera"], event["track_id"]), set()).add(life)
    reused = sum(len(own) > 1 for own in lives.values())
    report(not reused, f"{reused} of {len(lives)} track IDs were used again after a kill")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=90, help="how long to count misses, twice")
    parser.add_argument("--seed", type=int, default=0)
    options, report = parser.parse_args(), Report()
    with (
        tempfile.TemporaryDirectory() as folder,
        rtsp.RtspServer(folder) as server,
        running.Mosquitto(folder) as broker,
        running.Subscriber(broker) as subscriber,
    ):
        video = running.write_parade(Path(folder, "parade.mp4"))
        shapes, faults = running.LINE + running.ZONE, Faults(server, broker, video)
        tables = "".join(running.camera(name, server.publish(name, video), shapes) for name in CAMERAS)
        with running.Served(folder, broker.table + tables, detector='size = "320x180"') as daemon:
            check_deadlines(daemon, faults, options.seconds, report)
            last_events = kill_repeatedly(daemon, faults, options.kills, random.Random(options.seed), report)
            faults.set([])
            all_tracked(daemon)
            check_events(daemon, subscriber, last_events, report)

            faults.set(faults.names)
            time.sleep(2)
            started = time.monotonic()
            status = daemon.stop()
            seconds = time.monotonic() - started
            report(
                status == 0 and seconds < 2,
                f"amid all the faults, SIGTERM took {seconds:.2f} s; status {status}",
            )
            [sums] = daemon.rows("SELECT total(count), (SELECT count(*) FROM events) FROM totals")
            [(soundness,)] = daemon.rows("PRAGMA integrity_check")
            report(
                sums[0] == sums[1] and soundness == "ok",
                f"the totals add up to {sums[0]:.0f}, for {sums[1]} events; SQLite's check says {soundness}",
            )
    return report.status


if __name__ == "__main__":
    sys.exit(main())
