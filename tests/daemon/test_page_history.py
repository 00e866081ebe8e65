"""The page's history. One daemon serves all these tests, on a past of 30 days."""

import time
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from selenium.webdriver import Keys

from edge_mot import Event
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.state import State
from tests.daemon.browser import IS_FIREFOX, at_a_desk, on_a_phone
from tests.daemon.running import LINE, ZONE, Served, camera
from tests.rtsp import free_port, wait_for

DAY = 86_400
ZONE_OF_NOON = ZoneInfo(f"Etc/GMT{time.gmtime().tm_hour - 12:+}")
"""So that no day ends while the tests run."""
MIDNIGHT = int(datetime.now(ZONE_OF_NOON).replace(hour=0, minute=0, second=0).timestamp())


def date(days_ago):
    return datetime.fromtimestamp(MIDNIGHT - days_ago * DAY, ZONE_OF_NOON)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """`gate` was down for 2.5 hours ten days ago, and both cameras are down now. `old` has been removed."""
    folder, batch = tmp_path_factory.mktemp("history"), Batch()
    for bucket in range(MIDNIGHT - 30 * DAY, MIDNIGHT, 300):
        if not 0 <= bucket - (MIDNIGHT - 10 * DAY) < 9000:
            batch.tracked[bucket, "gate", "line", "door"] = 300
            batch.add("pole7", Event("gate", 0, "line", "door", "in", "car", 1), bucket, sums_only=True)
    noon = MIDNIGHT - DAY // 2
    for name, count in ("yard", 2), ("old", 3):
        for _ in range(count):
            batch.add("pole7", Event(name, 0, "line", "door", "in", "car", 1), noon, sums_only=True)
    batch.tracked[noon, "gate", "zone", "queue"] = 300
    batch.note_occupancy(noon, "gate", "queue", 7, by_class={"car": 5, "bus": 2})
    for kind in "car", "bus":
        batch.add("pole7", Event("gate", 0, "zone", "queue", "in", kind, 1), noon, sums_only=True)
    with closing(State(folder / "state")) as state:
        state.write(batch, "past", 0.0, MIDNIGHT)
    source = f"rtsp://127.0.0.1:{free_port()}/none"
    tables = camera("gate", source, LINE + ZONE) + camera("yard", source)
    with Served(folder, tables, top=f'timezone = "{ZONE_OF_NOON}"') as daemon:
        daemon.ready()
        yield daemon


@pytest.fixture
def history(served, page):
    page.open(served)
    page["#to-history"].click()
    assert page["[name=range] :checked"].get_attribute("text") == "Today"
    page.choose("[name=range]", "Yesterday")
    page.wait(".summary", "in 288; out 0")
    yield page
    assert page.errors() == []


def chosen(page):
    return page.run("return Object.fromEntries(new FormData(document.querySelector('#history form')))")


def test_a_few_untracked_hours_can_be_seen_in_a_month(history, page):
    page.choose("[name=range]", "30 days")
    page.wait(".summary", f"in {29 * 288 - 30};")
    page.look("month")
    greys = page.run(
        """const canvas = document.querySelector(".chart canvas"), whole = canvas.getBoundingClientRect();
        const plot = document.querySelector(".u-over").getBoundingClientRect();
        const scale = canvas.width / whole.width;
        return [18, 19].map((day) => {
          const x = plot.x - whole.x + ((day + 0.3) / 30) * plot.width, y = plot.y - whole.y;
          const pen = canvas.getContext("2d");
          const column = pen.getImageData(x * scale, y * scale, 1, plot.height * scale).data;
          const isGrey = (_, at) => at % 4 === 0 && column[at] === 255 && column[at + 3] > 60;
          return column.filter(isGrey).length / (plot.height * scale);
        })"""
    )
    assert greys == pytest.approx([0, 2.5 / 24], abs=0.02)


@at_a_desk
def test_a_class_has_its_own_peak(history, page):
    page.choose("[name=measure]", "zone queue")
    page.choose("[name=figure]", "Peak occupancy")
    page.wait(".summary", "peak 7;")
    page.choose("[name=class]", "bus")
    page.wait(".summary", "peak 2;")


@at_a_desk
def test_a_camera_that_has_been_removed_keeps_its_history(history, page):
    page.choose("[name=camera]", "old (removed)")
    page.choose("[name=class]", "car")
    page.wait(".summary", "in 3;")


@at_a_desk
def test_choices_outlast_a_typed_date_and_a_reload(history, page):
    page.choose("[name=camera]", "yard")
    page.choose("[name=class]", "car")
    page.choose("[name=every]", "15 minutes")
    # Firefox's driver takes a date in ISO form, and Chromium's takes the keys that a user would press.
    page["[name=first]"].send_keys(date(3).strftime("%Y-%m-%d" if IS_FIREFOX else "%m%d%Y"))
    choices = chosen(page)
    assert (choices["first"], choices["every"]) == (f"{date(3):%Y-%m-%d}", "15m")
    page.browser.refresh()
    page.wait(".summary", "in 2;")
    assert chosen(page) == choices


@at_a_desk
def test_the_download_is_of_what_is_chosen_while_a_date_is_missing(history, page):
    page["[name=first]"].send_keys(Keys.BACKSPACE)
    page.choose("[name=camera]", "yard")
    page.wait(".summary", f"A date is missing, so this is {date(1):%Y-%m-%d} alone: in 2;")
    name, rows = page.download(".csv")
    assert name == f"yard line door {date(1):%Y-%m-%d} hour.csv"
    assert {row["camera"] for row in rows} == {"yard"} and rows[12]["in"] == "2"


@on_a_phone
def test_touching_a_bar_moves_nothing(history, page):
    page.run("scrollTo(0, document.body.scrollHeight)")
    before = page.box(".csv"), page.box("footer")
    page.tap(".u-over")
    page.wait(".u-legend", ":00")
    page.look("touched")
    assert (page.box(".csv"), page.box("footer")) == before
    assert len(page.download(".csv")[1]) == 24


@at_a_desk
def test_a_day_that_has_only_just_begun_gets_a_sentence(history, page):
    """In its first second, the day's one row ends where it starts."""
    page.run(
        """const real = window.fetch, begun = (row) => ({ ...row, end: row.start });
        window.fetch = async (url, options) => {
          const response = await real(url, options);
          if (!url.startsWith("api/history")) return response;
          return Response.json((await response.json()).slice(0, 1).map(begun));
        }"""
    )
    page.choose("[name=range]", "Today")
    page.wait(".summary", "The day has only just begun")
    assert "NaN" not in page.text("body")


@at_a_desk
def test_an_outage_is_dated_from_its_start_after_a_restart(served, history, page):
    def since():
        return wait_for(lambda: page.text(".stale-since").partition("Not tracked since ")[2][:8])

    before = since()
    served.stop()
    page.leave()
    served.start()
    served.ready()
    page.open(served)
    assert since() == before
