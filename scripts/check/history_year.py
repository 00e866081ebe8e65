"""The daemon's start and the page's charts on a stored year of 16 cameras, while two live cameras count.

Each camera has a line and a zone, with two classes both ways in every five minutes, and speeds. The state
is kept in build/year.
"""

import os
import sys
import time
from contextlib import closing
from datetime import date, timedelta
from itertools import product
from zoneinfo import ZoneInfo

from daemon_report import ROOT, Report, rtsp, running

from edge_mot.analytics.spread import spread_of
from edge_mot.analytics.totals import Sum
from edge_mot.outputs.store.batch import bucket_of
from edge_mot.outputs.store.days import sum_a_day
from edge_mot.outputs.store.schema import STATE_FILE, connect, put
from edge_mot.outputs.store.state import State
from edge_mot.outputs.store.tallies import SETTLED, Tally, add_to_totals, encode_parts

FOLDER = ROOT / "build/year"
ZONE = "Asia/Kolkata"
CAMERAS = [f"camera {number:02}" for number in range(16)]
CHARTS = {"5m": 5, "15m": 15, "hour": 62, "day": 365, "week": 365, "month": 365}
"""For each interval, the most days that the page offers it for."""


def fill():
    State(FOLDER / "state").close()
    shapes = [(camera, *shape) for camera in CAMERAS for shape in (("line", "door"), ("zone", "queue"))]
    ways, now = list(product(("in", "out"), ("car", "person"))), bucket_of(time.time())
    sums = [
        Sum(3, 0, 0.0, 3, 120.0, "", " ".join(spread_of(20 + (7 * n + 3 * k) % 40) for k in range(3)))
        for n in range(40)
    ]
    parts = [encode_parts({SETTLED: Tally(300.0, 2, dict.fromkeys(ways, own))}) for own in sums]
    starts = range(now - 365 * 86_400, now, 300)
    with closing(connect(FOLDER / "state" / STATE_FILE)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        rows = ((start, *shape, 300.0, parts[start // 300 % 40]) for start in starts for shape in shapes)
        put(database, "intervals", rows)
        add_to_totals(database, {(*shape, *way): Sum(3 * len(starts)) for shape in shapes for way in ways})
        database.commit()
        after = 0
        while after is not None:
            after = sum_a_day(database, ZoneInfo(ZONE), after, now)


def main():
    if not (FOLDER / "state").exists():
        fill()
    video, report = running.write_parade(FOLDER / "parade.mp4", laps=400, fps=30), Report()
    # A file is counted only once under a camera's name.
    names = [f"live {number} at {time.time():.0f}" for number in (1, 2)]
    tables = "".join(running.camera(name, video, running.LINE + running.ZONE) for name in names)
    with (FOLDER / "state" / STATE_FILE).open("rb") as file:  # As after a boot, none of it is in memory.
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    (FOLDER / "daemon.log").unlink(missing_ok=True)
    started = time.monotonic()
    with running.Served(FOLDER, tables, top=f'timezone = "{ZONE}"') as daemon:
        daemon.until("/healthz", lambda health: health["status"] == "ok")
        report(
            (took := time.monotonic() - started) < 5, f"both cameras are counted {took:.1f} s after the start"
        )

        def late():
            cameras = daemon.get("/healthz").json()["cameras"].values()
            return [sum(camera[key] for camera in cameras) for key in ("missed", "dropped", "frames")]

        before = late()
        queries = {"today, of every camera, at the first request": {"every": "day", "since": date.today()}}
        for every, days in CHARTS.items():
            only = {"camera": CAMERAS[7], "kind": "line", "name": "door"}
            queries[f"{days} days by {every}"] = only | {
                "every": every,
                "since": date.today() - timedelta(days - 1),
            }
        for title, query in queries.items():
            seconds = []
            for _ in range(3):
                asked = time.monotonic()
                assert sum(row["in"] or 0 for row in daemon.get("/api/history", params=query).json())
                seconds.append(time.monotonic() - asked)
            report(max(seconds) < 1, f"{title}: {max(seconds):.2f} s at worst")
        missed, dropped, frames = (now - then for now, then in zip(late(), before, strict=True))
        report(
            not missed + dropped, f"of {frames} frames meanwhile, {missed} were late and {dropped} dropped"
        )
        rtsp.wait_for(lambda: time.sleep(1) or "every row is sound" in daemon.log, 1800)
        print(f"every row has been checked {time.monotonic() - started:.0f} s after the start")
    return report.status


if __name__ == "__main__":
    sys.exit(main())
