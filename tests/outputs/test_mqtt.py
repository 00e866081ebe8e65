import signal
import socket
import subprocess
import threading
from contextlib import closing, contextmanager

import pytest
from paho.mqtt import client as paho

from edge_mot import Event
from edge_mot.config.schema import MqttConfig
from edge_mot.outputs.broker import Broker
from edge_mot.outputs.mqtt import Publisher
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.state import State
from tests.daemon.running import Mosquitto, Subscriber
from tests.rtsp import program, wait_for


@pytest.fixture
def recorder(tmp_path):
    with closing(State(tmp_path / "state")) as state:
        recorder = Recorder(state, 30)
        yield recorder
        recorder.close(30)


@contextmanager
def publishing(recorder, retained=dict, device="pole7", **table):
    publisher = Publisher(Broker.from_table(MqttConfig(**table), device), recorder, retained)
    try:
        yield publisher
    finally:
        publisher.close(30)


def cross(recorder, times):
    recorder.record("pole7", "gate", [Event("gate", 0, "line", "door", "in", "person", 1)] * times, 1)
    recorder.flush()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_an_outage_loses_no_event(tmp_path, recorder, protocol):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as subscriber:
        with publishing(recorder, url=f"mqtt://127.0.0.1:{broker.port}", protocol=protocol) as publisher:
            cross(recorder, 300)
            wait_for(subscriber.events)
            broker.stop()
            wait_for(lambda: publisher.error)
            cross(recorder, 200)
            broker.start()
            wait_for(lambda: {event["id"] for event in subscriber.events()} == set(range(1, 501)))
            wait_for(lambda: recorder.sent == 500)
        assert {message.qos for message in subscriber.messages} == {1}
        wait_for(lambda: subscriber.payloads("edge-mot/pole7/availability")[-1] == "offline")


def test_a_name_stays_one_level_and_a_removed_cameras_topic_is_cleared(tmp_path, recorder):
    retained = {("a/b #+", "counts"): "1", ("old", "counts"): "2"}
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as early,
        publishing(recorder, retained.copy, url=f"mqtt://127.0.0.1:{broker.port}"),
    ):
        wait_for(lambda: early.payloads("edge-mot/pole7/old/counts"))
        del retained["old", "counts"]
        wait_for(lambda: early.payloads("edge-mot/pole7/old/counts") == ["2", ""])
        with Subscriber(broker, "late") as late:
            wait_for(lambda: len(late.messages) >= 2)
        assert {(message.topic, message.retain) for message in late.messages} == {
            ("edge-mot/pole7/availability", True),
            ("edge-mot/pole7/a%2Fb %23%2B/counts", True),
        }


