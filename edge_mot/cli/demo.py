"""`edge-mot demo`."""

import shlex
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from edge_mot.cli.options import output_option
from edge_mot.core.errors import say

_NEXT = """
Next, track a video of your own. This downloads a detector the first time:
  {command} track street.mp4 -o tracked.mp4
Or see whether this machine's GPU and decoder work:
  {command} doctor
To count at a door or on a road, follow the walk-throughs that README.md links to."""


def demo(
    outputs: Annotated[
        list[Path] | None, output_option(help="Where to write, as for track. Default: demo.mp4.")
    ] = None,
) -> None:
    """Track a rendered scene, with no download, and score the tracks."""
    from edge_mot.cli.running import run_to_files
    from edge_mot.demo import CoatDetector, IdentityScore, Scene
    from edge_mot.outputs.group import needs_pixels
    from edge_mot.pipeline import Job

    paths = outputs or [_unused_name()]
    needs_pixels(paths)  # Refuses a wrong name before the scene is rendered.
    scene, score = Scene(), IdentityScore()
    with TemporaryDirectory(prefix="edge-mot-") as folder:
        say(f"rendering {scene.length} frames of a plaza at {scene.size[0]}x{scene.size[1]}")
        video = Path(folder) / "plaza.mp4"
        scene.write_video(video)
        summary = run_to_files(
            Job(video, CoatDetector()),
            paths,
            watch=lambda result: score.add(scene.truth(result.index), result.tracks),
        )
    print(f"speed: {summary}, from decoding to the written output")
    print(f"scene: {score.people} people, out of sight behind something {score.occlusions} times")
    print(f"found: {score.recall:.1%} of the people in plain view, as {summary.ids} tracks")
    print(f"identity errors: {score.switches}")
    print(f"wrote {', '.join(map(str, paths))}")
    # From a clone, the command is not on the PATH.
    command = "edge-mot" if shutil.which("edge-mot") else Path(sys.executable).with_name("edge-mot")
    print(_NEXT.format(command=shlex.quote(str(command))))


def _unused_name() -> Path:
    """demo.mp4, or demo-2.mp4 and so on: a file that the user did not name is not ours to replace."""
    path, number = Path("demo.mp4"), 1
    while path.exists():
        number += 1
        path = Path(f"demo-{number}.mp4")
    return path
