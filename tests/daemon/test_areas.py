"""Areas in the daemon. scripts/check/shop.py serves the whole shop, and over RTSP too."""

import threading
import time
from dataclasses import replace
from datetime import datetime
from itertools import pairwise, product

import numpy as np
import pytest

from edge_mot import Pipeline
from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame
from edge_mot.daemon.area_feed import AreaFeed
from edge_mot.daemon.health import health_of
from edge_mot.daemon.trust import Problem
from edge_mot.outputs.store.history import read_history
from edge_mot.workers.report import LastEvents, pack, unpack
from tests import shop
from tests.daemon import shop_day
from tests.daemon.bare_site import bare_site, reports_of, write_config
from tests.daemon.running import Mosquitto, Subscriber
from tests.outputs.test_home_assistant import announced
from tests.outputs.test_migration import contents, placed, unpacked
from tests.rtsp import wait_for

TABLES = shop.tables({name: f"rtsp://127.0.0.1:9/{name}" for name in shop.CAMERAS})
"""No worker runs, so no camera is opened."""
DOWN = Problem("down", "connecting")


def shown(folder, start, end):
    """The reports of the shop between two times, as if the first had been captured a minute ago."""
    times = shop_day.frame_times(start, end).tolist()
    frames = ((name, t, shop.detections(name, t)) for t in times for name in shop.CAMERAS)
    (scratch := folder / "scratch").mkdir(exist_ok=True)
    config = write_config(scratch, TABLES.partition("[[area]]")[0])
    return list(map(unpack, reports_of(config, frames, shop.SIZE, time.monotonic() - 60)))


@pytest.fixture(scope="module")
def morning(tmp_path_factory):
    return shown(tmp_path_factory.mktemp("morning"), 0, 18)


def test_the_shop_is_exact_through_a_restart_and_reaches_every_consumer(tmp_path):
    times, tokens = shop_day.frame_times(0, 12.5), 'token = "0123456789"\nread_token = "9876543210"'
    sources = shop_day.write_footage(tmp_path, times)
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as listener,
        shop_day.serve(tmp_path, sources, broker.table + "home_assistant = true\n", http=tokens) as daemon,
    ):
        daemon.ready("0123456789")
        daemon.until("/api/counts", lambda counts: counts["inside"]["headcount"]["value"] == 2)
        assert daemon.stop() == 0
        daemon.start()
        daemon.until("/healthz", shop_day.has_ended, pause=0.3)
        assert shop_day.counted(daemon.get("/api/counts").json()) == shop_day.truth(times)
        back = wait_for(lambda: [event for event in listener.events() if event["name"] == "back"])[0]
        assert back["metres"] == pytest.approx([10.5, 4], abs=0.2) and "position" not in back
        alert = wait_for(lambda: [event for event in listener.events() if event["kind"] == "alert"])[0]
        assert (alert["camera"], alert["shape"], alert["figure"]) == ("inside", "inside", 3)
        assert alert in daemon.get("/api/events").json()

        assert daemon.post("/api/headcount", json={"headcount": "inside", "value": 9}).json()["value"] == 9
        wait_for(lambda: '"value": 9' in listener.payloads("edge-mot/pole7/inside/counts")[-1])
        assert 'edge_mot_headcount{name="inside"} 9.0' in daemon.get("/metrics").text
        entities = announced(listener)
        assert {"inside", "inside left at reset", "inside crowded", "shop visitors entries"} <= set(entities)
        for entity in entities.values():
            for topic in (entity["state_topic"], *(one["topic"] for one in entity["availability"])):
                wait_for(lambda topic=topic: listener.payloads(topic))

        daemon.ready("9876543210")
        assert daemon.get("/api/heat?area=shop").json()["cells"]
        assert daemon.get("/api/area?area=shop").status_code == 403
        assert daemon.post("/api/headcount", json={"headcount": "inside", "value": 0}).status_code == 403


def test_each_shape_is_tracked_while_a_tracked_camera_covers_it(tmp_path, morning):
    porch = '[[area.zone]]\nname = "porch"\nmetres = [[-1, 0.5], [0.5, 0.5], [0.5, 4], [-1, 4]]\n'
    with bare_site(tmp_path, TABLES.replace("[[headcount]]", porch + "[[headcount]]")) as site:
        site.deliver(morning[:200])
        assert health_of(site.service)["areas"]["shop"]["problem"] is None
        site.problems["left"] = DOWN
        site.daemon._accounting.settled_at -= 20
        site.settle()
        health, zones = health_of(site.service), site.get("/api/counts")["shop"]["zones"]
        assert health["areas"]["shop"]["untracked"] == [
            {"kind": "zone", "name": name} for name in ("visitors", "porch")
        ]
        assert "area shop: no camera that is tracked sees zone visitors, zone porch" in health["problems"]
        assert (zones["till"]["occupancy"], zones["visitors"]["occupancy"]) == (1, None)
        rows = read_history(site.service.deployment.site, "month", only={"camera": "shop"})
        assert {row.name for row in rows if row.tracked} == {"back", "till"}
        assert site.get("/api/area", area="shop")["cameras"] == {"left": False, "right": True}


