"""Past alerts and a check of the counts, in a browser, at a desk and on a phone."""

import base64
import os
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.print_page_options import PrintOptions

from tests.daemon.running import LINE, Served, camera, write_parade
from tests.daemon.test_evidence import ALERT, PATIENT, TOKENS, first_alert
from tests.daemon.test_web import READER, TOKEN
from tests.rtsp import wait_for

NAME = '<b>"gate"&1'
VIDEO = "document.querySelector('video')"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evidence")
    tables = camera(NAME, write_parade(folder / "parade.mp4", laps=200), PATIENT + LINE + ALERT)
    with Served(folder, "[evidence]\n" + tables, http=TOKENS) as daemon:
        daemon.ready(TOKEN)
        yield daemon


def test_a_past_alert_shows_its_picture_and_plays_its_clip(daemon, page):
    first_alert(daemon, clip=True)
    page.open(daemon, TOKEN)
    page.wait(".past button", f"{NAME} · door")
    wait_for(
        lambda: page.run("return [...document.querySelectorAll('.past img')].at(-1).naturalWidth") == 320
    )
    page.run("document.getElementById('evidence').scrollIntoView()")
    page.look("alerts")
    page.run("document.querySelector('.past button:last-child').click()")  # New ones keep moving it.
    page.wait(".viewer", "Save the clip")
    assert wait_for(lambda: page.run("return document.querySelector('.viewer img')?.naturalWidth")) == 320
    wait_for(lambda: page.run(f"return {VIDEO}.videoWidth === 320 && {VIDEO}.currentTime > 1"))
    page.look("alert")
    page.tap(".viewer .close")
    wait_for(lambda: not page.run(f"return {VIDEO}"))

    page.leave()
    page.open(daemon, READER)
    assert not page["#evidence"].is_displayed()


def test_an_installer_records_tallies_and_prints_a_check(daemon, page):
    def go_to(seconds):
        page.run(f"{VIDEO}.currentTime = arguments[0]", seconds)
        wait_for(lambda: not page.run(f"return {VIDEO}.seeking"))

    def press(button, key):
        page.tap(button) if page.is_phone else ActionChains(page.browser).send_keys(key).perform()

    daemon.until("/healthz", lambda health: health["status"] == "ok")
    page.open(daemon, TOKEN)
    page.wait("#evidence", "Check the counts")
    page[".to-check"].click()
    page.wait("#kept", "7 days")
    page.tap("#new-check button")
    page.wait("#checks", "of 5:00")
    check = daemon.until("/api/checks", lambda listed: listed["checks"][0]["seconds"] > 8, pause=0.3)[
        "checks"
    ][0]
    page.look("checks")
    page.tap("#checks .stop")
    page.wait("#checks > :first-child", "Tally door")
    page.tap("#checks .to-tally")
    page.wait("#clock", "0:00 / 0:")
    (check,) = [one for one in daemon.get("/api/checks").json()["checks"] if one["id"] == check["id"]]
    assert page.run(f"return {VIDEO}.duration") == pytest.approx(check["seconds"], abs=0.3)

    press("#play", Keys.SPACE)
    wait_for(lambda: page.run(f"return {VIDEO}.currentTime > 0.3"))
    press("#play", Keys.SPACE)
    page.wait("#play", "Play")
    page.choose("#speed", "2×") if page.is_phone else press(None, "+")
    assert page.run(f"return {VIDEO}.playbackRate") == 2

    # The block crosses inwards every 3 s. It is found in the recording, as a person would find it.
    crossings, was_there = [], True
    for tenth in range(0, int(10 * check["seconds"]), 2):
        is_there = page.browser.execute_async_script(
            f"""const [time, answer] = arguments, video = {VIDEO};
            video.addEventListener("seeked", () => {{
              const context = new OffscreenCanvas(320, 180).getContext("2d");
              context.drawImage(video, 0, 0);
              answer(context.getImageData(160, 90, 1, 1).data[1] > 110);
            }}, {{once: true}});
            video.currentTime = time;""",
            tenth / 10,
        )
        crossings += [tenth / 10] * (is_there and not was_there)
        was_there = is_there
    assert len(crossings) >= 2
    skipped = crossings.pop(1)
    for time in crossings:
        go_to(time)
        press("#in", "i")
    go_to(4)
    for _ in range(2):
        press("#out", "o")
    press("#undo", "z")
    page.browser.refresh()
    page.wait("#clock", "0:00 / 0:")
    assert page.text(".ways b") == f"{len(crossings)}|1"
    go_to(crossings[0])
    assert page.box("#undo")["bottom"] < page.run("return innerHeight")  # It is all on one screen.
    page.look("tally")

    page.tap("#finish")
    page.wait("#accuracy", "95% interval")
    sheet = daemon.get("/api/checks/sheet", params={"id": check["id"], "line": "door"}).json()
    if sheet["untracked"]["seconds"]:  # The machine was too busy, and the mistakes may lie in that time.
        page.wait("#untracked", "not tracked")
    else:
        page.wait("#mistakes .missed", "0:04.0 missed out")
        page.wait("#mistakes .extra", "extra in")
        assert any(one["kind"] == "extra" and abs(one["time"] - skipped) < 1 for one in sheet["mistakes"])
        page.tap("#mistakes .missed.out")
        wait_for(lambda: page.run(f"return {VIDEO}.paused && Math.abs({VIDEO}.currentTime - 4) < 0.01"))
    page.look("sheet")

    options = PrintOptions()
    options.page_width, options.page_height = 21.0, 29.7
    printed = base64.b64decode(page.browser.print_page(options))
    assert printed.startswith(b"%PDF")
    if folder := os.environ.get("EDGE_MOT_SCREENSHOTS"):
        Path(folder, "sheet.pdf").write_bytes(printed)
