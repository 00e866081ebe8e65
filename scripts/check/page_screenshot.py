"""Serve the rendered shop, and save Chromium's view of the page as docs/page.png."""

import tempfile
from pathlib import Path

from daemon_report import ROOT


def main():
    from tests.daemon import shop_day
    from tests.daemon.browser import open_browser

    with tempfile.TemporaryDirectory() as name, open_browser((1280, 1400)) as browser:
        footage = shop_day.write_footage(folder := Path(name), shop_day.frame_times(0, 40))
        with shop_day.serve(folder, footage) as daemon:
            daemon.ready()
            daemon.until("/healthz", lambda health: health["cameras"]["left"]["frames"] > 300, pause=0.3)
            browser.get(daemon.url)
            daemon.until("/healthz", lambda health: health["cameras"]["left"]["frames"] > 335, pause=0.3)
            browser.find_element("id", "places").screenshot(str(ROOT / "docs/page.png"))


if __name__ == "__main__":
    main()
