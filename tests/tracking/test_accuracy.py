"""Fails when accuracy drops. The sets and the protocol are those of docs/measured/accuracy.md."""

import numpy as np
import pytest

from edge_mot import Tracker
from edge_mot.offline.refining import refine
from edge_mot.offline.scoring import combined_hota, count
from edge_mot.offline.sequences import replay
from scripts.bench.accuracy_sets import FLOORS, load_set
from scripts.bench.fast_hota import Truth, combined

pytest.importorskip("trackeval")
pytestmark = pytest.mark.usefixtures("shared")


def tracked(sequence):
    return replay(sequence, Tracker(sequence.fps, sequence.size))


def hota(name, run):
    return combined_hota(count(run(one), one.truth, hota_only=True) for one in load_set(name))


@pytest.mark.parametrize("name", FLOORS)
def test_online(name):
    assert hota(name, tracked) >= FLOORS[name]


@pytest.mark.parametrize("name", ["mot17-5fps", "moving"])
def test_the_fit_scores_as_trackeval_does(name):
    def counted(sequence):
        tracker = Tracker(sequence.fps, sequence.size)
        frames = zip(sequence.detections, sequence.camera_motion, strict=True)
        return Truth(sequence).count([tracker.update(rows, camera_motion=motion) for rows, motion in frames])

    assert combined(map(counted, load_set(name))) == pytest.approx(hota(name, tracked), abs=0.01)


def test_refined():
    def refined(sequence):
        return refine(tracked(sequence), sequence.fps, np.array([np.eye(2, 3), *sequence.camera_motion[1:]]))

    assert hota("mot17", refined) >= 71.0


def test_the_same_input_gives_the_same_bits():
    sequence = load_set("mot17")[0]
    assert tracked(sequence).tobytes() == tracked(sequence).tobytes()
