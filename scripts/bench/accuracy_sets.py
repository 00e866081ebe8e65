"""The sets that accuracy is measured on, and what the benchmarks on them share."""

import argparse
import dataclasses
import os
from functools import cache
from pathlib import Path

from edge_mot import Tracker
from edge_mot.offline.sequences import LabelledSequence, find_sequences, load_sequence

DATA = Path(os.environ.get("EDGE_MOT_SHARED", Path(__file__).resolve().parents[3] / "shared")) / "data"
VIDEOS = [DATA / "mot17/MOT17-04", DATA / "mot17/MOT17-11", DATA / "mot15/PETS09-S2L1"]
MOVING = DATA / "moving/ETH-Sunnyday"
SMALL_MODELS = ["nano", "nano-timid", "nano-small", "yolov5n", "yolo26n"]
FLOORS = {
    "mot17": 70.0,
    "mot17-5fps": 69.0,
    "mot17-sdp": 60.0,
    "dancetrack": 50.5,
    "kitti": 82.5,
    "cityflow": 55.5,
    "moving": 55.0,
    "nano": 50.0,
    "nano-timid": 48.0,
    "nano-small": 43.5,
    "yolov5n": 43.5,
    "yolo26n": 39.5,
}
"""A HOTA below these is a break. They are under the scores by more than the noise, and no fit reads them."""
SETS = list(FLOORS)
MIN_SCORE = 0.1
TIMID = 0.6
"""nano-timid is nano with every score times this."""


@cache
def load_set(name: str) -> list[LabelledSequence]:
    if name == "mot17-5fps":
        return [sequence.part(step=6) for sequence in load_set("mot17")]
    if name == "nano-timid":
        return [rescored(sequence, TIMID) for sequence in load_set("nano")]
    if name in SMALL_MODELS:
        folders, file = VIDEOS, f"{name}.txt"
    else:
        folders = find_sequences(DATA / name.removesuffix("-sdp"))
        file = {"mot17-sdp": "sdp.txt", "moving": "nano.txt"}.get(name, "det.txt")
    return [rescored(load_sequence(folder, file), 1) for folder in folders]


def rescored(sequence, factor):
    """With every score times `factor`, and then only the detections that reach MIN_SCORE."""
    scaled = (rows * (1, 1, 1, 1, factor, 1) for rows in sequence.detections)
    return dataclasses.replace(sequence, detections=[rows[rows[:, 4] >= MIN_SCORE] for rows in scaled])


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
