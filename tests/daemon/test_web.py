import csv
import signal
import socket
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge_mot.daemon.listener import MOST_CONNECTIONS
from edge_mot.daemon.web import WebServer
from tests.daemon.running import LINE, ZONE, Served, camera, write_parade
from tests.rtsp import free_port, wait_for

NAME = '<b>"gate"/1 & co'
TOKEN, READER = "0123456789abcdef", "fedcba9876543210"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    with Served(folder, camera(NAME, write_parade(folder / "parade.mp4", laps=60), LINE + ZONE)) as daemon:
        daemon.until("/api/counts", lambda counts: counts[NAME]["zones"]["queue"]["exits"])
        yield daemon


@pytest.fixture
def token(daemon):
    def reload(text, status):
        daemon.config.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.get("/healthz").status_code == status)

    before = daemon.config.read_text()
    reload(before.replace("[http]", f'[http]\ntoken = "{TOKEN}"\nread_token = "{READER}"'), 401)
    yield TOKEN
    reload(before, 200)


def test_events_are_paged_by_id(daemon):
    first, second = daemon.get("/api/events?limit=2").json()
    assert " ".join(first) == "id time device camera kind name direction class track_id position speed_kmh"
    assert daemon.get(f"/api/events?after={first['id']}").json()[0] == second
    assert daemon.get(f"/api/events?after={10**25}").json() == []
    assert daemon.get("/api/events?after=x").status_code == 400


def test_metrics(daemon):
    families = text_string_to_metric_families(daemon.get("/metrics").text)
    own = [sample for family in families for sample in family.samples if sample.labels.get("camera") == NAME]
    values = {sample.name.removeprefix("edge_mot_"): sample.value for sample in reversed(own)}
    assert values["latency_seconds_count"] > 0 and values["crossings_total"] >= 1
    assert values["budget_seconds"] == pytest.approx(1 / 15)
    assert {"missed_frames_total", "dropped_frames_total", "reconnects_total", "occupancy"} <= values.keys()


def test_each_token_opens_what_it_may(daemon, token):
    readable = "/", "/healthz", "/metrics", "/api/counts", "/api/events", "/api/site", "/api/history"
    for given, reads, sees in (("wrong", 401, 401), (READER, 200, 403), (token, 200, 200)):
        headers = {"Authorization": f"Bearer {given}", "Host": "pole7/page.js?"}
        assert {daemon.get(path, headers=headers).status_code for path in readable} == {reads}
        assert daemon.get("/api/frame", params={"camera": NAME}, headers=headers).status_code == sees
        for path in ("/api/check", "/api/save"):
            assert daemon.post(path, json={}, headers=headers).status_code == (400 if sees == 200 else sees)


def change(daemon, **tables):
    (camera,) = daemon.get("/api/site").json()["cameras"]
    return {"camera": NAME, "revision": camera["revision"], "tables": camera["tables"] | tables}


def test_another_website_cannot_save(daemon):
    body, before = change(daemon, line=[]), daemon.config.read_text()
    for headers, status in (
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ):
        assert daemon.post("/api/save", json=body, headers=headers).status_code == status
    assert daemon.config.read_text() == before


@pytest.mark.parametrize(
    ("tables", "status", "words"),
    [
        ({"source": "0"}, 400, "only alert, arms, crop"),
        ({"masks": []}, 400, "only alert, arms, crop"),
        (
            {"line": [{"name": "a", "points": [[0.1, 0], [0.1, 1]], "source": "0"}]},
            422,
            "line[a].source: unknown key",
        ),
        (
            {"line": [{"name": "a", "points": [[0.1, 0], [0.1, 1]]}] * 2},
            422,
            "line[a].name: it is used twice",
        ),
        ({"line": [{"name": " ", "points": [[0.1, 0], [0.1, 1]]}]}, 422, "give a name"),
        ({"line": [{"name": "a", "points": [[0.1, 0], [0.1, 1]], "classes": ["car"]}]}, 422, "unknown class"),
        ({"crop": [0, 0, 0.3, 0.3]}, 422, "outside the camera's crop"),
        ({"zone": 7}, 422, "zone: write"),
        ({"ignore": [[[0.5, 0.5]] * 100_000]}, 413, "Content-Length"),
    ],
)
def test_a_change_that_is_wrong_is_not_saved(daemon, tables, status, words):
    before, answer = daemon.config.read_text(), daemon.post("/api/save", json=change(daemon, **tables))
    assert (answer.status_code, words in answer.text, daemon.config.read_text()) == (status, True, before)


