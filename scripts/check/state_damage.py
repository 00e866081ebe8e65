"""Flip random bits and zero random pages of a state, one at a time, and see what opening it then keeps.

The state has one line that is counted for ten hours a day, and an event that is dated 1970. No interval may
be both wrong and tracked, whether it is read before the repair or after, and no total may change.
"""

import argparse
import logging
import os
import random
import shutil
import sys
import tempfile
from contextlib import closing, suppress
from datetime import timezone
from pathlib import Path

from daemon_report import Report

from edge_mot import EdgeMotError, Event
from edge_mot.config import Site
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.history import read_history
from edge_mot.outputs.store.schema import PAGE_BYTES, STATE_FILE
from edge_mot.outputs.store.state import State

START, DAY = 1_800_057_600, 86_400


def fill(folder, days):
    """The events of all but the last three days have passed their retention."""
    with closing(State(folder)) as state:
        for day in range(days):
            batch, opening = Batch(), START + day * DAY + 8 * 3600
            for bucket in range(opening, opening + 10 * 3600, 300):
                batch.tracked[bucket, "gate", "line", "door"] = 300.0
                for _ in range(random.randrange(5)):
                    way = random.choice(["in", "out"])
                    batch.add("pole7", Event("gate", 0, "line", "door", way, "person", 1), bucket + 7)
            if day == days - 2:
                batch.add("pole7", Event("gate", 0, "line", "door", "in", "person", 1), 40)
            state.write(batch, str(day), day, opening + DAY)
            state.prune(day - 3, 10**6)
        after = 0
        while after is not None:
            after = state.sum_a_day(timezone.utc, after, START + (days + 1) * DAY)
        return state.totals()


def read(folder, every, days):
    rows = read_history(
        Site(state_dir=str(folder), timezone="UTC"), every, "2027-01-16", now=START + days * DAY
    )
    return {row.start: (row.came.count, row.went.count, row.tracked) for row in rows if row.tracked}


def wrong(found, truth):
    """Those that are not as they were, and yet have lost none of their tracked time."""
    return sum(own != truth.get(at) and own[2] >= truth.get(at, (0, 0, 0))[2] for at, own in found.items())


def harms(sound, bits, pages):
    for _ in range(bits):
        data = bytearray(sound)
        data[random.randrange(len(data))] ^= 1 << random.randrange(8)
        yield data
    order = random.sample(range(0, len(sound), PAGE_BYTES), len(sound) // PAGE_BYTES)
    for number in range(pages):  # Every page once, before any twice.
        at = order[number % len(order)]
        yield sound[:at] + bytes(PAGE_BYTES) + sound[at + PAGE_BYTES :]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("days", 30), ("bits", 1000), ("pages", 200)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, report = parser.parse_args(), Report()
    random.seed(0)
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EDGE_MOT_CACHE"] = str(folder := Path(scratch, "state"))
        totals, sound = fill(folder, options.days), (folder / STATE_FILE).read_bytes()
        hours, days = read(folder, "hour", options.days), read(folder, "day", options.days)
        mistakes, changed, repairs, kept = 0, 0, 0, []
        for data in harms(sound, options.bits, options.pages):
            shutil.rmtree(folder)
            folder.mkdir()
            (folder / STATE_FILE).write_bytes(data)
            with suppress(EdgeMotError):  # It says that the state must be repaired first.
                mistakes += wrong(read(folder, "day", options.days), days)
            with closing(State(folder)) as state:
                changed += state.totals() != totals
                repairs += state.incident() is not None
            found = read(folder, "hour", options.days)
            mistakes += wrong(found, hours)
            kept.append(len(found.items() & hours.items()) / len(hours))
    print(f"{len(kept)} harms to {len(sound) // PAGE_BYTES} pages and {len(hours)} hours; {repairs} repairs")
    report(not mistakes, f"{mistakes} intervals were both wrong and tracked")
    report(not changed, f"{changed} harms changed a total")
    report(
        min(kept) >= 0.95,
        f"{min(kept):.1%} of the hours stayed at worst, and {sum(kept) / len(kept):.1%} on average",
    )
    return report.status


if __name__ == "__main__":
    sys.exit(main())
