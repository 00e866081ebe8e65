"""The sets that accuracy is measured on, and what the benchmarks on them share."""

import argparse
import dataclasses
import os
from functools import cache
from pathlib import Path

from edge_mot import Tracker
from edge_mot.offline.sequences import LabelledSequence, find_sequences, load_sequence

DATA = Path(os.environ.get("EDGE_MOT_SHARED", Path(__file__).resolve().parents[2] / "shared")) / "data"
VIDEOS = [DATA / "mot17/MOT17-04", DATA / "mot17/MOT17-11", DATA / "mot15/PETS09-S2L1"]
SETS = ["mot17", "mot17-5fps", "mot17-sdp", "dancetrack", "kitti", "nano"]
MIN_SCORE = 0.1


@cache
def load_set(name: str) -> list[LabelledSequence]:
    if name == "mot17-5fps":
        return [sequence.part(step=6) for sequence in load_set("mot17")]
    folders = VIDEOS if name == "nano" else find_sequences(DATA / name.removesuffix("-sdp"))
    file = {"mot17-sdp": "sdp.txt", "nano": "nano.txt"}.get(name, "det.txt")
    sequences = [load_sequence(folder, file) for folder in folders]
    for sequence in sequences:
        sequence.detections[:] = [rows[rows[:, 4] >= MIN_SCORE] for rows in sequence.detections]
    return sequences


def without_camera_motion(sequence):
    return dataclasses.replace(sequence, camera_motion=[None] * len(sequence.detections))


def tracker_with(fps=30, size=None, **changes):
    """A tracker with other settings, or other constants of its tuning."""
    constants = {name: changes.pop(name) for name in list(changes) if hasattr(Tracker.tuning, name)}

    class Changed(Tracker):
        tuning = dataclasses.replace(Tracker.tuning, **constants)

    return Changed(fps, size, **changes)


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def run_parts(description, *functions):
    parts = {part.__name__: part for part in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), help="default: all")
    for chosen in parser.parse_args().parts or parts:
        if chosen not in parts:
            parser.error(f"no part named {chosen}")
        parts[chosen]()
