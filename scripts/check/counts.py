"""Count PETS09's crossings with YOLOX-Nano at 1088×608, from the file and served live, against the truth.

Needs the test extra and the shared data. Served live, the video takes its own two minutes.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from daemon_report import NANO, SHARED, Report, running

SEQUENCE = SHARED / "data/mot15/PETS09-S2L1"
WIDTH, DEAD_BAND = 768, 8
PLACES = (0.35, 0.5, 0.65)
LINES = "".join(f'[[camera.line]]\nname = "{x}"\npoints = [[{x}, 0], [{x}, 1]]\n' for x in PLACES)
DETECTOR = 'size = "1088x608"\nclasses = ["person"]\n'


def true_crossings(place):
    """In and out, by a rule that shares nothing with the counter."""
    rows = np.loadtxt(SEQUENCE / "gt/gt.txt", delimiter=",")
    rows, ways = rows[np.argsort(rows[:, 0])], []
    for person in np.unique(rows[:, 1]):
        own = rows[rows[:, 1] == person]
        offsets = own[:, 2] + own[:, 4] / 2 - place * WIDTH
        sides = offsets[np.abs(offsets) > DEAD_BAND] > 0
        ways += [now for before, now in pairwise(sides) if now != before]
    return sum(ways), len(ways) - sum(ways)


def from_file(folder):
    config = folder / "file.toml"
    config.write_text(f'[detector]\nmodel = "{NANO}"\n{DETECTOR}[[camera]]\nname = "pets"\n{LINES}')
    command = [
        sys.executable,
        "-m",
        "edge_mot",
        "track",
        SEQUENCE,
        "--config",
        config,
        "-o",
        folder / "t.txt",
    ]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {float(x): (int(a), int(b)) for x, a, b in re.findall(r"line (\S+): in (\d+), out (\d+)", printed)}


def served_live(folder):
    tables = running.camera("pets", SEQUENCE / "video.mp4", LINES)
    with running.Served(folder, tables, model=NANO, detector=DETECTOR) as daemon:
        daemon.ready()
        health = daemon.until(
            "/healthz",
            lambda health: health["cameras"]["pets"]["finished"] and not health["storage"]["waiting_events"],
            seconds=600,
            pause=2,
        )
        print(
            "live: {frames} frames, {detected} detected, {dropped} dropped".format_map(
                health["cameras"]["pets"]
            )
        )
        lines = daemon.get("/api/counts").json()["pets"]["lines"]
    return {float(x): (line["in"], line["out"]) for x, line in lines.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("file", "live"))
    options, report = parser.parse_args(), Report()
    for name, count in (("file", from_file), ("live", served_live)):
        if options.only in (None, name):
            with tempfile.TemporaryDirectory() as folder:
                counted = count(Path(folder))
            for place in PLACES:
                found, true = counted[place], true_crossings(place)
                report(
                    abs(sum(found) - sum(true)) <= (2 if name == "file" else 0.1 * sum(true)),
                    f"{name}, line at {place}: {sum(found)} ({found[0]} in, {found[1]} out); "
                    f"truth {sum(true)} ({true[0]} in, {true[1]} out)",
                )
    return report.status


if __name__ == "__main__":
    sys.exit(main())
