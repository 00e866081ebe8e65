"""The page's editor, in what installers do that is easily got wrong. One daemon serves all these tests."""

import signal

import pytest

from edge_mot.config import load_site
from tests.daemon.browser import at_a_desk, on_a_phone
from tests.daemon.running import Served, camera, write_parade
from tests.rtsp import wait_for

SHAPES = """arms = [
  "west",  # from the station
  "door",  # to the square
]

# Above west.
[[camera.line]]
name = "west"  # the cellar
points = [[0.2, 0.0], [0.2, 1.0]]

# Above the door.
[[camera.line]]
name = "door"  # the street
points = [
  [0.45, 0.0],  # the lamp
  [0.45, 1.0],  # the drain
]

[[camera.line]]
name = "doorway"
points = [[0.78, 0.5], [0.84, 0.5]]

[[camera.alert]]
name = "wrong way"
line = "door"
direction = "out"

[camera.ground]
points = [[0, 0], [1, 0], [1, 1], [0, 1]]
metres = [[0, 0], [8, 0], [8, 4.5], [0, 4.5]]
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editor")
    tables = camera("gate", write_parade(folder / "long.mp4", laps=200), SHAPES)
    tables += camera("recording", write_parade(folder / "short.mp4"), "")
    tables += '[[headcount]]\nname = "inside"\ndoors = ["gate/door", "gate/west"]\n'
    with Served(folder, tables) as daemon:
        daemon.ready()
        yield daemon


@pytest.fixture
def daemon(served, page):
    """With its first camera's editor open. Its config is put back afterwards."""
    text, revision = served.config.read_text(), served.get("/api/site").json()["cameras"][0]["revision"]
    page.open(served)
    page[".edit"].click()
    yield served
    assert page.errors() == []
    if served.config.read_text() != text:
        served.config.write_text(text)
        served.process.send_signal(signal.SIGHUP)
        served.until("/api/site", lambda site: site["cameras"][0]["revision"] == revision)


def pick(page, name):
    script = "[...document.querySelectorAll('.items button')].find((one) => one.innerText === arguments[0])"
    page.run(f"{script}.click()", name)


def gate(daemon):
    return load_site(daemon.config).camera[0]


def covering(page):
    """The labels that lie on an arrow or a handle."""
    return page.run(
        """const all = (selector) => [...document.querySelectorAll(`.editing ${selector}`)];
        const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        const covers = (label) => (mark) => meet(label.getBoundingClientRect(), mark.getBoundingClientRect());
        return all(".label").filter((label) => all(":is(.arrow, .handle)").some(covers(label)))
          .map((label) => label.textContent)"""
    )


@at_a_desk
def test_comments_arms_and_doors_follow_their_own_lines(page, daemon):
    page.choose(".editing .add", "Line")
    pick(page, "junction")
    page.tap(".tick:last-child")
    pick(page, "west")
    page.wait(".consequence", "It is a door of “inside”")
    page.press("remove")
    pick(page, "door")
    page.type("name", "front")
    page.drag(".label.selected", 0.1, 0)
    page.save()
    text, site = daemon.config.read_text(), load_site(daemon.config)
    assert '# Above the door.\n[[camera.line]]\nname = "front"  # the street' in text
    assert 'arms = [\n  "front",  # to the square\n  "line 1",\n]' in text
    assert not any(words in text for words in ("Above west", "cellar", "station"))
    assert (site.headcount[0].doors, site.camera[0].alert[0].line) == (["gate/front"], "front")
    page.wait(".editing .today", "front to line 1")
    page.press("remove")
    page.wait(".other-mistakes", "“inside” would have no door left")


@at_a_desk
def test_a_wrong_way_alert_watches_the_same_way_when_its_line_is_turned_round(page, daemon):
    pick(page, "door")
    page.press("flip")
    page.wait(".consequence", "Its alerts watch the same way as before. The arrow is the way into “inside”")
    page.save()
    assert "[0.45, 1.0],  # the drain\n  [0.45, 0.0],  # the lamp" in daemon.config.read_text()
    before = daemon.get("/api/counts").json()["gate"]["lines"]["door"]["out"]
    counts = daemon.until("/api/counts", lambda counts: counts["gate"]["lines"]["door"]["out"] > before)
    assert (gate(daemon).alert[0].direction, counts["gate"]["alerts"]["wrong way"]["count"]) == ("in", 0)
    page.drag(".handle", 0, -0.8)
    page.drag(".handle + .handle", 0, 0.8)
    page.save()
    assert gate(daemon).alert[0].direction == "out"


