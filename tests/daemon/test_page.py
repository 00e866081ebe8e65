"""The page in a browser, at a desk and on a phone."""

import re
import signal
import time
from contextlib import closing

import pytest
from selenium.webdriver import Keys

from edge_mot import Event
from edge_mot.config import load_site
from edge_mot.outputs.store.batch import Batch, bucket_of
from edge_mot.outputs.store.state import State
from tests.daemon.browser import on_a_phone
from tests.daemon.running import LINE, ZONE, Served, camera, write_parade
from tests.daemon.test_moved import moved_daemon
from tests.daemon.test_web import READER, TOKEN
from tests.rtsp import RtspServer, wait_for

GATE, ODD = '<b>"gate"/1 & co', "<i>'дверь' \"入口\" ]"
TOKENS = f'token = "${{PAGE_TOKEN}}"  # the installer\'s\nread_token = "{READER}"'


@pytest.fixture(scope="module")
def parade(tmp_path_factory):
    return write_parade(tmp_path_factory.mktemp("page") / "parade.mp4", laps=100)


def test_a_site_is_set_up_with_no_shell(page, parade, tmp_path):
    tables = "# The way in.\n" + camera(GATE, parade, "") + "\n# The back.\n" + camera("yard", parade)
    with Served(tmp_path, tables, http=TOKENS, environment={"PAGE_TOKEN": TOKEN}) as daemon:
        daemon.ready(TOKEN)
        page.open(daemon, TOKEN)
        page[".edit"].click()

        page.choose(".editing .add", "Line")
        page.type("name", ODD)
        page.drag(".handle", -0.1, -0.145)
        page[".handle + .handle"].send_keys(Keys.SHIFT, Keys.LEFT, Keys.LEFT, *[Keys.DOWN] * 4)
        page.press("flip")
        page[".editing .undo"].click()
        assert "Not saved yet" in page.text(".progress") and page[".shapes .line.unsaved"]
        assert page.box(".handle")["width"] >= (44 if page.is_phone else 32)
        assert 0 < page.box(".editing .save")["bottom"] - page.box(".editing .stage")["bottom"] < 130

        page.choose(".editing .add", "Line")
        for name, mistake in ((ODD, "used twice"), ("", "Give a name")):
            page.type("name", name)
            page.wait('.inspector label:has([name="name"])', mistake)
        page[".editing .save"].click()
        page.wait(".editing .progress", "Not saved")
        page.look("mistake")
        page.press("remove")

        page.choose(".editing .add", "Zone")
        page.drag(".label.selected", 0.2, 0)
        page.press("add-point")
        page.choose(".editing .add", "Movement")
        page.choose(".editing .add", "Alert")
        page.choose('.inspector [name="direction"]', "in")
        page.type("for_seconds", "600")
        page.choose(".editing .add", "Part to ignore")
        page.drag(".label.selected", -0.7, -0.2)
        page.choose(".editing .add", "Crop")
        page.drag(".handle", -0.1, -0.1)
        page.choose(".editing .add", "Ground, for speeds")
        page.wait(".inspector .mistake", "Give x and y")
        for name, metres in {"x2": "8", "x3": "8,0", "y3": "10", "y4": "10"}.items():
            page.type(name, metres)
        page.wait(".inspector .fit", "squares are 1 m")
        assert len(page.browser.find_elements("css selector", ".shapes .grid")) == 9 + 11
        page.browser.execute_script("document.querySelector('.editing').scrollIntoView()")
        page.look("ground")
        page.save()

        gate, yard = load_site(daemon.config).camera
        assert (gate.line[0].name, gate.movement[0].origin, gate.alert[0].line, yard.zone) == (
            ODD,
            ODD,
            ODD,
            [],
        )
        assert sum(gate.line[0].points, ()) == pytest.approx((0.4, 0, 0.4, 1), abs=0.01)
        assert (gate.zone[0].points[0], len(gate.zone[0].points)) == (pytest.approx((0.5, 0.25), abs=0.01), 5)
        assert (gate.crop, gate.ignore[0][0], gate.ground.metres[2]) == ((0, 0, 0.9, 0.9), (0, 0), (8, 10))
        for kept in ("# The way in.\n[[camera]]", "# The back.\n[[camera]]", TOKENS):
            assert kept in daemon.config.read_text()

        page[".items button"].click()
        page.type("name", "front")
        page.wait(".consequence", "Totals start again from 0")
        page[".editing .undo"].send_keys(Keys.CONTROL, "z")
        assert page[".editing .save"].get_attribute("disabled")
        assert not page[".editing .undo"].get_attribute("disabled")  # What was saved can be undone too.
        page[".editing .close"].click()
        page.wait(".alerts", "Alert: alert 1")
        wait_for(lambda: "movement 1\t0" not in page.text(".today") and "Mean km/h" in page.text(".today"))
        assert re.search(r"\nout\t\S+\t\S+\t\d+ of \d+", page.text(".today"))
        page.choose("[name=camera]", GATE)
        page.choose("[name=figure]", "Speed out")
        page.wait("#history .summary", " measured; ")
        page.browser.refresh()
        page.wait(".marks", ODD)
        assert page.text("#cameras h2").startswith(f"{GATE}|yard")
        time.sleep(0.5)
        page.look("cameras")
        page["#sign-out"].click()
        page.wait("#status", "token needed")


