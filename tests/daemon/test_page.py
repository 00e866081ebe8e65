"""The page in a browser, at a desk and on a phone. EDGE_MOT_SCREENSHOTS names a folder for what it shows."""

import csv
import os
import re
import signal
import time
from contextlib import closing, suppress
from operator import methodcaller
from pathlib import Path

import pytest
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.select import Select

from edge_mot import Event
from edge_mot.config import load_site
from edge_mot.outputs.store.batch import Batch, bucket_of
from edge_mot.outputs.store.state import State
from tests.daemon.browser import open_browser
from tests.daemon.running import LINE, ZONE, Served, camera, write_parade
from tests.daemon.test_moved import moved_daemon
from tests.daemon.test_web import READER, TOKEN
from tests.rtsp import RtspServer, wait_for

GATE, ODD = '<b>"gate"/1 & co', "<i>'дверь' \"入口\" ]"
TOKENS = f'token = "${{PAGE_TOKEN}}"  # the installer\'s\nread_token = "{READER}"'


class Element:
    """One that is looked for at each use, since the page may draw it anew whenever the daemon answers."""

    def __init__(self, browser, selector):
        self._find = lambda: browser.find_elements("css selector", selector)
        wait_for(self._find)

    def do(self, action):
        def attempt():
            with suppress(StaleElementReferenceException):
                return [action(found) for found in self._find()[:1]]

        return wait_for(attempt)[0]

    def __getattr__(self, name):
        return lambda *arguments: self.do(methodcaller(name, *arguments))


class Page:
    def __init__(self, browser, is_phone):
        self.browser, self.is_phone = browser, is_phone

    def open(self, daemon, token=None):
        self.browser.get_log("browser")
        self.browser.get(daemon.url)
        if token:
            self.wait("#status", "token needed")
            self.browser.switch_to.active_element.send_keys(f"{token} \n")
        self.wait("#device", "pole7")

    def __getitem__(self, selector):
        return Element(self.browser, selector)

    def text(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.innerText).join('|')"
        return self.browser.execute_script(script, selector)

    def wait(self, selector, words):
        try:
            wait_for(lambda: words in self.text(selector), 30)
        except AssertionError:
            raise AssertionError(f"{selector} says {self.text(selector)!r}, not {words!r}") from None

    def box(self, selector):
        return self.browser.execute_script(
            "return document.querySelector(arguments[0]).getBoundingClientRect()", selector
        )

    def choose(self, selector, text):
        self[selector].do(lambda found: Select(found).select_by_visible_text(text))

    def type(self, name, text):
        self[f'.inspector [name="{name}"]'].send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, text)

    def press(self, name):
        """In one step, since the inspector is drawn anew when the daemon has checked the last change."""
        button = self[f'.inspector [name="{name}"]']
        assert button.is_displayed()
        button.do(lambda found: self.browser.execute_script("arguments[0].click()", found))

    def drag(self, selector, across, down):
        """By a finger on a phone, and in fractions of the picture."""
        self.browser.execute_script("document.querySelector('.editing').scrollIntoView()")
        mark, stage = self.box(selector), self.box(".editing .stage")
        x, y = mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2
        actions = ActionChains(self.browser, 0, [PointerInput("touch", "finger")] if self.is_phone else None)
        pointer = actions.w3c_actions.pointer_action.move_to_location(x, y).pointer_down()
        for share in (0.5, 1):
            pointer.move_to_location(x + share * across * stage["width"], y + share * down * stage["height"])
        pointer.pointer_up()
        actions.perform()

    def save(self):
        self[".editing .save"].click()
        self.wait(".editing .progress", "Saved.")

    def look(self, name):
        """Nothing has gone wrong in the script, and nothing is wider than the screen."""
        if folder := os.environ.get("EDGE_MOT_SCREENSHOTS"):
            self.browser.save_screenshot(Path(folder, f"{name}-{'phone' if self.is_phone else 'desk'}.png"))
        assert [
            e for e in self.browser.get_log("browser") if e["level"] == "SEVERE" and e["source"] != "network"
        ] == []
        width = self.browser.execute_script("return document.documentElement.scrollWidth")
        assert width <= (390 if self.is_phone else 1280)


@pytest.fixture(scope="module", params=["desk", "phone"])
def page(request):
    is_phone = request.param == "phone"
    with open_browser((390, 750) if is_phone else (1280, 900), is_phone) as browser:
        yield Page(browser, is_phone)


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
        for name, mistake in ((ODD, "used twice"), ("", "give a name")):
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
        assert page.text("h2").startswith(f"{GATE}|yard")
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
        page.browser.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
        )
        page[".csv"].click()
        (file,) = wait_for(lambda: list(tmp_path.glob("door*.csv")))
        rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
        assert (len(rows), rows[22]["start"][11:], rows[22]["tracked"]) == (24, "22:00:00+05:45", "0.000")
        assert (rows[22]["in"], rows[21]["in"]) == ("", "12")
        page.choose("[name=range]", "A year")
        page.wait("#history .summary", "; 2.")
        assert page["[name=every]"].get_attribute("value") == "day"
        page.look("year")

        daemon.config.write_text(daemon.config.read_text().replace(READER, "another-token"))
        daemon.process.send_signal(signal.SIGHUP)
        page.wait("#status", "wrong token")
        assert 0 < page.box("#token")["top"] < 300 and not page["#cameras"].is_displayed()


@pytest.mark.parametrize("page", ["phone"], indirect=True)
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


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_a_moved_cameras_new_view_is_accepted(page, tmp_path):
    with moved_daemon(tmp_path) as daemon:
        daemon.ready()
        page.open(daemon)
        page.wait(".stale-since", "the camera has been moved")
        page.look("moved")
        page[".accept"].click()
        page.wait(".camera .badge", "tracking")
        assert not page[".accept"].is_displayed()
