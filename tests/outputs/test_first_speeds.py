"""The all-time speeds of a line that was counted before its camera had a ground."""

from contextlib import closing

from edge_mot.config.shapes import Measure
from edge_mot.core.event import Event
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.state import State

DOOR = Measure("line", "door", has_speed=True)


def mean_after(folder, *crossings):
    with closing(State(folder)) as state:
        recorder = Recorder(state, 30)
        events = [Event("gate", 0, "line", "door", "in", name, 1, speed_kmh=kmh) for name, kmh in crossings]
        recorder.record("box", "gate", events, 1)
        assert recorder.close(5)
        return recorder.totals["gate"].figures(DOOR)["mean_speed_kmh"]


def test_only_those_left_out_since_the_first_speed_empty_the_mean(tmp_path):
    assert mean_after(tmp_path, *[("car", None), ("bus", None)] * 50) is None
    assert mean_after(tmp_path, ("car", 40.0), ("car", 60.0)) == 50
    assert mean_after(tmp_path, ("car", None), ("bus", 50.0)) is None
