import itertools
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest
from paho.mqtt import client as paho

from edge_mot import Event, Pipeline
from edge_mot.config.schema import MqttConfig
from edge_mot.outputs.broker import Broker
from edge_mot.outputs.link import Link
from edge_mot.outputs.mqtt import Publisher
from edge_mot.outputs.presence import Presence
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


def cross(recorder, times, line="door"):
    recorder.record("pole7", "gate", [Event("gate", 0, "line", line, "in", "person", 1)] * times, 1)
    recorder.flush()


def latest(subscriber):
    """What the broker has last passed on, on each topic that is not cleared."""
    payloads = {message.topic: message.payload.decode() for message in list(subscriber.messages)}
    return {topic: text for topic, text in payloads.items() if text}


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
        retained["a/b #+", "counts"] = "3"
        wait_for(lambda: early.payloads("edge-mot/pole7/a%2Fb %23%2B/counts") == ["1", "3"])
        assert early.payloads("edge-mot/pole7/old/counts") == ["2", ""]  # Clearing comes first.
        with Subscriber(broker, "late") as late:
            wait_for(lambda: len(late.messages) >= 3)
        assert {(message.topic, message.retain) for message in late.messages} == {
            ("edge-mot/pole7/availability", True),
            ("edge-mot/pole7/presence", True),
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
    unanswered, send = [], Link.send

    def look(self, message):
        send(self, message)
        unanswered.append(len(self.unanswered))

    monkeypatch.setattr(Link, "send", look)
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
            wait_for(lambda: len(subscriber.messages) == 3)
        recorder.close(30)
        later = Recorder(recorder.state, 30)
        wanted = {
            f"edge-mot/{device}/{end}" for end in ("presence", "availability", f"{camera}/availability")
        }
        with publishing(later, {(camera, "availability"): "online"}.copy, device, url=url):
            wait_for(lambda: set(latest(subscriber)) == wanted)
            wait_for(lambda: set(later.retained) == wanted)
        later.close(30)


def test_events_go_before_totals_that_keep_changing_and_those_still_move(tmp_path, recorder, monkeypatch):
    monkeypatch.setattr("edge_mot.outputs.mqtt._REFRESH_SECONDS", 1e-6)  # Less than any round trip.
    changes = itertools.count()

    def busy_zones():
        return {(camera, "counts"): str(next(changes)) for camera in "abc"}

    cross(recorder, 72)
    with Mosquitto(tmp_path, "max_inflight_messages 1") as broker, Subscriber(broker) as subscriber:
        with publishing(recorder, busy_zones, url=f"mqtt://127.0.0.1:{broker.port}"):
            wait_for(lambda: len(subscriber.events()) == 72)
        names = [message.topic.split("/")[2] for message in subscriber.messages]
    assert names[:2] == ["presence", "availability"]
    meanwhile = names[2 : len(names) - names[::-1].index("events")]
    assert [name for name in meanwhile if name != "events"] == list("abcabca")


@pytest.mark.parametrize(
    ("limit", "protocol"),
    [("max_packet_size", "5"), ("max_packet_size", "3.1.1"), ("message_size_limit", "5")],
)
def test_what_is_too_large_is_named_and_events_flow(tmp_path, recorder, monkeypatch, limit, protocol):
    monkeypatch.setattr("edge_mot.outputs.link._FIRST_PAUSE_SECONDS", 0.01)
    retained = {("gate", "counts"): "small", ("gate", "status"): "fine"}
    with (
        Mosquitto(tmp_path, f"{limit} 400") as broker,
        Subscriber(broker) as subscriber,
        publishing(recorder, retained.copy, url=f"mqtt://127.0.0.1:{broker.port}", protocol=protocol) as own,
    ):
        wait_for(lambda: "edge-mot/pole7/gate/counts" in latest(subscriber))
        retained["gate", "counts"] = "x" * 600
        wait_for(
            lambda: "size is too small for edge-mot/pole7/gate/counts; raise it to 1024" in str(own.error)
        )
        cross(recorder, 5)
        wait_for(lambda: recorder.sent == 5 and "edge-mot/pole7/gate/counts" not in latest(subscriber))
        retained["gate", "counts"] = "small again"
        wait_for(lambda: own.error is None)


def test_an_event_that_is_too_large_holds_up_no_other_and_is_not_lost(tmp_path, recorder):
    for line in ("door", "a long name " * 20, "door"):
        cross(recorder, 1, line)
    with (
        Mosquitto(tmp_path, "max_packet_size 400") as broker,
        Subscriber(broker) as subscriber,
        publishing(recorder, url=f"mqtt://127.0.0.1:{broker.port}") as publisher,
    ):
        wait_for(lambda: [event["id"] for event in subscriber.events()] == [1, 3])
        assert "too small for edge-mot/pole7/events" in publisher.error and recorder.sent == 1
        broker.stop()
        config = tmp_path / "mosquitto.conf"
        config.write_text(config.read_text().replace("max_packet_size 400", ""))
        broker.start()
        wait_for(lambda: recorder.sent == 3 and 2 in [event["id"] for event in subscriber.events()])
        assert publisher.error is None


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("allow_anonymous true\nmax_qos 0", "only QoS 0"),
        ("allow_anonymous true\nretain_available false", "no retained messages"),
    ],
)
def test_events_reach_a_broker_that_lacks_a_feature(tmp_path, recorder, monkeypatch, limit, words):
    monkeypatch.setattr("edge_mot.outputs.link._FIRST_PAUSE_SECONDS", 0.01)
    cross(recorder, 3)
    with (
        Mosquitto(tmp_path, limit) as broker,
        Subscriber(broker) as subscriber,
        publishing(recorder, url=f"mqtt://127.0.0.1:{broker.other_port}") as publisher,
    ):
        wait_for(lambda: len(subscriber.events()) == recorder.sent == 3)
        assert words in publisher.error


