"""What Home Assistant, Prometheus and the retained topics get from the site, also through a restore."""

import json
import shutil
from contextlib import closing, contextmanager
from itertools import pairwise
from types import SimpleNamespace

import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from edge_mot import Event
from edge_mot.analytics.totals import measures_by_place
from edge_mot.daemon import serving
from edge_mot.daemon.metrics import Metrics
from edge_mot.daemon.publishing import Publishing
from edge_mot.daemon.topics import Topics
from edge_mot.outputs.presence import Presence
from edge_mot.outputs.store.backup import back_up, restore
from tests.analytics.test_speeds import FLAT
from tests.daemon.running import LINE, ZONE, camera
from tests.daemon.test_answers import MOVEMENT
from tests.outputs.test_mqtt import cross
from tests.rtsp import free_port

ALERT = '[[camera.alert]]\nname = "full"\nzone = "queue"\noccupancy_above = 3\n'


class Box:
    """A daemon's site, with no worker and no connection. Its events come from `cross`."""

    def __init__(self, daemon):
        self.service, self.topics = daemon._service, Topics(daemon._service)
        [self._metrics] = (part for part in self.service.parts if isinstance(part, Metrics))
        self.service.class_names = ["person", "forklift"]
        self.service.measures = measures_by_place(self.service.deployment.site)
        self._metrics.configure(self.service.deployment)

    def sensor(self):
        """The state class, the last reset and the state that Home Assistant has for the door's `in`."""
        entities = map(json.loads, self.topics.announcements().values())
        entity = next(entity for entity in entities if entity["name"] == "gate door in")
        payload = json.loads(self.topics.retained()[tuple(entity["state_topic"].split("/")[2:])])
        return entity["state_class"], payload["since"], payload["lines"]["door"]["in"]

    def samples(self, metric):
        families = text_string_to_metric_families(generate_latest(self._metrics.registry).decode())
        return {
            (sample.labels.get("class"), sample.labels.get("direction")): sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"edge_mot_{metric}"
        }


@contextmanager
def box(folder):
    (path := folder / "c.toml").write_text(
        f'state_dir = "state"\ndetector.model = "motion"\nhttp.listen = {free_port()}\n'
        f'[mqtt]\nurl = "mqtt://127.0.0.1:{free_port()}"\nhome_assistant = true\n'
        + camera("gate", f"rtsp://127.0.0.1:{free_port()}/", FLAT + LINE + ZONE + MOVEMENT + ALERT)
    )
    daemon = serving.Daemon(path, None, None)
    with closing(daemon._service.recorder.state):
        try:
            yield Box(daemon)
        finally:
            daemon._stop()


def home_assistants_sum(states):
    """By its manual: a `total` starts from zero when its last reset changes."""
    total, (_, reset, last) = 0, states[0]
    for state_class, since, value in states:
        assert state_class == "total"
        total += value - (0 if since not in (None, reset) else last)
        reset, last = since or reset, value
    return total


def increase(values):
    """As Prometheus has it: a counter that falls has started from zero."""
    return sum(now - before if now >= before else now for before, now in pairwise(values))


@pytest.mark.parametrize("mishap", ["restored", "emptied", "a new box", "no meters", "torn meters", "none"])
def test_sums_stay_right_whatever_befalls_the_state(tmp_path, monkeypatch, mishap):
    states, scrapes, folder = [], [], tmp_path / "state"

    def run(*crossings):
        with box(tmp_path) as own:
            for times in (0, *crossings):
                cross(own.service.recorder, times)
                states.append(own.sensor())
                scrapes.append(own.samples("crossings_total")["person", "in"])

    run(5)
    back_up(folder, tmp_path / "five.sqlite")
    run(2)
    if mishap == "restored":
        restore(folder, tmp_path / "five.sqlite", "pole7")
    elif mishap in ("emptied", "a new box"):
        shutil.rmtree(folder)
        if mishap == "a new box":
            monkeypatch.setenv("EDGE_MOT_CACHE", str(tmp_path / "cache"))
    elif mishap == "no meters":  # As after an upgrade.
        (folder / "meters.json").unlink()
    elif mishap == "torn meters":
        (folder / "meters.json").write_bytes(b"\0\xff")
    run()
    assert home_assistants_sum(states) == increase(scrapes) == 7
    run(1, 2)
    assert home_assistants_sum(states) == increase(scrapes) == 10
    assert states[-1][2] == (3 if mishap in ("restored", "emptied", "a new box") else 10)


def test_every_counter_is_there_before_its_first_event(tmp_path):
    classes = "person", "forklift"
    with box(tmp_path) as own:
        assert own.samples("crossings_total") == {(name, way): 0 for name in classes for way in ("in", "out")}
        for metric in ("entries_total", "exits_total", "movements_total", "unfinished_total"):
            assert own.samples(metric) == {(name, None): 0 for name in classes}
        assert own.samples("alerts_total") == own.samples("latency_seconds_count") == {(None, None): 0}
        assert own.samples("occupancy") == {}  # The camera is not tracked.


def test_a_cameras_topics_are_made_again_only_when_it_changes(tmp_path):
    with box(tmp_path) as own:
        before = own.topics.retained()["gate", "counts"]
        assert own.topics.retained()["gate", "counts"] is before
        cross(own.service.recorder, 1)
        assert (
            json.loads(own.topics.retained()["gate", "counts"])
            == own.service.counts()["gate"]
            != json.loads(before)
        )


def test_speeds_have_their_directions_and_how_many_were_measured(tmp_path):
    ways = [("in", 36.0)] * 2 + [("out", 72.0), ("out", None), ("out", None)]
    events = [Event("gate", 0, "line", "door", way, "person", 1, speed_kmh=speed) for way, speed in ways]
    with box(tmp_path) as own:
        own.service.recorder.record("pole7", "gate", events, 1)
        own.service.recorder.flush()
        assert own.samples("speeds_measured") == {("person", None): 3}
        assert own.samples("speeds_measured_by_direction") == {("person", "in"): 2, ("person", "out"): 1}
        assert own.samples("mean_speed_by_direction_kmh") == {("person", "in"): 36}


def test_health_has_a_clash_of_names(tmp_path):
    with box(tmp_path) as own:
        [part] = (part for part in own.service.parts if isinstance(part, Publishing))
        presence = Presence("pole7")
        part._publisher = SimpleNamespace(presence=presence, error=None, close=lambda _: None, wake=list)
        presence.hear(json.dumps({"run": "another", "beat": 1, "heard": [presence.run]}).encode())
        [problem] = json.loads(own.topics.retained()[("health",)])["problems"]
        assert problem.startswith("device: another box is also device pole7")