def test_neither_a_change_by_hand_nor_anothers_is_overwritten(daemon):
    before, first = daemon.config.read_text(), change(daemon, ignore=[[[0, 0], [0.1, 0], [0, 0.1]]])
    for by_hand in (before.replace("0.6", "0.61"), before + "[broken"):
        daemon.config.write_text(by_hand)
        assert (
            "changed by hand" in daemon.post("/api/save", json=first).text
            and daemon.config.read_text() == by_hand
        )
    daemon.config.write_text(before := before + "# A note.\n")
    frames = daemon.ready()["cameras"][NAME]["frames"]
    assert daemon.post("/api/save", json=first).ok and daemon.ready()["cameras"][NAME]["frames"] >= frames
    assert daemon.post("/api/save", json=first).ok
    assert "somebody else" in daemon.post("/api/save", json=first | {"tables": {}}).text
    assert daemon.post("/api/save", json=change(daemon, ignore=[])).ok and daemon.config.read_text() == before


def test_history_is_served_as_json_and_as_csv(daemon):
    query = {"camera": NAME, "kind": "line", "name": "door", "every": "month"}
    rows = daemon.get("/api/history", params=query).json()
    assert {row["name"] for row in rows} == {"door"} and sum(row["in"] for row in rows) > 0
    text = daemon.get("/api/history", params=query | {"format": "csv", "class": "object"}).text
    assert {row["class"] for row in csv.DictReader(text.splitlines())} <= {"object", ""} and "object" in text
    for wrong, words in (
        ("every=7m", "every takes"),
        ("sinse=1", "no parameter"),
        ("since=2020-01-01", "rows"),
    ):
        assert words in daemon.get(f"/api/history?{wrong}").json()["error"]


def test_requests_that_come_from_another_website_are_refused(daemon):
    for headers in (
        {"Host": "other.example"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert daemon.get("/api/frame", params={"camera": NAME}, headers=headers).status_code == 403
    answer = daemon.get("/", headers={"Origin": "http://other.example"})
    assert "Access-Control-Allow-Origin" not in answer.headers
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]


def test_a_viewer_that_never_reads_holds_nothing_up(daemon):
    request = "GET /api/frame?camera=%3Cb%3E%22gate%22%2F1%20%26%20co HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with socket.create_connection(("127.0.0.1", daemon.port)) as viewer:
        viewer.sendall(request.encode() * 400)
        assert viewer.recv(12) == b"HTTP/1.1 200"
        frames = daemon.ready()["cameras"][NAME]["frames"]
        daemon.until("/healthz", lambda health: health["cameras"][NAME]["frames"] > frames + 15)
        assert daemon.get("/api/frame", params={"camera": NAME}).json()["size"] == [320, 180]


@pytest.mark.parametrize("sent", [b"", b"GET / HT"])
def test_connections_whose_request_never_comes_give_way_to_new_ones(sent):
    address = "127.0.0.1", free_port()
    with closing(WebServer(address, SimpleNamespace(parts=()))), ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(address, 30)) for _ in range(MOST_CONNECTIONS + 1)
        ]
        for connection in idle[1:]:
            connection.sendall(sent)
        assert idle[0].recv(4096) == b""
        with socket.create_connection(address, 30) as connection:
            connection.sendall(b"GET /none HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert connection.recv(4096).startswith(b"HTTP/1.1 404")