def test_events_reach_a_broker_whose_rules_allow_no_newer_topic(tmp_path, recorder, monkeypatch):
    monkeypatch.setattr("edge_mot.outputs.link._FIRST_PAUSE_SECONDS", 0.01)
    rights = tmp_path / "rights"
    rights.write_text("topic write edge-mot/pole7/events\ntopic write edge-mot/pole7/availability\n")
    cross(recorder, 30)
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {rights}") as broker,
        publishing(
            recorder, {("gate", "meters"): "1"}.copy, url=f"mqtt://127.0.0.1:{broker.other_port}"
        ) as own,
    ):
        wait_for(lambda: recorder.sent == 30 and own.error is None)


def test_a_broker_that_hangs_up_on_a_subscription_still_gets_events(tmp_path, recorder, monkeypatch):
    monkeypatch.setattr("edge_mot.outputs.link._FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(paho.Client, "subscribe", lambda self, _: self.socket().shutdown(socket.SHUT_RDWR))
    cross(recorder, 3)
    with Mosquitto(tmp_path) as broker, publishing(recorder, url=f"mqtt://127.0.0.1:{broker.port}"):
        wait_for(lambda: recorder.sent == 3)


def test_frames_do_not_have_the_retained_topics_made_again(tmp_path, recorder, monkeypatch):
    monkeypatch.setattr("edge_mot.outputs.mqtt._REFRESH_SECONDS", 3600)
    asked, recorder.safe_ids = [], {"gate": 1000}
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as subscriber,
        publishing(
            recorder, lambda: asked.append(1) or {}, url=f"mqtt://127.0.0.1:{broker.port}", tracks=True
        ) as publisher,
    ):
        wait_for(lambda: publisher.connected)
        with Pipeline() as pipeline:
            for count in range(1, 21):
                publisher.offer(
                    pipeline.push(
                        "gate", detections=[[0, 0, 9, 9, 1, 0]], frame_size=(99, 99), time=count / 10
                    )
                )
                wait_for(lambda count=count: len(subscriber.payloads("edge-mot/pole7/gate/tracks")) == count)
    assert 1 <= len(asked) <= 2  # On connecting, and on hearing its own presence.


@contextmanager
def another_box(folder):
    with closing(State(folder)) as state:
        recorder = Recorder(state, 30)
        yield recorder
        recorder.close(30)


