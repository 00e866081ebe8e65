"""`edge-mot eval`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edge_mot.core.errors import EdgeMotError


def evaluate(
    results: Annotated[
        Path,
        Argument(metavar="RESULTS", help="A MOTChallenge results file, or a folder of SEQUENCE.txt files."),
    ],
    truth: Annotated[
        Path, Argument(metavar="TRUTH", help="A gt.txt, a sequence's folder, or a folder of sequences.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the table.")] = False,
    rules: Annotated[
        Literal["mot17", "mot20"] | None,
        Option(case_sensitive=False, help="Whose distractors apply. Default: MOT20's for its own sequences."),
    ] = None,
) -> None:
    """Score tracks against ground truth with TrackEval: HOTA, MOTA, IDF1 and ID switches."""
    from edge_mot.offline.scoring import combined_scores, count, read_truth
    from edge_mot.offline.table import read_tracks

    counts = {
        name: count(read_tracks(result_file), read_truth(truth_file, rules))
        for name, result_file, truth_file in _pairs(results, truth)
    }
    each = {name: combined_scores([one]) for name, one in counts.items()}
    combined = combined_scores(counts.values())
    if as_json:
        sequences = {name: dataclasses.asdict(scores) for name, scores in each.items()}
        print(json.dumps({"sequences": sequences, "combined": dataclasses.asdict(combined)}, indent=2))
        return
    width = max(len("Sequence"), *map(len, each))
    print(f"{'Sequence':{width}}    HOTA    MOTA    IDF1  ID switches")
    for name, row in [*each.items(), ("Combined", combined)]:
        print(f"{name:{width}} {row.hota:7.2f} {row.mota:7.2f} {row.idf1:7.2f} {row.id_switches:12}")


def _pairs(results: Path, truth: Path) -> list[tuple[str, Path, Path]]:
    """Each sequence's name, results file and ground truth file."""
    from edge_mot.offline.sequences import TRUTH_FILE, find_sequences

    if truth.exists() and not truth.is_dir():
        if results.is_dir():
            raise EdgeMotError(f"{results} is a folder, so TRUTH must be a folder of sequences, not a file")
        if results.name.lower() == TRUTH_FILE.name and truth.name.lower() != TRUTH_FILE.name:
            raise EdgeMotError(f"give the results first and the ground truth second: {truth} {results}")
        return [(results.stem, results, truth)]
    if not results.exists():
        raise EdgeMotError(f"{results} does not exist")
    sequences = {folder.resolve().name: folder / TRUTH_FILE for folder in find_sequences(truth)}
    if not results.is_dir() and len(sequences) == 1:
        return [(name, results, truth_file) for name, truth_file in sequences.items()]
    files = sorted(results.iterdir()) if results.is_dir() else [results]
    named = {file.name.lower(): file for file in files}
    pairs = [
        (name, named[key], path)
        for name, path in sequences.items()
        if (key := f"{name}.txt".lower()) in named
    ]
    if not results.is_dir() and not pairs:
        raise EdgeMotError(f"{truth} holds several sequences, none named {results.stem}; give the one to use")
    if results.is_dir() and len(pairs) < len(sequences):
        # A combined score that silently left out a sequence could not be compared with another.
        missing = [f"{name}.txt" for name in sequences if f"{name}.txt".lower() not in named]
        raise EdgeMotError(f"{results} has no {', '.join(missing)}")
    return pairs
