"""A simulated year of 16 cameras, from tracks to `counts`, against the true totals of each day.

It has camera outages, restarts, reloads and both changes of summer time. Now and then the clock is wrong for
half an hour, from a restart or in the middle of a run, until its time service puts it right.
"""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter as Tally
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import psutil
from daemon_report import Report

from edge_mot import Observation, Tracks
from edge_mot.analytics import Counter
from edge_mot.config import Site
from edge_mot.config.shapes import Shape
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.state import State
from tests.outputs.clocks import SetClock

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
        self.folder, self.clock = folder, SetClock(start, has_server=True)
        self.truth, self.seconds, self.happened = Tally(), Tally(), Tally()
        self.start()

    def start(self):
        self.recorder = Recorder(State(self.folder), retention_days=30, system=self.clock)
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
            self.clock.true = time = at + second
            seen = Observation(name, 0, time, (1000, 600), tracks, np.zeros((1, 2)), (), ["car"])
            self.recorder.record("pole7", name, counter.update(seen), self.ids[name], time)
        for shape, direction, x in (
            ("door", "in" if way > 0 else "out", 500),
            ("yard", "in", 700 - 100 * way),
            ("yard", "out", 700 + 100 * way),
        ):
            self.truth[self.day(at + abs(x - XS[::way][0]) / 200), name, shape, direction] += 1

    def half_hour(self):
        start = self.clock.true
        for name in CAMERAS:
            is_up = random.random() > 0.02
            self.happened["outages"] += not is_up
            if is_up and random.random() < 0.5:  # Some cross in the last seconds of a day.
                self.drive(name, start + random.choice([random.uniform(0, STEP - 5), STEP - 2.1]))
            self.clock.true = start + STEP
            self.recorder.tracked(name, SHAPES, STEP * is_up)
            self.seconds[self.day(start), name] += STEP * is_up
        self.clock.error = 0
        assert self.recorder.flush()
        self.recorder.prune()
        if random.random() < 0.02:
            self.clock.error = random.choice([0, -start, -3 * 86_400 + 77, -3600, 1234.5, 90_000])
            self.happened["wrong clocks"] += bool(self.clock.error)
            if random.random() < 0.5:
                self.recorder.state.close()
                self.start()
                self.happened["restarts"] += 1
            assert self.recorder.flush()


def simulate(first_day, days, report):
    start = datetime(*first_day, tzinfo=ZONE)
    end, memory = (start + timedelta(days)).timestamp(), []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EDGE_MOT_CACHE"] = scratch
        simulation = Simulation(Path(scratch, "state"), start.timestamp())
        while simulation.clock.true < end:
            simulation.half_hour()
            if (simulation.clock.true - start.timestamp()) % 86_400 == 0:
                memory.append(psutil.Process().memory_info().rss / 1e6)
        site = Site(state_dir=str(simulation.folder), timezone=ZONE.key)
        rows = list(read_history(site, "day", f"{start - timedelta(3):%F}", now=end + 3 * 86_400))
    counted, hours, worst = Tally(), set(), 0
    for row in rows:
        key, length = (row.start.date(), row.camera), row.end.timestamp() - row.start.timestamp()
        counted |= {(*key, row.name, "in"): row.came.count, (*key, row.name, "out"): row.went.count}
        worst = max(worst, abs(row.tracked * length - simulation.seconds[key]))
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