def test_tls_passwords_and_a_broker_that_refuses(tmp_path, recorder, monkeypatch):
    monkeypatch.setattr("edge_mot.outputs.mqtt._REFUSED_SECONDS", 0.5)
    key, certificate, users, rights = (tmp_path / name for name in ("key", "certificate", "users", "rights"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker -addext"
    subprocess.run(
        [
            program("openssl"),
            *request.split(),
            "subjectAltName=IP:127.0.0.1",
            "-keyout",
            key,
            "-out",
            certificate,
        ],
        check=True,
    )
    users.write_text("writer:p@ss#1\nreader:p@ss#1\n")
    subprocess.run([program("mosquitto_passwd"), "-U", users], check=True)
    rights.write_text(
        "user writer\ntopic write edge-mot/#\nuser reader\ntopic write edge-mot/pole7/availability\n"
    )
    settings = f"certfile {certificate}\nkeyfile {key}\npassword_file {users}\nacl_file {rights}"
    cross(recorder, 3)
    with Mosquitto(tmp_path, settings) as broker, Subscriber(broker) as subscriber:
        address, trusted = f"127.0.0.1:{broker.other_port}", {"ca_file": str(certificate)}
        for login, trust, error in (
            ("writer:p@ss#1", {}, "certificate verify failed"),
            ("writer:wrong", trusted, "refuses the connection"),
        ):
            with publishing(recorder, url=f"mqtts://{login}@{address}", **trust) as publisher:
                wait_for(lambda error=error, publisher=publisher: error in (publisher.error or ""))
            assert recorder.sent == 0
        with publishing(
            recorder, url=f"mqtts://{address}", username="reader", password="p@ss#1", **trusted
        ) as publisher:
            wait_for(lambda: "refuses events" in (publisher.error or ""))
            assert recorder.sent == 0
            rights.write_text("user reader\ntopic write edge-mot/#\n")
            broker.process.send_signal(signal.SIGHUP)
            wait_for(
                lambda: {event["id"] for event in subscriber.events()} == {1, 2, 3} and not publisher.error
            )

    # A reload connects again only if the broker differs, which it does with a renewed certificate.
    table = MqttConfig(url=f"mqtts://{address}", **trusted)
    before = Broker.from_table(table, "pole7")
    assert Broker.from_table(table, "pole7") == before
    certificate.write_text(certificate.read_text() * 2)
    assert Broker.from_table(table, "pole7") != before


def test_no_more_is_unanswered_than_the_broker_allows(tmp_path, recorder, monkeypatch):
    unanswered, take = [], Publisher._take_answers

    def look(self):
        unanswered.append(len(self._events) + len(self._states))
        take(self)

    monkeypatch.setattr(Publisher, "_take_answers", look)
    retained = {(str(number), "counts"): "1" for number in range(8)}
    cross(recorder, 30)
    with (
        Mosquitto(tmp_path, "max_inflight_messages 3") as broker,
        Subscriber(broker) as subscriber,
        publishing(recorder, retained.copy, url=f"mqtt://127.0.0.1:{broker.port}"),
    ):
        wait_for(lambda: recorder.sent == 30)
        wait_for(lambda: all(subscriber.payloads(f"edge-mot/pole7/{name}/counts") for name, _ in retained))
    assert max(unanswered) == 3


def test_an_answer_that_is_not_mqtt_is_reported_and_tried_again(recorder):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        with publishing(recorder, url=f"mqtt://127.0.0.1:{server.getsockname()[1]}") as publisher:
            with server.accept()[0] as connection:
                connection.sendall(
                    b"HTTP/1.1 302 Found\r\nLocation: /login\r\n\r\n" + b"Please log in. " * 20
                )
                wait_for(lambda: "no MQTT answer" in publisher.error)
            server.accept()[0].close()


def test_a_publisher_that_is_closed_while_it_connects_does_not_live_on(tmp_path, recorder, monkeypatch):
    threads, closed, connect = [], threading.Event(), paho.Client._create_socket

    def slowly(self):
        threads.append(threading.current_thread())
        closed.wait(60)
        return connect(self)

    monkeypatch.setattr(paho.Client, "_create_socket", slowly)
    with Mosquitto(tmp_path) as broker:
        with publishing(recorder, url=f"mqtt://127.0.0.1:{broker.port}") as publisher:
            wait_for(lambda: threads)
        closed.set()
        threads[0].join(30)
        assert not threads[0].is_alive() and not publisher.connected


@pytest.mark.parametrize(("device", "camera"), [("pole8", "gate"), ("pole7", "yard")])
def test_a_later_run_clears_the_topics_of_an_old_device_name_or_camera(tmp_path, recorder, device, camera):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as subscriber:
        url = f"mqtt://127.0.0.1:{broker.port}"
        with publishing(recorder, {("gate", "availability"): "online"}.copy, url=url):
            wait_for(lambda: len(subscriber.messages) == 2)
        recorder.close(30)
        later = Recorder(recorder.state, 30)
        wanted = {f"edge-mot/{device}/availability", f"edge-mot/{device}/{camera}/availability"}
        with publishing(later, {(camera, "availability"): "online"}.copy, device, url=url):
            wait_for(
                lambda: (
                    {t for t, text in {m.topic: m.payload for m in list(subscriber.messages)}.items() if text}
                    == wanted
                )
            )
            wait_for(lambda: set(later.retained) == wanted)
        later.close(30)
