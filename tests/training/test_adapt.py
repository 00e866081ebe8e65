"""A brief training on the demo's rendered scene, and what is said of it."""

import numpy as np
import pytest

from edge_mot import track
from edge_mot.cli.main import main
from edge_mot.demo import IdentityScore, Scene
from edge_mot.training.comparison import Trial, verdict
from edge_mot.training.labels.matching import Agreement
from tests.daemon.running import Served, camera
from tests.training.scenery import write_truth

TRAINED_ON = 200


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    folder, scene, rows = tmp_path_factory.mktemp("site"), Scene(), []
    scene.write_video(folder / "plaza.mp4")
    for index in range(TRAINED_ON):
        truth = scene.truth(index)
        for identity, (x1, y1, x2, y2), shown in zip(truth.ids, truth.boxes, truth.visibility, strict=True):
            rows.append((index + 1, identity, x1, y1, x2 - x1, y2 - y1, shown > 0.4, 1, shown))
    labels = write_truth(folder / "labels", rows, "<b>walker\n")
    options = ["--labels", labels, "--steps", 80, "--embeddings", "-o", folder / "site.onnx"]
    assert main(["adapt", str(folder / "plaza.mp4"), *map(str, options)]) == 0
    return folder


def test_the_student_tracks_the_rest_of_the_scene(adapted):
    scene, score = Scene(), IdentityScore()
    for result in track(adapted / "plaza.mp4", adapted / "site.onnx", detect_every=2):
        if result.index >= TRAINED_ON:
            score.add(scene.truth(result.index), result.tracks)
    assert score.recall > 0.9 and score.switches <= 1 and len(result.tracks) <= 8
    assert result.class_names == ("<b>walker",)


def test_the_daemon_counts_with_it(adapted, tmp_path):
    with Served(tmp_path, camera("plaza", adapted / "plaza.mp4"), model=adapted / "site.onnx") as served:
        counts = served.until("/api/counts", lambda found: found["plaza"]["lines"]["door"]["by_class"])
    assert list(counts["plaza"]["lines"]["door"]["by_class"]) == ["<b>walker"]


def test_the_report_has_curves_and_samples_and_names_stay_text(adapted):
    page = (adapted / "site.adapt/report.html").read_text()
    assert page.count("data:image/jpeg") == 3 and page.count("data:image/png") == 1
    assert "&lt;b&gt;walker" in page and "<b>" not in page and "--steps 80 --seed 0" in page


@pytest.mark.parametrize(
    ("student", "fps", "said", "unsaid"),
    [
        ((90, 90), 20, ["at least as well", "faster: 2.00"], "WORSE"),
        ((90, 70), 5, ["WORSE", "keeps identities less well, by 20.0", "SLOWER: 0.50"], "finds objects"),
        ((30, 30), 10, ["finds objects less well, by 60.0", "do not use it"], "at least"),
    ],
)
def test_a_worse_student_is_called_so(student, fps, said, unsaid):
    text = verdict(
        Trial("", Agreement(100, 100, *student), fps, []), Trial("", Agreement(100, 100, 90, 90), 10, [])
    )
    assert np.all([part in text for part in said]) and unsaid not in text
