import re
import shlex
from types import SimpleNamespace

import numpy as np
import pytest

from edge_mot.cli.main import main
from edge_mot.demo import IdentityScore, Scene
from edge_mot.demo.scene import Truth
from tests.footage import read_video, write_video


def test_the_demo_keeps_every_id_through_the_occlusions(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo.mp4").write_text("the user's own")
    assert main(["demo"]) == 0
    out, errors = capfd.readouterr()
    assert "find_coats" not in out + errors
    assert re.search(r"speed: 300 frames in .* fps", out)
    assert "8 people, out of sight behind something 9 times" in out
    assert "identity errors: 0\n" in out
    assert float(re.search(r"found: ([\d.]+)%", out)[1]) > 90
    assert len(read_video(tmp_path / "demo-2.mp4")) == Scene.length
    assert (tmp_path / "demo.mp4").read_text() == "the user's own"

    # The command that it suggests works, with a detector that needs no download.
    [suggested] = [shlex.split(line)[1:] for line in out.splitlines() if "street.mp4" in line]
    write_video(tmp_path / "street.mp4", 10)
    assert main([*suggested, "--model", "motion"]) == 0 and (tmp_path / "tracked.mp4").exists()


@pytest.mark.parametrize(
    ("later_ids", "errors", "recall"), [([1, 2], 0, 1), ([2, 1], 2, 1), ([1, 3], 1, 1), ([1], 0, 0.75)]
)
def test_the_score_counts_what_went_wrong(later_ids, errors, recall):
    boxes = np.array([[0.0, 0, 10, 20], [50, 0, 60, 20]])
    score = IdentityScore()
    for ids in ([1, 2], later_ids):
        tracks = SimpleNamespace(ids=np.array(ids), boxes=boxes[: len(ids)])
        score.add(Truth(np.array([1, 2]), boxes, np.ones(2)), tracks)
    assert (score.switches, score.recall) == (errors, recall)
