"""The sets that accuracy is measured on, for the benchmarks and for the test that guards it."""

import os
from functools import cache
from pathlib import Path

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