def test_a_reader_sees_history_in_the_sites_time_and_no_picture(page, parade, tmp_path):
    batch, midnight = Batch(), (int(time.time()) + 20_700) // 86_400 * 86_400 - 20_700  # In Kathmandu.
    for bucket in range(midnight - 9 * 86_400, midnight, 300):
        if not midnight - 7200 <= bucket < midnight - 3600:
            batch.tracked[bucket_of(bucket), GATE, "line", "door"] = 300
            for way in ["in"] + ["out"] * (bucket % 86_400 < 30_000):
                batch.add("pole7", Event(GATE, 0, "line", "door", way, "object", 1), bucket, sums_only=True)
    with closing(State(tmp_path / "state")) as state:
        state.write(batch, "past", 0.0, midnight)
    top, environment = 'timezone = "Asia/Kathmandu"', {"PAGE_TOKEN": TOKEN}
    with Served(
        tmp_path, camera(GATE, parade, LINE + ZONE), top=top, http=TOKENS, environment=environment
    ) as daemon:
        daemon.ready(TOKEN)
        page.open(daemon, READER)
        assert not page[".picture"].is_displayed() and not page[".edit"].is_displayed()
        page.wait(".today", "door\t1")
        page.browser.execute_script("getSelection().selectAllChildren(document.querySelector('.today td'))")
        page.wait(".today", "door\t2")
        assert page.browser.execute_script("return String(getSelection())") == "door"

        page.choose("[name=range]", "Yesterday")
        page.wait("#history .summary", "in 276; out 100; 95.8% of the time was tracked")
        page["#to-history"].click()
        page.look("history")
        _, rows = page.download(".csv")
        assert (len(rows), rows[22]["start"][11:], rows[22]["tracked"]) == (24, "22:00:00+05:45", "0.000")
        assert (rows[22]["in"], rows[21]["in"]) == ("", "12")
        page.choose("[name=range]", "A year")
        page.wait("#history .summary", "; 2.")
        assert page["[name=every]"].get_attribute("value") == "day"
        page.look("year")

        daemon.config.write_text(daemon.config.read_text().replace(READER, "another-token"))
        daemon.process.send_signal(signal.SIGHUP)
        page.wait("#status", "wrong token")
        assert 0 < page.box("#token")["top"] < 300 and not page["#places"].is_displayed()


@on_a_phone
def test_a_camera_that_stalls_and_a_daemon_that_stops_look_stale(page, tmp_path):
    with RtspServer(tmp_path) as server:
        url = server.publish("gate", write_parade(tmp_path / "parade.mp4"))
        with Served(tmp_path, camera("gate", url, LINE + ZONE)) as daemon:
            daemon.ready()
            page.open(daemon)
            page.wait(".camera .badge", "tracking")
            server.stall("gate")
            page.wait(".stale .stale-since", "Not tracked since ")
            page.wait(".today", "unknown")
            page.look("stalled")
            server.resume("gate")
            page.wait(".camera:not(.stale) .badge", "tracking")
        page.wait(".stale .stale-since", "No answer from the daemon since ")
        time.sleep(2.5)
        assert "Entries" in page.text(".today")


@on_a_phone
def test_a_moved_cameras_new_view_is_accepted(page, tmp_path):
    with moved_daemon(tmp_path) as daemon:
        daemon.ready()
        page.open(daemon)
        page.wait(".stale-since", "the camera has been moved")
        page.look("moved")
        page[".accept"].click()
        page.wait(".camera .badge", "tracking")
        assert not page[".accept"].is_displayed()
