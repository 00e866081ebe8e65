import signal
import socket
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from selenium.webdriver import ActionChains
from starlette.datastructures import URL
from starlette.requests import Request

from edge_mot.config import load_site
from edge_mot.daemon.listener import MOST_CONNECTIONS
from edge_mot.daemon.web import WebServer
from tests.daemon.browser import open_browser
from tests.daemon.running import LINE, ZONE, Served, camera, write_parade
from tests.rtsp import free_port, wait_for

NAME = '<b>"gate"/1 & co'
TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    with Served(folder, camera(NAME, write_parade(folder / "parade.mp4", laps=60), LINE + ZONE)) as daemon:
        daemon.until("/api/counts", lambda counts: counts[NAME]["zones"]["queue"]["exits"])
        yield daemon


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture
def token(daemon):
    def reload(text, status):
        daemon.config.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.get("/healthz").status_code == status)

    before = daemon.config.read_text()
    reload(before.replace("[http]", f'[http]\ntoken = "{TOKEN}"'), 401)
    yield TOKEN
    reload(before, 200)


def text_of(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)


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


def test_the_host_header_does_not_choose_which_path_needs_the_token(monkeypatch):
    # Older versions of Starlette build a request's URL from that header as it stands.
    monkeypatch.setattr(Request, "url", URL("http://localhost/page.js?/api/counts"))
    server = SimpleNamespace(_service=SimpleNamespace(deployment=SimpleNamespace(token=TOKEN)))
    request = Request({"type": "http", "path": "/api/counts", "headers": []})
    assert WebServer._refusal(server, request).status_code == 401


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


def test_the_page_shows_the_camera_and_turns_clicks_into_toml(daemon, browser, tmp_path):
    browser.get(daemon.url)
    wait_for(lambda: text_of(browser, "h2") == NAME)
    assert "door" in text_of(browser, ".lines") and "queue" in text_of(browser, ".zones")
    assert "p99" in text_of(browser, ".timing")
    pixel = (
        "return [...document.querySelector('.picture').getContext('2d').getImageData(480, 500, 1, 1).data]"
    )
    wait_for(lambda: browser.execute_script(pixel) == [255, 215, 0, 255])

    picture, tables = browser.find_element("class name", "picture"), ""
    clicks = {"line": [(0.25, 0.005), (0.3, 0.8)], "zone": [(0.1, 0.2), (0.4, 0.2), (0.2, 0.7)]}
    for kind, points in clicks.items():
        browser.find_element("class name", f"draw-{kind}").click()
        for x, y in points:
            offset = round((x - 0.5) * picture.size["width"]), round((y - 0.5) * picture.size["height"])
            ActionChains(browser, duration=0).move_to_element_with_offset(picture, *offset).click().perform()
        browser.find_element("class name", "name").send_keys(' "new"')
        browser.find_element("class name", "copy").click()
        browser.set_permissions("clipboard-read", "granted")
        tables += browser.execute_script("return navigator.clipboard.readText()")
    (tmp_path / "drawn.toml").write_text(camera("gate", "0", tables))
    drawn = load_site(tmp_path / "drawn.toml").camera[0]
    assert (drawn.line[0].name, drawn.line[0].points[0][1]) == ('line2 "new"', 0)
    for table, points in zip((*drawn.line, *drawn.zone), clicks.values(), strict=True):
        assert sum(table.points, ()) == pytest.approx(sum(points, ()), abs=0.01)
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_a_token_guards_everything_and_the_page_asks_for_it(daemon, browser, token):
    for path in ("/", "/healthz", "/metrics", "/api/counts", "/api/events", "/api/cameras", "/api/frame"):
        assert daemon.get(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert daemon.get("/api/counts", headers={"Authorization": f"Bearer {token}", "Host": "pole7"}).ok
    browser.get(daemon.url)
    wait_for(lambda: text_of(browser, "#status") == "token needed")
    browser.find_element("id", "token").send_keys(token + "\n")
    wait_for(lambda: text_of(browser, "h2") == NAME)


@pytest.mark.parametrize("sent", [b"", b"GET / HT"])
def test_connections_whose_request_never_comes_give_way_to_new_ones(sent):
    address = "127.0.0.1", free_port()
    with closing(WebServer(address, None, None)), ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(address, 30)) for _ in range(MOST_CONNECTIONS + 1)
        ]
        for connection in idle[1:]:
            connection.sendall(sent)
        assert idle[0].recv(4096) == b""
        with socket.create_connection(address, 30) as connection:
            connection.sendall(b"GET /none HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert connection.recv(4096).startswith(b"HTTP/1.1 404")
