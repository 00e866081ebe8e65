"""HOTA, MOTA, IDF1 and ID switches. TrackEval computes them; this file feeds it."""

from collections.abc import Iterable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.sequence import INFO_FILE, read_sequence_info
from edge_mot.offline.table import BOX, CLASS, CONSIDER, FRAME, ID, Table, as_labelled, by_frame, read_tracks

_SCORED, _OTHER = 1, 3
_DISTRACTORS = {"person_on_vehicle": 2, "static_person": 7, "distractor": 8, "reflection": 12}
_PUSHED_VEHICLE = 6
"""A pram or a trolley, which MOT20 alone takes for a distractor."""

Rules = Literal["mot17", "mot20"]

Counts = dict[str, dict[str, Any]]
"""TrackEval's raw results for one sequence, by metric."""


@dataclass(frozen=True)
class Scores:
    """A result's scores: in per cent, but for the number of switches."""

    hota: float
    mota: float
    idf1: float
    id_switches: int


def read_truth(path: Path, rules: Rules | None = None) -> Table:
    """Ground truth as frame, id, x, y, w, h, consider, class. All rows to consider become class 1.

    `rules` says whose distractors apply: by default MOT20's for its own sequences, and else MOT17's.
    """
    truth = as_labelled(read_tracks(path))
    if rules == "mot20" or (rules is None and _is_of_mot20(path)):
        truth[truth[:, CLASS] == _PUSHED_VEHICLE, CLASS] = _DISTRACTORS["distractor"]
    ignored = np.where(np.isin(truth[:, CLASS], list(_DISTRACTORS.values())), truth[:, CLASS], _OTHER)
    truth[:, CLASS] = np.where(truth[:, CONSIDER], _SCORED, ignored)
    if not truth[:, CONSIDER].any():
        raise EdgeMotError(f"{path} has nothing to score: no row has a 1 in column 7")
    return truth


def count(results: Table, truth: Table, *, hota_only: bool = False) -> Counts:
    """Compare one sequence's results with its `read_truth`, after removing the boxes on distractors."""
    dataset, metrics = _trackeval()
    frames = np.union1d(results[:, FRAME], truth[:, FRAME]).astype(np.int64)
    found, real = by_frame(_renumbered(results), frames), by_frame(_renumbered(truth), frames)
    raw = {
        "seq": "sequence",
        "num_timesteps": len(frames),
        "gt_ids": [rows[:, ID].astype(int) for rows in real],
        "gt_dets": [rows[:, BOX] for rows in real],
        "gt_classes": [rows[:, CLASS].astype(int) for rows in real],
        "gt_extras": [{"zero_marked": rows[:, CONSIDER]} for rows in real],
        "tracker_ids": [rows[:, ID].astype(int) for rows in found],
        "tracker_dets": [rows[:, BOX] for rows in found],
        "tracker_classes": [np.ones(len(rows), int) for rows in found],
        "tracker_confidences": [np.ones(len(rows)) for rows in found],
        "similarity_scores": [
            dataset._calculate_similarities(a[:, BOX], b[:, BOX]) for a, b in zip(real, found, strict=True)
        ],
    }
    data = dataset.get_preprocessed_seq_data(raw, "pedestrian")
    return {name: metrics[name].eval_sequence(data) for name in (["HOTA"] if hota_only else metrics)}


def combined_hota(sequences: Iterable[Counts]) -> float:
    """HOTA over all the sequences' boxes together, which is not the mean of their scores."""
    return 100 * float(_combine("HOTA", list(sequences))["HOTA"].mean())


def combined_scores(sequences: Iterable[Counts]) -> Scores:
    counts = list(sequences)
    clear, identity = _combine("CLEAR", counts), _combine("Identity", counts)
    mota, idf1 = 100 * float(clear["MOTA"]), 100 * float(identity["IDF1"])
    return Scores(combined_hota(counts), mota, idf1, int(clear["IDSW"]))


def _is_of_mot20(truth: Path) -> bool:
    sequence = truth.resolve().parent
    sequence = sequence.parent if sequence.name.lower() == "gt" else sequence
    names = [truth.name, sequence.name]
    if (sequence / INFO_FILE).exists():
        with suppress(EdgeMotError):  # Scoring needs nothing else of that file.
            names.append(read_sequence_info(sequence).name)
    return any(name.lower().startswith("mot20") for name in names)


def _combine(metric: str, sequences: list[Counts]) -> Any:
    return _trackeval()[1][metric].combine_sequences({i: one[metric] for i, one in enumerate(sequences)})


def _renumbered(table: Table) -> Table:
    """TrackEval makes an array as long as the largest ID."""
    table = table.copy()
    table[:, ID] = np.unique(table[:, ID], return_inverse=True)[1]
    return table


@cache
def _trackeval() -> tuple[Any, dict[str, Any]]:
    try:
        with redirect_stdout(None):  # It complains of data sets that are not wanted here.
            from trackeval import datasets, metrics
    except ImportError as error:
        raise EdgeMotError(
            "scoring needs TrackEval: run pip install '.[eval]' in edge-mot's folder"
        ) from error

    # Its constructor insists on a tree of files, and only the preprocessing is wanted.
    dataset = object.__new__(datasets.MotChallenge2DBox)
    dataset.benchmark, dataset.do_preproc = "MOT17", True
    dataset.class_name_to_class_id = {"pedestrian": _SCORED, **_DISTRACTORS}
    dataset.valid_class_numbers = [_SCORED, _OTHER, *_DISTRACTORS.values()]
    return dataset, {
        "HOTA": metrics.HOTA(),
        "CLEAR": metrics.CLEAR({"PRINT_CONFIG": False}),
        "Identity": metrics.Identity({"PRINT_CONFIG": False}),
    }