def test_the_map_and_the_heat_map_show_where_people_are(tmp_path, morning):
    with bare_site(tmp_path, TABLES) as site:
        site.deliver(morning)
        objects = sorted(own["position"] for own in site.get("/api/area", area="shop")["objects"])
        true = sorted(at for shopper in shop.SHOPPERS[2:4] if (at := shopper.at(17.9)))
        assert objects == [pytest.approx(at, abs=0.3) for at in true]
        site.deliver([LastEvents(time.monotonic(), name, 18, [], False) for name in shop.CAMERAS])
        site.settle()
        cells = site.get("/api/heat", area="shop")["cells"]
        stood = sum(shop.inside(t) for t in shop_day.frame_times(0, 18)) / shop.FPS
        assert sum(seconds for x, _, seconds in cells if 1.5 <= x < 10.5) == pytest.approx(stood, rel=0.05)
        assert max(cells, key=lambda cell: cell[2])[:2] == pytest.approx([8.4, 2.4], abs=0.5)
        assert site.ask("/api/heat", area="hall").status_code == site.ask("/api/area").status_code == 404
        assert site.ask("/api/heat", area="shop", since="yesterday").status_code == 400


def test_visits_ids_and_alerts_last_through_a_reload_and_a_restart(tmp_path, morning):
    alert = '[[area.alert]]\nname = "open"\nzone = "visitors"\noccupancy_above = 0\n'
    tables = TABLES.replace("[[headcount]]", alert + "[[headcount]]")
    with bare_site(tmp_path, tables) as site:
        site.deliver(morning[:200])
        site.reload(tables.replace("[7.5, 0.1]", "[7.4, 0.1]"))
        site.deliver(morning[200:])
    with bare_site(tmp_path, tables) as site:
        # One camera comes up two seconds after the other, and a newcomer is about to come into view.
        site.deliver(r for r in shown(tmp_path, 15.5, 28) if r.camera == "right" or r.time > 17.5)
        site.settle()
        events = [event for event in site.get("/api/events") if event["camera"] == "shop"]
        entries = [e["track_id"] for e in events if (e["name"], e["direction"]) == ("visitors", "in")]
        assert len(set(entries)) == len(entries) == shop.VISITORS
        assert [event["direction"] for event in events if event["kind"] == "alert"] == ["raised"]


def test_detections_that_come_a_frame_late_make_no_second_visitor(tmp_path):
    """As a live camera's do."""
    frames, reports = [Frame(n, n / shop.FPS, shop.SIZE) for n in range(180)], []
    with Pipeline(write_config(tmp_path, TABLES.partition("[[area]]")[0])) as pipeline:
        for name in shop.CAMERAS:
            pipeline.push(name, detections=np.empty((0, 6)), frame_size=shop.SIZE, time=0.0)
        for (earlier, frame), name in product(pairwise(frames[1:]), shop.CAMERAS):
            camera = pipeline._cameras[name].camera
            if earlier.index == 1:
                camera.track(earlier, None)
            found = camera.describe(earlier, Detections(shop.detections(name, earlier.time)))
            reports.append(unpack((frame.time, *pack(camera.track(frame, found, earlier), False, False)[1:])))
    with bare_site(tmp_path, TABLES) as site:
        site.deliver(reports)
        site.settle()
        assert site.get("/api/counts")["shop"]["zones"]["visitors"]["entries"] == 4


def test_an_area_that_is_stuck_or_fails_holds_up_nothing_else(tmp_path, morning):
    tables, stuck = TABLES + '[[area]]\nname = "half"\ncameras = ["left"]\n', threading.Event()
    with bare_site(tmp_path, tables) as site:
        runs = dict(site.service.areas.runs)
        runs["half"]._area.add = lambda *_: stuck.wait() / 0
        site.service.areas.runs = {"shop": runs["shop"]}  # Only that is waited for.
        site.deliver(morning)
        site.service.areas.runs = runs
        site.settle()
        assert site.get("/api/counts")["shop"]["zones"]["visitors"]["entries"] == 4
        assert health_of(site.service)["areas"]["half"]["reason"] == "slow"
        assert runs["half"]._waiting.qsize() <= 150
        stuck.set()
        wait_for(lambda: health_of(site.service)["areas"]["half"]["reason"] == "fault")


