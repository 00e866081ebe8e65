"""Serve the demo's rendered scene, and save Chromium's view of the page as docs/page.png."""

import tempfile
from pathlib import Path

from daemon_report import ROOT, running

from edge_mot.demo import Scene

SHAPES = """
[[camera.line]]
name = "midway"
points = [[0.48, 0.12], [0.48, 1.0]]
[[camera.zone]]
name = "lawn side"
points = [[0.72, 0.2], [0.96, 0.2], [0.96, 0.76], [0.76, 0.76]]
"""


def main():
    from tests.daemon.browser import open_browser

    with tempfile.TemporaryDirectory() as folder, open_browser((1280, 800)) as browser:
        Scene().write_video(video := Path(folder, "plaza.mp4"))
        with running.Served(folder, running.camera("plaza", video, SHAPES)) as daemon:
            daemon.ready()
            browser.get(daemon.url)
            daemon.until("/healthz", lambda health: health["cameras"]["plaza"]["frames"] > 178, pause=0.3)
            browser.save_screenshot(ROOT / "docs/page.png")


if __name__ == "__main__":
    main()
