"""A browser that may reach nothing but loopback, and the daemon's page in it.

It is Debian's Chromium, unless EDGE_MOT_BROWSER is `firefox`.
EDGE_MOT_SCREENSHOTS names a folder for what it shows.
"""

import csv
import os
from contextlib import suppress
from operator import methodcaller
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.select import Select

from tests.rtsp import program, wait_for

IS_FIREFOX = os.environ.get("EDGE_MOT_BROWSER") == "firefox"
on_a_phone = pytest.mark.parametrize("page", ["phone"], indirect=True)
at_a_desk = pytest.mark.parametrize("page", ["desk"], indirect=True)


def open_browser(size=(1280, 760), phone=False, downloads=""):
    return _firefox(size, downloads) if IS_FIREFOX else _chromium(size, phone, downloads)


def _firefox(size, downloads):
    """It has no phone's screen, but only a narrow window."""
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    for key, value in {
        "network.proxy.type": 0,
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
    }.items():
        options.set_preference(key, value)
    browser = webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))
    browser.set_window_size(*size)
    return browser


def _chromium(size, phone, downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in (
        "--headless=new",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        f"--window-size={size[0]},{size[1]}",
    ):
        options.add_argument(flag)
    if phone:
        metrics = {"width": size[0], "height": size[1], "pixelRatio": 2, "touch": True}
        options.add_experimental_option("mobileEmulation", {"deviceMetrics": metrics})
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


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
    def __init__(self, browser, is_phone, downloads):
        self.browser, self.is_phone, self._downloads = browser, is_phone, downloads
        self.run = browser.execute_script

    def errors(self):
        """Those of the scripts since the last call. Firefox does not tell."""
        log = [] if IS_FIREFOX else self.browser.get_log("browser")
        return [entry for entry in log if entry["level"] == "SEVERE" and entry["source"] != "network"]

    def leave(self):
        """With its choices forgotten, and whatever is not saved."""
        self.run("onbeforeunload = null; if (location.protocol === 'http:') sessionStorage.clear()")
        self.browser.get("about:blank")

    def open(self, daemon, token=None):
        self.errors()
        self.browser.get(daemon.url)
        if token:
            self.wait("#status", "token needed")
            self.browser.switch_to.active_element.send_keys(f"{token} ", Keys.ENTER)
        self.wait("#device", "pole7")

    def __getitem__(self, selector):
        return Element(self.browser, selector)

    def text(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.innerText).join('|')"
        return self.run(script, selector)

    def wait(self, selector, words):
        try:
            wait_for(lambda: words in self.text(selector), 30)
        except AssertionError:
            raise AssertionError(f"{selector} says {self.text(selector)!r}, not {words!r}") from None

    def box(self, selector):
        return self.run("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)

    def choose(self, selector, text):
        self[selector].do(lambda found: Select(found).select_by_visible_text(text))

    def type(self, name, text):
        field = self[f'.inspector [name="{name}"]']
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(Keys.BACKSPACE, text)

    def press(self, name):
        """In one step, since the inspector is drawn anew when the daemon has checked the last change."""
        button = self[f'.inspector [name="{name}"]']
        assert button.is_displayed()
        button.do(lambda found: self.run("arguments[0].click()", found))

    def drag(self, selector, across, down):
        """By a finger on a phone, and in fractions of the picture."""
        self.run("document.querySelector('.editing').scrollIntoView()")
        mark, stage = self.box(selector), self.box(".editing .stage")
        x, y = mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2
        actions = ActionChains(self.browser, 0, [PointerInput("touch", "finger")] if self.is_phone else None)
        pointer = actions.w3c_actions.pointer_action.move_to_location(x, y).pointer_down()
        for share in (0.5, 1):
            pointer.move_to_location(x + share * across * stage["width"], y + share * down * stage["height"])
        pointer.pointer_up()
        actions.perform()

    def tap(self, selector):
        """At its middle, whatever lies on top there."""
        self.run("document.querySelector(arguments[0]).scrollIntoView({block: 'nearest'})", selector)
        mark = self.box(selector)
        actions = ActionChains(self.browser, 0, [PointerInput("touch", "finger")] if self.is_phone else None)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2)
        pointer.pointer_down().pointer_up()
        actions.perform()

    def download(self, selector):
        """The name and the rows of the CSV file that a button gives."""
        self.tap(selector)
        (file,) = wait_for(lambda: [file for file in self._downloads.glob("*.csv") if file.stat().st_size])
        rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
        file.unlink()
        return file.name, rows

    def save(self):
        self[".editing .save"].click()
        self.wait(".editing :is(.progress, .mistake)", "Saved.")

    def look(self, name):
        """Nothing has gone wrong in the script, and nothing is wider than the screen."""
        if folder := os.environ.get("EDGE_MOT_SCREENSHOTS"):
            self.browser.save_screenshot(Path(folder, f"{name}-{'phone' if self.is_phone else 'desk'}.png"))
        assert self.errors() == []
        assert self.run("return document.documentElement.scrollWidth <= outerWidth")
