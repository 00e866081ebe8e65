import hmac
import signal
from types import SimpleNamespace

import pytest
import requests

from edge_mot.config.schema import WebhookConfig
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.daemon.webhooks import Webhooks
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.state import State
from edge_mot.outputs.webhooks.receiver import Receiver
from tests.daemon.receiver import HookServer
from tests.daemon.running import LINE, Served, camera, write_parade
from tests.rtsp import wait_for

ALERT = '[[camera.alert]]\nname = "entry"\nline = "door"\ndirection = "in"\nfor_seconds = 0.5\n'


def receiver(url, number=1, **keys):
    return Receiver.from_table(WebhookConfig(url=url, **keys), number)


@pytest.fixture
def site(tmp_path):
    """The part on a real state, with no cameras."""
    recorder = Recorder(State(tmp_path, "pole7"), 30)
    part = Webhooks(SimpleNamespace(recorder=recorder))
    recorder.on_stored = part.stored

    def happen(*kinds):
        recorder.record("pole7", "gate", [Event("gate", 0, kind, "a", "in", "car", 1) for kind in kinds], 1)
        assert recorder.flush()

    yield SimpleNamespace(
        part=part,
        happen=happen,
        recorder=recorder,
        configure=lambda *hooks: part.configure(SimpleNamespace(webhooks=hooks)),
    )
    part.close(0)
    recorder.close(5)


def test_alerts_reach_a_receiver_signed_and_in_order_through_its_outage_and_a_kill(tmp_path):
    with HookServer(lambda: 503) as hook:
        table = (
            f'[[webhook]]\nurl = "{hook.url}/${{KEY}}"\nsecret = "${{KEY}}"\n'
            'headers = { Authorization = "Bearer ${KEY}" }\n'
        )
        tables = table + camera("gate", write_parade(tmp_path / "p.mp4", laps=1), LINE + ALERT)
        with Served(tmp_path, tables, environment={"KEY": "opensesame"}) as daemon:
            health = daemon.until("/healthz", lambda health: health["webhooks"]["1"]["error"])
            assert "webhook 1: it answers with the status 503" in health["problems"]
            assert 'edge_mot_webhook_up{webhook="1"} 0' in daemon.get("/metrics").text
            daemon.stop(signal.SIGKILL)
            hook.answer = lambda: 200
            daemon.start()
            wait_for(lambda: len(hook.taken) == 2)
            stored = [event for event in daemon.get("/api/events").json() if event["kind"] == "alert"]
            assert hook.events() == stored
            assert "opensesame" not in daemon.log + str(health)
    assert [(own["direction"], own["shape"]) for own in stored] == [("raised", "door"), ("cleared", "door")]
    headers, body = hook.taken[0]
    assert (headers["Authorization"], hook.paths[0]) == ("Bearer opensesame", "/hook/opensesame")
    assert headers["X-Edge-Mot-Signature"] == "sha256=" + hmac.new(b"opensesame", body, "sha256").hexdigest()


def test_each_has_its_own_kinds_from_when_it_was_added_and_a_dead_one_holds_up_no_other(site):
    with HookServer() as alerts, HookServer() as counts, HookServer(lambda: None) as dead:
        site.happen("alert", "line")
        site.configure(
            receiver(dead.url), receiver(alerts.url, 2), receiver(counts.url, 3, kinds="line,zone")
        )
        site.happen(*["line", "alert", "zone"] * 100)
        wait_for(lambda: (len(alerts.taken), len(counts.taken)) == (100, 200))
        assert alerts.first_arrivals() == list(range(4, 303, 3))
        assert "hung up" in wait_for(lambda: site.part.problems()["webhook 1"])


def test_what_waited_for_a_wrong_url_goes_to_the_mended_one(site):
    with HookServer(lambda: 404) as wrong, HookServer() as right:
        site.configure(receiver(wrong.url))
        site.happen("alert", "alert")
        wait_for(lambda: wrong.paths)
        site.configure(receiver(right.url))
        wait_for(lambda: right.first_arrivals() == [1, 2])
        site.configure()
        assert not site.recorder.cursors


def test_a_redirect_is_not_followed():
    with HookServer(lambda: 302) as hook, requests.Session() as session:
        assert "redirects" in receiver(hook.url).post(session, {})
        assert hook.paths == ["/hook"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (b"HTTP/1.1 200 OK\r\n\r\nthanks", None),  # With no length, and no hanging up.
        (b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 2\r\n\r\nok", None),
        (b"HTTP/1.1 302 Found\r\nLocation: http://[\r\nContent-Length: 0\r\n\r\n", "redirects"),
    ],
)
def test_an_answer_is_judged_by_its_status_alone(monkeypatch, answer, words):
    monkeypatch.setattr("edge_mot.outputs.webhooks.receiver._TIMEOUT_SECONDS", 2)
    with HookServer(lambda: answer) as hook, requests.Session() as session:
        error = receiver(hook.url).post(session, {})
    assert error is None if words is None else words in error


def test_a_malformed_answer_does_not_put_the_url_in_the_log(site, caplog):
    with HookServer(lambda: b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nall is well\r\n\r\n") as hook:
        site.configure(receiver(f"{hook.url}/opensesame"))
        site.happen("alert")
        wait_for(lambda: site.part.health()["webhooks"]["1"]["last_event"] == 1)
    assert "opensesame" not in caplog.text


def test_the_loss_of_the_state_is_sent_though_the_cursor_went_with_it(tmp_path):
    recorder = Recorder(state := State(tmp_path, "pole7"), 30)
    recorder.record("pole7", "gate", [Event("gate", 0, "alert", "a", "raised", "car", 1)], 1)
    assert recorder.close(5)
    state.close()
    (tmp_path / "state.sqlite").unlink()
    part = Webhooks(SimpleNamespace(recorder=(recorder := Recorder(State(tmp_path, "pole7"), 30))))
    with HookServer() as hook:
        part.configure(SimpleNamespace(webhooks=[receiver(hook.url, kinds="state")]))
        assert [event["name"] for event in wait_for(hook.events, 10)] == ["emptied"]
    part.close(0)
    recorder.close(5)


def test_two_that_differ_only_in_their_secrets_are_both_sent_to(site):
    with HookServer() as hook:
        site.configure(receiver(hook.url, secret="the old key"), receiver(hook.url, 2, secret="the new key"))
        site.happen("alert")
        wait_for(lambda: len({headers["X-Edge-Mot-Signature"] for headers, _ in hook.taken}) == 2, 10)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"url": "example.org/hook"}, "url: write it like"),
        ({"url": "https://example..org/hook"}, "url: write it like"),
        ({"url": "https://"}, "url: write it like"),
        ({"url": "https://example.org:port/"}, "url: write it like"),
        ({"headers": {"X-Key": "a\nHost: b"}}, "headers.X-Key: give ASCII text, on one line"),
        ({"ca_file": "/no/such.pem"}, "ca_file: cannot load it"),
    ],
)
def test_a_mistake_is_named(keys, words):
    with pytest.raises(EdgeMotError, match=words):
        receiver(**{"url": "https://example.org/hook"} | keys)
