"""Speeds, movements and alerts, through the store, MQTT, HTTP, the metrics and `counts`."""

import csv
import signal
from contextlib import suppress

import pytest

from edge_mot.cli.main import main
from edge_mot.daemon.health import health_of
from tests.analytics.test_speeds import FLAT
from tests.daemon.running import LINE, ZONE, Mosquitto, Served, Subscriber, camera, write_parade
from tests.daemon.test_trust import in_process
from tests.rtsp import wait_for

MOVEMENT = '[[camera.movement]]\nname = "on"\nfrom = "door"\nto = "queue"\n'
ALERT = '[[camera.alert]]\nname = "too/fast"\nline = "door"\nspeed_above = 90\nfor_seconds = {}\n'


def test_an_event_that_waits_for_its_speed_outlives_a_stop(tmp_path):
    never = "from edge_mot.analytics import Speedometer\nSpeedometer._can_measure = lambda *_: False"
    tables = camera("gate", write_parade(tmp_path / "p.mp4", laps=2), FLAT + LINE + ZONE)
    for until in (lambda camera: camera["frames"] > 45, lambda camera: camera["finished"]):
        with in_process(tmp_path, tables, never) as service:
            wait_for(lambda until=until: any(map(until, health_of(service)["cameras"].values())))
    counts = service.counts()["gate"]
    assert (counts["lines"]["door"]["in"], counts["zones"]["queue"]["exits"]) == (2, 2)


def test_they_reach_every_output_and_an_alert_survives_a_kill(tmp_path, capsys):
    tables = camera(
        "gate", write_parade(tmp_path / "p.mp4", laps=1), FLAT + LINE + ZONE + MOVEMENT + ALERT.format(900)
    )
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as listener,
        Served(tmp_path, broker.table + tables) as daemon,
    ):

        def state():
            with suppress(IndexError):
                return listener.payloads("edge-mot/pole7/gate/alerts/too%2Ffast")[-1]

        counts = daemon.until("/api/counts", lambda c: c["gate"]["zones"]["queue"]["exits"])["gate"]
        door = counts["lines"]["door"]
        # A busy machine skips detections. test_speeds.py checks the accuracy, with no deadline.
        assert [door["mean_speed_kmh"], door["p85_speed_kmh"]] == pytest.approx([115.2] * 2, rel=0.1)
        assert counts["movements"]["on"]["mean_travel"] == pytest.approx(0.2, abs=0.03)
        assert (counts["alerts"], counts["unfinished"]["door"]["count"]) == (
            {"too/fast": {"count": 1, "raised": True}},
            0,
        )
        metrics = daemon.get("/metrics").text
        for sample in ('alert_raised{camera="gate",name="too/fast"} 1', "movements_total{", "p85_speed_kmh{"):
            assert f"edge_mot_{sample}" in metrics
        wait_for(lambda: state() == "raised")
        daemon.stop(signal.SIGKILL)
        daemon.start()
        assert daemon.until("/api/counts", bool)["gate"]["alerts"]["too/fast"]["raised"]
        assert main(["counts", str(daemon.config), "--csv", "--every", "month"]) == 0
        rows = {
            row["name"]: row
            for row in csv.DictReader(capsys.readouterr().out.splitlines())
            if row["in"] != "0"
        }
        assert [rows[name]["in"] for name in ("door", "queue", "on", "too/fast")] == ["1"] * 4
        assert (rows["queue"]["peak"], rows["queue"]["median_dwell"], rows["on"]["device"]) == (
            "1",
            "0.4",
            "pole7",
        )

        daemon.stop()
        other = write_parade(tmp_path / "q.mp4", laps=1, size=(320, 184))
        daemon.configure(
            broker.table + camera("gate", other, FLAT + LINE + ALERT.format(0.5).replace("90", "900"))
        )
        daemon.start()
        wait_for(lambda: state() == "cleared" and "cleared" in str(listener.events()))
        alerts = {
            e["id"]: (e["direction"], e["position"][0]) for e in listener.events() if e["kind"] == "alert"
        }
        assert list(alerts.values()) == [("raised", 0.5), ("cleared", 0.5)]