def test_a_label_is_beside_its_arrow_and_moves_the_whole_line(page, daemon):
    pick(page, "doorway")
    page.run("document.querySelector('.editing').scrollIntoView()")
    page.look("doorway")
    assert covering(page) == []
    page.drag(".label.selected", -0.1, 0.1)
    page.drag(".handle", -0.05, 0)  # The other end's handle overlaps it.
    page.save()
    assert sum(gate(daemon).line[2].points, ()) == pytest.approx((0.63, 0.6, 0.74, 0.6), abs=0.01)
    for kind in "Line", "Zone", "Part to ignore", "Crop":
        page.choose(".editing .add", kind)
        assert covering(page) == []
    pick(page, "zone 1")
    page.look("as-they-come")


@on_a_phone
def test_the_point_that_is_marked_is_the_one_that_is_removed(page, daemon):
    pick(page, "west")
    page.press("add-point")
    page.drag(".handle.current", 0.1, 0)
    for is_chosen_anew in False, True:
        if is_chosen_anew:
            page[".editing .undo"].click()
            pick(page, "door")
            pick(page, "west")
        page.tap(".label.selected")
        assert page[".handle.current"].get_attribute("aria-label") == "Point 2 of west"
        page.press("remove-point")
        assert page[".shapes .selected"].get_attribute("points") == "0.2,0 0.2,1"


@at_a_desk
@pytest.mark.parametrize("has_arrived", [True, False])
def test_work_goes_on_after_a_save_that_got_no_answer(page, daemon, has_arrived):
    page.run(
        """const [hasArrived, real] = [arguments[0], window.fetch];
        window.fetch = async (url, options) => {
          if (!url.startsWith("api/save")) return real(url, options);
          window.fetch = real;
          if (hasArrived) await real(url, options);
          throw new TypeError("lost");
        }""",
        has_arrived,
    )
    pick(page, "west")
    page.press("remove")
    page[".editing .save"].click()
    page.wait(".editing .progress", "did not answer")
    assert len(gate(daemon).line) == 3 - has_arrived
    pick(page, "door")
    page.type("name", "front")
    page.save()
    assert [line.name for line in gate(daemon).line] == ["front", "doorway"]
    assert 'name = "front"  # the street' in daemon.config.read_text()


@at_a_desk
def test_shapes_are_drawn_on_a_recording_that_has_ended(page, daemon):
    def brightness():
        pen = "document.querySelector('.editing .picture').getContext('2d')"
        return page.run(f"return {pen}.getImageData(9, 9, 1, 1).data[1]")

    daemon.until("/healthz", lambda health: health["cameras"]["recording"]["finished"])
    page[".editing .close"].click()
    page[".camera + .camera .edit"].click()
    page.choose(".editing .add", "Line")
    wait_for(brightness)
    page.save()
    assert daemon.get("/api/frame?camera=recording").json()["jpeg"] and brightness()
    page.look("recording")


@on_a_phone
def test_a_mistake_shows_in_the_pages_words_whatever_is_chosen(page, daemon):
    page.choose(".editing .add", "Crop")
    page.drag(".handle", 0.2, 0)
    page.wait(
        ".other-mistakes", "west: It is outside the crop, and would count nothing. Move it, or the crop."
    )
    page.look("crop")
    pick(page, "ground")
    page.press("remove")
    pick(page, "wrong way")
    for typed, words in ("30", "Speeds need the ground. Choose it from Add."), ("fast", "Give a number."):
        page.type("speed_above", typed)
        page.wait(".inspector .mistake", words)


def test_counts_and_speeds_show_while_editing(page, daemon):
    page.run(
        """const pen = CanvasRenderingContext2D.prototype, real = pen.fillText;
        window.written = "";
        pen.fillText = function (text, ...at) { window.written += text; real.call(this, text, ...at); }"""
    )
    page.wait(".editing .today", "Mean km/h")
    assert page[".editing .today"].is_displayed()
    wait_for(lambda: "km/h" in page.run("return window.written"))
    page.look("editing")
