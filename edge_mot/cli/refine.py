"""`edge-mot refine`."""

import math
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edge_mot.cli.options import Fps, output_option
from edge_mot.core.errors import EdgeMotError, say


def refine(
    tracks: Annotated[
        Path, Argument(metavar="TRACKS", help="A MOTChallenge results file, from any tracker.")
    ],
    output: Annotated[Path, output_option(help="The .txt file to write.")],
    sequence: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="A MOTChallenge folder that gives the frame rate, and gmc.txt if it has one.",
        ),
    ] = None,
    fps: Fps = None,
    camera_motion: Annotated[
        Path | None, Option(metavar="FILE", help="The camera's motion on each frame, in gmc.txt's form.")
    ] = None,
    camera: Annotated[
        Literal["still", "moving"] | None,
        Option(
            case_sensitive=False,
            help="Merging needs a still camera, or its motion. Default: judge by the tracks.",
        ),
    ] = None,
    max_gap: Annotated[
        float, Option(metavar="SECONDS", min=0, max=3600, help="The longest gap to fill.")
    ] = 2.0,
    min_length: Annotated[
        float, Option(metavar="SECONDS", min=0, max=3600, help="Drop tracks that were detected for less.")
    ] = 0.3,
) -> None:
    """Improve finished tracks: merge broken ones, drop flickers, fill gaps and smooth."""
    import numpy as np

    from edge_mot.formats.camera_motion import MOTION_FILE, read_camera_motion
    from edge_mot.formats.guard import check_outputs
    from edge_mot.formats.mot import format_row
    from edge_mot.formats.sequence import read_sequence_info, sequence_files
    from edge_mot.offline import refining
    from edge_mot.offline.table import FRAME, ID, read_tracks
    from edge_mot.outputs.file import OutputFile

    if output.suffix.lower() != ".txt":
        raise EdgeMotError(f"the output must be a .txt file, not {output}")
    if math.isnan(max_gap + min_length):
        raise EdgeMotError("--max-gap and --min-length must be numbers")
    if sequence is not None:
        fps = fps or read_sequence_info(sequence).fps
        if camera_motion is None and (sequence / MOTION_FILE).exists():
            camera_motion = sequence / MOTION_FILE
    check_outputs([output], [tracks, camera_motion, *(sequence_files(sequence) if sequence else ())])
    table = read_tracks(tracks)
    if fps is None:
        fps = 30.0
        say("taking the frame rate to be 30; --fps or --sequence gives another")
    last_frame = int(table[:, FRAME].max(initial=0))
    motion = None if camera_motion is None else read_camera_motion(camera_motion, last_frame)
    with closing(OutputFile(output)) as file:
        still = None if camera is None else camera == "still"
        result = refining.refine(table, fps, motion, still=still, max_gap=max_gap, min_length=min_length)
        lines = (
            format_row(int(frame), int(track_id), (x, y, x + w, y + h), score, visibility == 0)
            for frame, track_id, x, y, w, h, score, _, visibility, _ in result.tolist()
        )
        file.append("".join(lines).encode())
    before, after = (f"{len(np.unique(rows[:, ID]))} tracks, {len(rows)} boxes" for rows in (table, result))
    print(f"{before} became {after}; wrote {output}")
