"""Serve the rendered shop, and save Chromium's view of the page as docs/page.png."""

import tempfile
from pathlib import Path

from daemon_report import ROOT, rtsp

IS_DRAWN = """const isPainted = (canvas) => canvas.getContext("2d").getImageData(9, 9, 1, 1).data[3];
return document.querySelector(".heat-key.scaled") && document.querySelector(".visitors b").innerText > 0
  && [...document.querySelectorAll(".camera .picture")].every(isPainted)"""


def main():
    from tests.daemon import shop_day
    from tests.daemon.browser import open_browser

    with tempfile.TemporaryDirectory() as name, open_browser((1280, 1352)) as browser:
        times = shop_day.frame_times(0, 40)
        lingering = [*times[:-80:-1], *times[-80:]]  # The last three stay until the picture is taken.
        footage = shop_day.write_footage(folder := Path(name), [*times, *lingering])
        with shop_day.serve(folder, footage) as daemon:
            browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
            daemon.ready()
            daemon.get("/api/history")  # The first question takes the longest.
            daemon.until("/api/counts", lambda counts: counts["shop"]["zones"]["visitors"]["exits"] == 3)
            browser.get(daemon.url)
            rtsp.wait_for(lambda: browser.execute_script(IS_DRAWN))
            browser.save_screenshot(ROOT / "docs/page.png")


if __name__ == "__main__":
    main()