@pytest.mark.parametrize(("is_clone", "protocol"), [(False, "5"), (True, "5"), (True, "3.1.1")])
def test_two_boxes_of_one_name_notice_each_other(tmp_path, recorder, monkeypatch, caplog, is_clone, protocol):
    monkeypatch.setattr("edge_mot.outputs.link._FIRST_PAUSE_SECONDS", 0.2)
    if is_clone:
        shutil.copytree(tmp_path / "state", tmp_path / "other")
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as subscriber,
        another_box(tmp_path / "other") as other,
    ):
        table = {"url": f"mqtt://127.0.0.1:{broker.port}", "protocol": protocol}
        with publishing(recorder, {("gate", "counts"): "first"}.copy, **table) as first:
            wait_for(lambda: "edge-mot/pole7/gate/counts" in latest(subscriber))
            with publishing(other, {("gate", "counts"): "second"}.copy, **table) as second:
                wait_for(lambda: all(box.presence.clash and box.connected for box in (first, second)))
                assert "another box, at 127.0.0.1, is also device pole7" in caplog.text
                cross(recorder, 2)
                cross(other, 3)
                wait_for(lambda: (recorder.sent, other.sent) == (2, 3))
                subscriber.messages.clear()
            wanted = {"edge-mot/pole7/availability": "online", "edge-mot/pole7/gate/counts": "first"}
            wait_for(lambda: "offline" in subscriber.payloads("edge-mot/pole7/availability"))
            wait_for(lambda: latest(subscriber).items() >= wanted.items())


def test_a_clone_under_a_new_name_does_not_clear_the_originals_topics_for_good(tmp_path, recorder):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as subscriber:
        url, retained = f"mqtt://127.0.0.1:{broker.port}", {("gate", "counts"): "1"}.copy
        with publishing(recorder, retained, url=url) as first:
            wait_for(lambda: len(latest(subscriber)) == 3)
            recorder.flush()
            shutil.copytree(tmp_path / "state", tmp_path / "other")
            with another_box(tmp_path / "other") as other, publishing(other, retained, "pole8", url=url):
                wait_for(lambda: subscriber.payloads("edge-mot/pole7/gate/counts") == ["1", "", "1"])
                wait_for(lambda: len(latest(subscriber)) == 6)
            assert first.presence.clash is None


@pytest.mark.parametrize("ending", ["stopped", "killed", "cut off"])
def test_an_earlier_run_is_not_another_box(tmp_path, recorder, monkeypatch, ending):
    """A restore is one more of these, since nothing that is stored has a part in it."""
    endings = {
        "stopped": Link.close,
        "killed": lambda link: link._client.socket().shutdown(socket.SHUT_RDWR),
        "cut off": lambda link: link._client.loop_stop(),  # The broker thinks that it is still there.
    }
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as subscriber, ExitStack() as kept:
        for run in range(1, 4):
            with (
                monkeypatch.context() as patch,
                publishing(recorder, url=f"mqtt://127.0.0.1:{broker.port}") as own,
            ):
                patch.setattr(Link, "close", endings[ending])
                cross(recorder, 1)
                wait_for(lambda run=run: recorder.sent == run)
                assert len(own.presence._heard) == (run > 1) and own.presence.clash is own.error is None
                wait_for(lambda: latest(subscriber)["edge-mot/pole7/availability"] == "online")
                kept.callback(own._link._client.disconnect)


def test_a_clash_lasts_while_both_live_and_an_old_claim_does_not_bring_it_back():
    now = [0.0]
    boxes = first, second = [Presence("pole7", lambda: now[0]) for _ in range(2)]
    for box in boxes:
        box.renew()
    for now[0] in range(100):
        first.hear(last := second.claim(None).encode())
        second.hear(first.claim("10.0.0.7").encode())
        assert now[0] == 0 or (first.clash and "at 10.0.0.7" in second.clash)
    now[0] += 21
    for payload in (last, b"", b"\xff", b"[]", b'{"run": 1}'):
        first.hear(payload)
    assert first.clash is None
