"""`edge-mot tune`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_mot.cli.terminal import progress_bar


def tune(
    folders: Annotated[
        list[Path],
        Argument(
            metavar="SEQUENCES...", help="MOTChallenge sequences with gt/ and det/, or folders of them."
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The TOML file to write, for track --config.")
    ],
    detections: Annotated[str, Option(metavar="NAME", help="The file to use in each det/.")] = "det.txt",
    trials: Annotated[int, Option(min=1, max=10_000, help="How many settings to try.")] = 50,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same search.")] = 0,
    whole_bodies: Annotated[bool, Option("--whole-bodies", help="Tune with whole_bodies on.")] = False,
) -> None:
    """Search the tracker's settings on labelled sequences, and score them on footage left out."""
    from edge_mot.core.errors import EdgeMotError
    from edge_mot.formats.guard import check_outputs
    from edge_mot.formats.sequence import sequence_files
    from edge_mot.offline.sequences import find_sequences, load_sequence
    from edge_mot.offline.tuning import search, split
    from edge_mot.outputs.file import OutputFile
    from edge_mot.tracking import Settings
    from edge_mot.tracking.settings import format_settings

    if output.suffix.lower() != ".toml":
        raise EdgeMotError(f"the output must be a .toml file, not {output}")
    # A sequence that is named twice could otherwise be on both sides of the split.
    found = list(dict.fromkeys(one.resolve() for folder in folders for one in find_sequences(folder)))
    check_outputs([output], [file for one in found for file in sequence_files(one)])
    if output.is_file() and _holds_more_than_settings(output):
        raise EdgeMotError(f"{output} holds more than a [tracker] table, which would be lost; choose another")
    searched, left_out = split([load_sequence(one, detections) for one in found])
    with closing(OutputFile(output)) as file:
        with progress_bar(trials, "trials") as advance:
            before, after = search(
                searched, left_out, Settings(whole_bodies=whole_bodies), trials, seed, advance
            )
        better = after.left_out > before.left_out
        text = format_settings((after if better else before).settings)
        file.append(text.encode())

    print(f"Left out: {'; '.join(one.name for one in left_out)}")
    print("HOTA      Searched  Left out")
    print(f"Defaults  {before.searched:8.2f}  {before.left_out:8.2f}")
    print(f"Tuned     {after.searched:8.2f}  {after.left_out:8.2f}")
    if not better:
        print("The tuned settings do no better on the footage left out, so the file holds the defaults.")
    print(f"Wrote {output}; use it with: edge-mot track --config {output}\n\n{text}", end="")


def _holds_more_than_settings(path: Path) -> bool:
    import tomli

    try:
        return bool(tomli.loads(path.read_text(encoding="utf-8-sig")).keys() - {"format", "tracker"})
    except ValueError:
        return True
