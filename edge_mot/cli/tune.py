"""`edge-mot tune`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_mot.cli.options import output_option


def tune(
    folders: Annotated[
        list[Path],
        Argument(
            metavar="SEQUENCES...", help="MOTChallenge sequences with gt/ and det/, or folders of them."
        ),
    ],
    output: Annotated[Path, output_option(help="The config to write the settings in.")],
    detections: Annotated[str, Option(metavar="NAME", help="The file to use in each det/.")] = "det.txt",
    trials: Annotated[int, Option(min=1, max=10_000, help="How many settings to try.")] = 50,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same search.")] = 0,
    whole_bodies: Annotated[bool, Option("--whole-bodies", help="Tune with whole_bodies on.")] = False,
) -> None:
    """Search the tracker's settings on labelled sequences, and score them on footage left out."""
    import tomlkit

    from edge_mot.config import Site, load_site, save_site
    from edge_mot.config.values import FORMAT
    from edge_mot.core.errors import EdgeMotError
    from edge_mot.core.progress import Progress
    from edge_mot.formats.guard import check_outputs
    from edge_mot.formats.sequence import sequence_files
    from edge_mot.offline.sequences import find_sequences, load_sequence
    from edge_mot.offline.tuning import search, split
    from edge_mot.tracking import Settings

    if output.suffix.lower() != ".toml":
        raise EdgeMotError(f"the output must be a .toml file, not {output}")
    # A sequence that is named twice could otherwise be on both sides of the split.
    found = list(dict.fromkeys(one.resolve() for folder in folders for one in find_sequences(folder)))
    check_outputs([output], [file for one in found for file in sequence_files(one)])
    if output.is_dir() or not os.access(output.resolve().parent, os.W_OK):
        raise EdgeMotError(f"cannot write {output}: give a file in a folder that exists, and is writable")

    def site() -> Site:
        return load_site(output) if output.is_file() else Site(format=FORMAT)

    start = Settings.of(site().tracker | ({"whole_bodies": True} if whole_bodies else {}))
    searched, left_out = split([load_sequence(one, detections) for one in found])
    with Progress().counting("trials", trials) as advance:
        before, after = search(searched, left_out, start, trials, seed, advance)
    better = after.left_out > before.left_out
    chosen = vars((after if better else before).settings)
    tuned = {key: value for key, value in chosen.items() if value != getattr(Settings, key)}
    print(f"Left out: {'; '.join(one.name for one in left_out)}")
    print("HOTA      Searched  Left out")
    print(f"Before    {before.searched:8.2f}  {before.left_out:8.2f}")
    print(f"Tuned     {after.searched:8.2f}  {after.left_out:8.2f}")
    if not better:
        print("The tuned settings do no better on the footage left out, so they are not used.")
    print(tomlkit.dumps({"tracker": tuned}))
    save_site(site().model_copy(update={"tracker": tuned}), output)  # Read again: it may have been edited.
    print(f"Wrote {output}; use it with: edge-mot track --config {output}")
