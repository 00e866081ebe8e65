"""A simulated year of 16 cameras, from tracks to `counts`, against the true totals of each day.

It has camera outages, restarts, reloads, jumps of the clock and both changes of summer time.
"""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter as Tally
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import psutil
from daemon_report import Report

from edge_mot import Observation, Tracks
from edge_mot.analytics import Counter
from edge_mot.config import Site
from edge_mot.config.shapes import Shape
from edge_mot.outputs.store import recorder as recording
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.state import State

ZONE = ZoneInfo("Europe/Paris")
CAMERAS = [f"camera {number}" for number in range(16)]
SHAPES = [
    Shape("line", "door", ((0.5, 0), (0.5, 1))),
    Shape("zone", "yard", ((0.6, 0.1), (0.8, 0.1), (0.8, 0.9), (0.6, 0.9))),
]
XS = (150, 350, 550, 750, 950)
STEP = 1800
MOST_GROWTH_MB = 10


class Simulation:
    """The daemon's counters and recorder on a clock of our own, and beside them the truth."""

    def __init__(self, folder, start):
        self.folder, self.wall, self.steady, self.error = folder, start, 0.0, 0
        self.truth, self.seconds, self.happened = Tally(), Tally(), Tally()
        recording.time = SimpleNamespace(time=lambda: self.wall, monotonic=lambda: self.steady)
        self.start()

    def start(self):
        self.recorder = recording.Recorder(State(self.folder), retention_days=30)
        self.recorder.close(30)  # Its thread would keep real time.
        self.counters = {name: Counter() for name in CAMERAS}
        self.ids = {name: self.recorder.first_id(name) for name in CAMERAS}
        visits = self.recorder.state.visits()
        for name, counter in self.counters.items():
            counter.count(SHAPES)
            counter.restart(visits.get(name, []))

    def day(self, moment):
        return datetime.fromtimestamp(moment, ZONE).date()

    def drive(self, name, at):
        """A car at 1 fps, through the line and the zone, while the config may be reloaded."""
        way, counter = random.choice([1, -1]), self.counters[name]
        self.ids[name] += 1
        for second, x in enumerate(XS[::way]):
            if random.random() < 0.02:
                counter.count([*SHAPES, Shape("line", "moved", ((random.random(), 0), (0.5, 0.1)))])
                self.happened["reloads"] += 1
            one, box = np.ones(1), np.array([[x - 40.0, 300, x + 40, 350]])
            tracks = Tracks(np.array([self.ids[name]]), box, one, np.zeros(1, int), one, one == 0)
            self.wall, time = at + second, self.steady + second
            seen = Observation(name, 0, time, (1000, 600), tracks, np.zeros((1, 2)), (), ["car"])
            self.recorder.record("pole7", name, counter.update(seen), self.ids[name], time)
        for shape, direction, x in (
            ("door", "in" if way > 0 else "out", 500),
            ("yard", "in", 700 - 100 * way),
            ("yard", "out", 700 + 100 * way),
        ):
            self.truth[self.day(at + abs(x - XS[::way][0]) / 200), name, shape, direction] += 1

    def half_hour(self):
        start = self.wall
        for name in CAMERAS:
            is_up = random.random() > 0.02
            self.happened["outages"] += not is_up
            if is_up and random.random() < 0.5:  # Some cross in the last seconds of a day.
                self.drive(name, start + random.choice([random.uniform(0, STEP - 5), STEP - 2.1]))
            self.wall = start + STEP
            self.recorder.tracked(name, SHAPES, STEP * is_up)
            self.seconds[start, name] += STEP * is_up
        self.steady += STEP
        assert self.recorder.flush()
        self.recorder._prune()
        if random.random() < 0.005:
            self.recorder.state.close()
            self.start()
            self.happened["restarts"] += 1
        if self.error or random.random() < 0.005:  # It is wrong for half an hour, and is then set right.
            jump = -self.error or STEP * random.choice([-96, -2, 1, 50])
            self.wall, self.error = self.wall + jump, self.error + jump
            self.happened["clock jumps"] += 1


def simulate(first_day, days, report):
    start = datetime(*first_day, tzinfo=ZONE)
    end, memory = (start + timedelta(days)).timestamp(), []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EDGE_MOT_CACHE"] = scratch
        simulation, tracked = Simulation(Path(scratch, "state"), start.timestamp()), Tally()
        while simulation.wall - simulation.error < end:
            simulation.half_hour()
            # A half hour that the clock showed twice is tracked once.
            for key in [key for key in simulation.seconds if key[0] < simulation.wall - 4 * 86_400]:
                tracked[simulation.day(key[0]), key[1]] += min(simulation.seconds.pop(key), STEP)
            if simulation.steady % 86_400 == 0:
                memory.append(psutil.Process().memory_info().rss / 1e6)
        for (moment, name), seconds in simulation.seconds.items():
            tracked[simulation.day(moment), name] += min(seconds, STEP)
        site = Site(state_dir=str(simulation.folder), timezone=ZONE.key)
        rows = list(read_history(site, "day", f"{start - timedelta(3):%F}", now=end + 3 * 86_400))
    counted, hours, worst = Tally(), set(), 0
    for row in rows:
        key, length = (row.start.date(), row.camera), row.end.timestamp() - row.start.timestamp()
        counted |= {(*key, row.name, "in"): row.came.count, (*key, row.name, "out"): row.went.count}
        worst = max(worst, abs(row.tracked * length - tracked[key]))
        hours.add(round(length / 3600))
    print(f"{days} days from {start:%F}, of {sorted(hours)} hours: {dict(simulation.happened)}")
    wrong = (counted - simulation.truth) + (simulation.truth - counted)
    report(not wrong, f"{simulation.truth.total()} events, and {len(wrong)} daily totals are wrong")
    report(worst < 0.01, f"tracked time is out by {worst:.3f} s at most")
    growth = memory[-1] - memory[len(memory) // 6]
    report(growth < MOST_GROWTH_MB, f"memory, with the truth's own, grew by {growth:.1f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="Only the days around summer time's changes.")
    report = Report()
    random.seed(0)
    spans = [((2027, 3, 26), 4), ((2027, 10, 29), 4)] if parser.parse_args().short else [((2027, 1, 1), 365)]
    for first_day, days in spans:
        simulate(first_day, days, report)
    return report.status


if __name__ == "__main__":
    sys.exit(main())
