"""Serve the rendered shop, and save Chromium's view of the page as docs/page.png."""

import tempfile
from pathlib import Path

from daemon_report import ROOT, rtsp


def main():
    from tests.daemon import shop_day
    from tests.daemon.browser import open_browser

    with tempfile.TemporaryDirectory() as name, open_browser((1280, 1350)) as browser:
        footage = shop_day.write_footage(folder := Path(name), shop_day.frame_times(0, 40))
        with shop_day.serve(folder, footage) as daemon:
            daemon.ready()
            daemon.get("/api/history")  # The first question takes the longest.
            daemon.until("/api/counts", lambda counts: counts["shop"]["zones"]["visitors"]["exits"] == 3)
            browser.get(daemon.url)
            rtsp.wait_for(lambda: browser.find_elements("css selector", ".heat-key.scaled"))
            daemon.until("/healthz", lambda health: health["cameras"]["left"]["frames"] > 330, pause=0.3)
            browser.save_screenshot(ROOT / "docs/page.png")


if __name__ == "__main__":
    main()