def test_recordings_are_joined_by_their_own_times(tmp_path, morning):
    with bare_site(tmp_path, TABLES) as site:
        left, right = site.service.deployment.site.camera
    feed, lefts, rights = AreaFeed(is_recorded=True), morning[:40:2], morning[1:40:2]
    feed.configure([left, right.model_copy(update={"delay": 0.5})])

    def given(reports):
        return [(own.report.camera, own.time) for report in reports for own in feed.add(report)]

    assert given(lefts[:10]) == []
    joined = given(rights[:10])
    times = [time - 0.5 * (camera == "right") for camera, time in joined]
    assert times == sorted(times) and [camera for camera, _ in joined].count("left") == 5
    feed.note_start("right")  # Its new worker plays the last frames again.
    assert [time for camera, time in given(rights[5:12]) if camera == "right"] == [1.0, 1.1]
    feed.broken = {"right"}
    assert given(lefts[10:])[-1] == ("left", 1.9)


def test_the_tracks_of_a_worker_that_has_gone_are_said_to_have_ended(tmp_path, morning):
    with bare_site(tmp_path, TABLES) as site:
        (feed := AreaFeed(is_recorded=False)).configure(site.service.deployment.site.camera)
    for report in morning[:160:2]:
        list(feed.add(report))
    feed.note_start("left")
    [(_, first)] = feed.add(replace(morning[0], captured=time.monotonic()))
    assert set(first.ended) == set(morning[158].tracks.ids) != set()


@pytest.mark.parametrize("name", ["day-in-format-1", "days-in-format-2"])
def test_an_older_state_keeps_all_that_it_has_when_an_area_is_added(tmp_path, morning, name):
    folder = placed(tmp_path / "state", unpacked(f"{name}.sqlite"))
    before = contents(placed(tmp_path / "copy", unpacked(f"{name}.sqlite")))
    with bare_site(tmp_path, "retention_days = 36500\n" + TABLES) as site:
        site.deliver(morning)
        site.settle()
        assert site.get("/api/counts")["shop"]["zones"]["visitors"]["entries"] == 4
        assert site.get("/api/heat", area="shop")["cells"]
        [former] = site.get("/api/site")["former"]  # The old state's camera is not in this config.
        query = {"camera": former["name"], "every": "month", "since": "2024-10-01", "until": "2024-11-01"}
        [line, *_] = (own["name"] for own in former["measures"] if own["kind"] == "line")
        [row] = site.get("/api/history", **query, kind="line", name=line)
        assert row["in"] == sum(own[4] for own in before["totals"] if own[:3] == ["line", line, "in"]) > 0
    after = contents(folder)
    assert after["events"][: len(before["events"])] == before["events"]
    assert all(after[key] == before[key] for key in ("totals", "visits", "raised", "history", "identity"))


def test_an_outage_keeps_its_beginning_through_a_restart(tmp_path, monkeypatch):
    def since(site):
        site.settle()
        cameras = health_of(site.service)["cameras"]
        return [datetime.fromisoformat(own["problem_since"]).timestamp() for own in cameras.values()]

    with bare_site(tmp_path, TABLES) as site:
        site.problems["left"], began = DOWN, time.time()
        site.settle()
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + 600)
        monkeypatch.setattr(time, "clock_gettime", lambda kind, real=time.clock_gettime: real(kind) + 600)
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 3000)
    with bare_site(tmp_path, TABLES) as site:
        site.problems = dict.fromkeys(shop.CAMERAS, DOWN)
        assert since(site) == [pytest.approx(began, abs=60), pytest.approx(began + 600, abs=60)]


def test_a_raised_alert_says_where_its_picture_is_only_with_evidence(tmp_path, morning):
    alert = '[[area.alert]]\nname = "till"\nzone = "till"\noccupancy_above = 0\n'
    for number, top in enumerate(["", "evidence.days = 1\n", 'evidence.days = 1\npictures = "off"\n']):
        (folder := tmp_path / str(number)).mkdir()
        with bare_site(folder, top + TABLES.replace("[[headcount]]", alert + "[[headcount]]")) as site:
            site.deliver(morning)
            site.settle()
            raised, cleared = (event for event in site.get("/api/events") if event["kind"] == "alert")
            assert (raised["shape"], raised["figure"], cleared["figure"]) == ("till", 1, None)
            assert raised.get("picture") == (f"/api/picture?event={raised['id']}" if number == 1 else None)
            assert "picture" not in cleared
