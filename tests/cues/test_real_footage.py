"""The cues on real video, through `track`. scripts/bench/cues.py measures them in full."""

from itertools import islice

import numpy as np
import pytest

from edge_mot import track
from edge_mot.offline.scoring import combined_hota, count, read_truth
from edge_mot.offline.sequences import to_table

pytest.importorskip("trackeval")


def hota(folder, frames, detections, **options):
    results = islice(track(folder / "video.mp4", detections=folder / "det" / detections, **options), frames)
    truth = read_truth(folder / "gt/gt.txt")
    return combined_hota([count(to_table(one.tracks for one in results), truth[truth[:, 0] <= frames])])


@pytest.mark.parametrize(
    ("name", "frames", "detections", "options"),
    [
        ("mot17/MOT17-11", 200, "det.txt", {"simulate_delay_ms": 200}),
        ("mot15/PETS09-S2L1", 795, "nano.txt", {"detect_every": 6}),
    ],
)
def test_the_default_cues_make_up_for_a_slow_detector(shared, name, frames, detections, options):
    arguments = (shared / "data" / name, frames, detections)
    assert hota(*arguments, **options) > hota(*arguments, **options, cues="none") + 5


@pytest.mark.parametrize("extra", ["features", "correlation", "reid"])
def test_the_optional_cues_change_the_tracks(shared, extra):
    def run(**options):
        video, model = shared / "data/mot15/PETS09-S2L1/video.mp4", shared / "models/yolox_nano.onnx"
        results = list(islice(track(video, model, classes="person", **{"cues": "none"} | options), 120))
        return results[0].detections.looks, to_table(result.tracks for result in results)

    options = {"reid": shared / "models/osnet_x0_25_msmt17.onnx"} if extra == "reid" else {"cues": extra}
    (looks, table), (_, plain) = run(**options), run()
    assert [vectors.any() for vectors in looks if vectors is not None] == [True]
    assert not np.array_equal(table, plain)
    assert len(table) == pytest.approx(len(plain), rel=0.1)
