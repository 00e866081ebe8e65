"""Headcounts and areas on the page. One daemon serves all these tests, on the rendered shop."""

import numpy as np
import pytest
from selenium.webdriver import Keys

from edge_mot.config import load_site
from tests import shop
from tests.daemon import shop_day
from tests.daemon.browser import at_a_desk
from tests.daemon.test_web import READER, TOKEN
from tests.rtsp import wait_for

TIMES = [*shop_day.frame_times(0, 10), *[9.8, 9.9] * 300]
"""Three come in, and then shuffle on the spot."""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, page_of_size):
    page_of_size("desk")  # A browser that starts takes the processor from the cameras.
    folder = tmp_path_factory.mktemp("shop")
    footage = shop_day.write_footage(folder, TIMES)
    with shop_day.serve(folder, footage, http=f'token = "{TOKEN}"\nread_token = "{READER}"') as daemon:
        daemon.ready(TOKEN)
        daemon.until("/api/counts", lambda counts: counts["inside"]["headcount"]["value"] == 3)
        yield daemon


def visitors(daemon):
    return daemon.get("/api/counts").json()["shop"]["zones"]["visitors"]["entries"]


def corners_of(page, selector):
    """In fractions of the map."""
    return np.array([pair.split(",") for pair in page[selector].get_attribute("points").split()], float)


@at_a_desk
def test_the_people_are_where_they_stand_on_the_map(page, daemon):
    def is_somebody_at(x, y):
        """The map is placed by the till's first and third corners."""
        first, _, third, _ = corners_of(page, ".area .shapes .zone")
        spot = first + (third - first) * (x - 7.5, y - 0.1) / (2.5, 1.6)
        script = """const map = document.querySelector(".map"), [x, y] = arguments;
          return [...map.getContext("2d").getImageData(x * map.width - 4, y * map.height - 4, 9, 9).data]"""
        return (np.reshape(page.run(script, *spot), (-1, 4))[:, 3] == 255).any()

    page.open(daemon, TOKEN)
    page.choose(".heat [name=range]", "None")
    standing = [at for shopper in shop.SHOPPERS if (at := shopper.at(TIMES[-1]))]
    wait_for(lambda: all(is_somebody_at(*at) for at in standing))
    assert len(standing) == 3 and not is_somebody_at(3, 4)


def test_a_headcount_comes_first_and_is_corrected(page, daemon):
    page.open(daemon, TOKEN)
    page.wait(".inside", "3")
    page.wait(".visitors", f"{visitors(daemon)}\nVisitors")
    assert page.text("#places h2") == "inside|shop|left|right"
    page.wait(".headcount .alerts", "Alert: crowded")
    page.look("shop")
    for value in "12", "3":
        page[".correction input"].send_keys(value, Keys.ENTER)
        wait_for(lambda value=value: page.text(".inside") == value)
        assert daemon.get("/api/counts").json()["inside"]["headcount"]["value"] == int(value)


def test_an_areas_shapes_are_drawn_in_metres(page, daemon):
    text = daemon.config.read_text().replace("[[area.zone]]", "# Where they pay.\n[[area.zone]]")
    daemon.config.write_text(text)
    page.open(daemon, TOKEN)
    page[".area .edit"].click()
    line, till = (corners_of(page, f".area .shapes .{kind}").mean(axis=0) for kind in ("line", "zone"))
    assert till[0] < line[0] and till[1] > line[1]  # Seen from above, x goes right and y goes up.
    assert page[".area .arrow"].get_attribute("style").count("rotate: -3.14") == 1  # Into the shop.
    assert "Crop" not in page.text(".editing .add")

    page.choose(".editing .add", "Line")
    page.type("name", "aisle")
    for handle, y in (".handle", "0"), (".handle + .handle", "5"):
        page.tap(handle)
        page.type("x", "6,0")
        page.type("y", y)
    shares_a_metre = (line[0] - corners_of(page, ".shapes .selected")[0, 0]) / 4.5
    page['.zoom [name="in"]'].click()
    before = corners_of(page, ".area .shapes .zone")
    page.drag(".area .arrow", -0.1, 0)  # An arrow is no handle, so this pans the map.
    assert corners_of(page, ".area .shapes .zone") == pytest.approx(before - (0.1, 0), abs=0.01)
    page.drag(".label.selected", -2 * shares_a_metre, 0)
    page.choose(".editing .add", "Alert")
    page.choose('.inspector [name="place"]', "zone visitors")
    page.type("occupancy_above", "1")
    page.save()
    (area,) = load_site(daemon.config).area
    assert area.line[-1].name == "aisle" and area.alert[-1].zone == "visitors"
    assert sum(area.line[-1].metres, ()) == pytest.approx((5, 0, 5, 5), abs=0.06)
    page.tap(".items button:nth-child(2)")
    page.run("document.querySelector('.editing').scrollIntoView()")
    page.look("area-editor")
    while not page[".editing .undo"].get_attribute("disabled"):
        page[".editing .undo"].click()
    page.save()
    assert daemon.config.read_text().split() == text.split()


@at_a_desk
def test_a_headcount_says_why_it_is_unknown_and_what_its_resets_left(page, daemon):
    page.open(daemon, TOKEN)
    page.run(
        """const [real, headcount] = [window.fetch, arguments[0]];
        window.fetch = async (url, options) => {
          const response = await real(url, options);
          if (!url.startsWith("api/counts")) return response;
          const counts = await response.json();
          Object.assign(counts.inside.headcount, headcount);
          return Response.json(counts);
        }""",
        {
            "value": None,
            "problem": "left/front was not tracked",
            "resets": [
                {"time": "2027-03-02T03:00:00Z", "left": 2},
                {"time": "2027-03-01T03:00:00Z", "left": None},
            ],
        },
    )
    page.wait(".headcount .stale-since", "left/front was not tracked")
    page.run("document.querySelector('.headcount details').open = true")
    assert page.text(".inside") == "Unknown"
    page.wait(".resets", "2027-03-02 03:00\t2\n2027-03-01 03:00\tunknown")
    page.look("unknown")


@at_a_desk
def test_a_reader_sees_the_map_and_the_history_but_nobodys_place(page, daemon):
    daemon.until("/api/heat?area=shop", lambda heat: heat["cells"], pause=1)
    page.open(daemon, READER)
    page.wait(".heat-key", "spent in a square of")
    assert page[".map"].is_displayed() and not page[".correction"].is_displayed()
    assert not page[".area .edit"].is_displayed()
    page.choose(".heat [name=range]", "Yesterday")
    page.wait(".heat-key", "Nobody is recorded")
    page.choose("[name=camera]", "shop")
    page.wait("#history .summary", f"visitors {visitors(daemon)};")
    page.choose("[name=camera]", "inside")
    page.choose("[name=figure]", "In and out")
    page.wait("#history .summary", "in 3; out 0;")
