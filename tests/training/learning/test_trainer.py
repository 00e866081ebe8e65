"""The schedule, and resuming."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.models.loading import load_model
from edge_mot.training.choices import Parts, Training
from edge_mot.training.finetune.student import TunedStudent
from edge_mot.training.joint.student import JointStudent
from edge_mot.training.labels.clips import read_labels
from edge_mot.training.learning import trainer as module
from edge_mot.training.learning.randomise import Randomiser
from edge_mot.training.learning.schedule import Schedule
from tests.inference import toys
from tests.training.scenery import square_rows, whole_dataset, write_sequence


def rates(schedule, pace):
    found = []
    while not schedule.over:
        found.append(schedule.rate)
        schedule.advance(pace(schedule.step))
    return found


@given(st.floats(3, 100), st.floats(0.05, 0.2))
def test_a_run_against_the_clock_is_the_run_of_its_steps(seconds, pace):
    timed = Schedule(seconds)
    followed = rates(timed, lambda _: pace)
    assert 0.8 * seconds < timed.spent <= seconds
    assert timed.hurried or followed == rates(Schedule(None, timed.step), lambda _: 9.0)


def test_a_machine_that_slows_still_ends_in_time_at_a_low_rate():
    steady, slowing = Schedule(100), Schedule(100)
    rates(steady, lambda _: 0.1)
    followed = rates(slowing, lambda step: 0.1 if step < 600 else 0.3)
    assert slowing.hurried and not steady.hurried
    assert 99 < slowing.spent <= 100.3 and followed[-1] < 0.02


def test_correlation_is_refused_with_no_pairs_to_learn_from(tmp_path):
    dataset = whole_dataset(read_labels(write_sequence(tmp_path / "walk", 250, square_rows(250)[::5])))
    with pytest.raises(EdgeMotError, match="consecutive"):
        JointStudent(Parts(correlation=True), dataset, False)


@pytest.mark.parametrize("half", dict.fromkeys([None, module.half_type(torch.device("cpu"))]), ids=str)
@pytest.mark.parametrize(
    ("joint", "losses"),
    [
        (True, {"heatmap", "box", "identity", "colouring", "consistency"}),
        (False, {"box", "objectness", "class", "drift"}),
    ],
)
def test_a_killed_run_ends_with_the_same_weights(half, joint, losses, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "half_type", lambda _: half)
    monkeypatch.setattr(module, "SAVE_SECONDS", 0)
    monkeypatch.setitem(module._CROPS, "cpu", 2 if joint else 4)
    dataset = whole_dataset(read_labels(write_sequence(tmp_path / "walk")))
    training = Training(steps=4, seed=3)
    start = load_model(toys.recipe(toys.with_backbone(tmp_path / "start.onnx")))

    def trainer(name, key="key"):
        torch.manual_seed(0)
        parts = Parts("resnet18", True, True, True)
        student = JointStudent(parts, dataset, True) if joint else TunedStudent(start, dataset)
        return module.Trainer(
            student, dataset, training, Randomiser([]), torch.device("cpu"), tmp_path / name, key
        )

    def kill(schedule):
        if schedule.step == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trainer("killed").run(kill)
    whole, resumed = trainer("whole"), trainer("killed")
    assert not whole.resume() and not trainer("killed", "other labels").resume()
    assert resumed.resume() and resumed.schedule.step == 2
    for one in (whole, resumed):
        one.run(lambda _: None)
    assert resumed.history == whole.history
    assert set().union(*whole.history) == losses
    torch.testing.assert_close(resumed.student.state_dict(), whole.student.state_dict(), atol=0, rtol=0)
