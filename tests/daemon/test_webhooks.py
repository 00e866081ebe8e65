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
    ("keys", "words"),
    [
        ({"url": "example.org/hook"}, "url: write it like"),
        ({"url": "https://"}, "url: write it like"),
        ({"url": "https://example.org:port/"}, "url: write it like"),
        ({"headers": {"X-Key": "a\nHost: b"}}, "headers.X-Key: give ASCII text, on one line"),
        ({"ca_file": "/no/such.pem"}, "ca_file: cannot load it"),
    ],
)
def test_a_mistake_is_named(keys, words):
    with pytest.raises(EdgeMotError, match=words):
        receiver(**{"url": "https://example.org/hook"} | keys)
