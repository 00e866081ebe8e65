"""Searching the tracker's settings on labelled sequences, and checking the answer on footage left out."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.scoring import combined_hota, count
from edge_mot.offline.sequences import LabelledSequence, replay
from edge_mot.tracking import Settings, Tracker

_MIN_FRAMES = 30


@dataclass(frozen=True)
class Candidate:
    """Settings, and their HOTA on the footage that was searched and on that left out."""

    settings: Settings
    searched: float
    left_out: float


def split(sequences: list[LabelledSequence]) -> tuple[list[LabelledSequence], list[LabelledSequence]]:
    """What to search on, and what to leave out: every third sequence, or the last third of a single one."""
    if len(sequences) > 1:
        return [one for i, one in enumerate(sequences) if i % 3 != 1], sequences[1::3]
    (only,) = sequences
    frames = len(only.detections)
    cut = 2 * frames // 3
    searched = dataclasses.replace(only.part(0, cut), name=f"{only.name}, frames 1 to {cut}")
    left_out = dataclasses.replace(only.part(cut), name=f"{only.name}, frames {cut + 1} to {frames}")
    if frames < _MIN_FRAMES or not len(searched.truth) or not len(left_out.truth):
        raise EdgeMotError(
            f"{only.name} is too little to tune on: it needs {_MIN_FRAMES} frames or more, "
            "with labels both in the first two thirds and in the last"
        )
    return [searched], [left_out]


def search(
    searched: list[LabelledSequence],
    left_out: list[LabelledSequence],
    start: Settings,
    trials: int,
    seed: int = 0,
    on_trial: Callable[[], None] = lambda: None,
) -> tuple[Candidate, Candidate]:
    """The starting settings and the best found. The search never sees `left_out`."""
    try:
        import optuna
    except ImportError as error:
        raise EdgeMotError("tuning needs Optuna: run pip install '.[eval]' in edge-mot's folder") from error

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    before = Candidate(start, _hota(searched, start), _hota(left_out, start))
    best, best_hota = start, before.searched
    for _ in range(trials):
        trial = study.ask()
        high_score = trial.suggest_float("high_score", 0.1, 0.95)
        learnt = trial.suggest_categorical("learnt", [False, True])
        settings = dataclasses.replace(
            start,
            high_score=None if learnt else round(high_score, 2),
            low_score=round(high_score * trial.suggest_float("low_share", 0, 1), 2),
            lost_seconds=round(trial.suggest_float("lost_seconds", 0.2, 10, log=True), 2),
            hidden_seconds=round(trial.suggest_float("hidden_seconds", 0, 2), 2),
        )
        hota = _hota(searched, settings)
        study.tell(trial, hota)
        if hota > best_hota:
            best, best_hota = settings, hota
        on_trial()
    return before, Candidate(best, best_hota, _hota(left_out, best))


def _hota(sequences: list[LabelledSequence], settings: Settings) -> float:
    options = dataclasses.asdict(settings)
    return combined_hota(
        count(replay(one, Tracker(one.fps, one.size, **options)), one.truth, hota_only=True)
        for one in sequences
    )
