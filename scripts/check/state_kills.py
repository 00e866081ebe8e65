"""Kill the state's writer at random moments, and tear its last write as a power cut would.

No event that was published may be lost, and none may be counted twice.
"""

import argparse
import os
import random
import signal
import struct
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

from daemon_report import Report

from edge_mot import Event
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.state import State

PAGE, SECTOR = 4096, 512


def write_until_killed(folder, pipe):
    """Each event has a track of its own. It is published, down the pipe, as the MQTT sender would."""
    recorder = Recorder(State(folder), 30)
    tracks, sent = count(recorder.first_id("gate")), recorder.last_event
    os.write(pipe, b"\n")
    while True:
        for track in [next(tracks) for _ in range(random.randint(1, 20))]:
            recorder.record("pole7", "gate", [Event("gate", 0, "line", "door", "in", "car", track)], track)
        recorder.flush()
        for event in recorder.events(sent, recorder.last_event - sent):
            os.write(pipe, b"%d %d\n" % (sent := event["id"], event["track_id"]))


def tear(folder):
    """Spoil sectors of whatever was being written and had not been synced. Returns what that was."""
    path, journal = folder / "state.sqlite", folder / "state.sqlite-journal"
    data = journal.read_bytes() if journal.exists() else b""
    if any(data[:8]):  # The journal is synced, so the pages that it saved, and new ones, are being written.
        saved, _, pages, header = struct.unpack(">4I", data[8:24])
        numbers = [int.from_bytes(data[header + n * (PAGE + 8) :][:4], "big") for n in range(saved)]
        starts = [(number - 1) * PAGE for number in [*numbers, pages + 1]]
        target, spots = path, [start + random.randrange(0, PAGE, SECTOR) for start in starts]
    else:
        target, spots = journal, range(SECTOR, len(data), SECTOR)
    for file, places in ((target, spots), (folder / "ledger", [0])):
        for place in [place for place in places if random.random() < 0.5]:
            with file.open("r+b") as torn:
                torn.seek(place)
                torn.write(random.choice([bytes, random.randbytes])(SECTOR))
    return target.name


def run_once(folder):
    """The events that a writer published before it was killed."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            write_until_killed(folder, writer)
        finally:
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        if random.random() < 0.9:  # The rest die while they open the state.
            pipe.readline()
        time.sleep(random.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the writer failed by itself"
        return [tuple(map(int, line.split())) for line in pipe if line.strip()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    kills, report, published, torn = parser.parse_args().kills, Report(), [], Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EDGE_MOT_CACHE"], folder = scratch, Path(scratch, "state")
        State(folder).close()
        for _ in range(kills):
            published += run_once(folder)
            torn[tear(folder)] += 1
        with closing(State(folder)) as state:
            stored = [(event["id"], event["track_id"]) for event in state.events(0, 10**9)]
            total, incident = sum(one.count for one in state.totals()["gate"].sums.values()), state.incident()
    print(f"{kills} kills; torn: {dict(torn)}")
    lost = len(set(published) - set(stored))
    report(bool(published) and not lost, f"{len(published)} events were published, and {lost} of them lost")
    tracks = len({track for _, track in stored})
    report(
        len(stored) == tracks == total, f"{len(stored)} are stored, of {tracks} tracks; the total is {total}"
    )
    report(incident is None, f"repairs: {incident}")
    return report.status


if __name__ == "__main__":
    sys.exit(main())
