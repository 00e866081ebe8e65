"""The page's charts on a stored year of 16 cameras, while two live cameras keep their deadlines.

Each camera has a line and a zone, with two classes both ways in every five minutes, and speeds. The state
is about 1.5 GB, and is kept in build/year.
"""

import sys
import time
from contextlib import closing
from datetime import date, timedelta
from itertools import product

from daemon_report import ROOT, Report, running

from edge_mot.analytics.spread import merged, spread_of
from edge_mot.outputs.store.batch import bucket_of
from edge_mot.outputs.store.schema import STATE_FILE, connect
from edge_mot.outputs.store.state import State

FOLDER = ROOT / "build/year"
CAMERAS = [f"camera {number:02}" for number in range(16)]
CHARTS = {"5m": 5, "15m": 15, "hour": 62, "day": 365, "week": 365, "month": 365}
"""For each interval, the most days that the page offers it for."""


def fill():
    State(FOLDER / "state").close()
    spreads = [
        merged(" ".join(spread_of(20 + (7 * n + 3 * k) % 40) for k in range(3)), "") for n in range(40)
    ]
    with closing(connect(FOLDER / "state" / STATE_FILE)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        shapes = [(camera, *shape) for camera in CAMERAS for shape in (("line", "door"), ("zone", "queue"))]
        keys = [(*shape, *rest) for shape in shapes for rest in product(("in", "out"), ("car", "person"))]
        now = bucket_of(time.time())
        for start in range(now - 365 * 86_400, now, 300):
            spread = spreads[start // 300 % 40]
            rows = [(start, *key, spread) for key in keys]
            database.executemany(
                "INSERT INTO buckets VALUES (?, ?, ?, ?, ?, ?, 3, 0, 0, 3, 120, '', ?)", rows
            )
            database.executemany(f"INSERT INTO tracked VALUES ({start}, ?, ?, ?, 300, 2)", shapes)
        database.executemany("INSERT INTO totals VALUES (?, ?, ?, ?, ?, 315360, 0, 0, 0, 0, '', '')", keys)
        database.commit()


def main():
    if not (FOLDER / "state").exists():
        fill()
    video, report = running.write_parade(FOLDER / "parade.mp4", laps=400, fps=30), Report()
    tables = "".join(running.camera(name, video, running.LINE + running.ZONE) for name in CAMERAS[:2])
    started = time.monotonic()
    with running.Served(FOLDER, tables, top='timezone = "Asia/Kolkata"') as daemon:
        daemon.until("/healthz", lambda health: health["status"] == "ok", 900)
        print(f"the daemon starts in {time.monotonic() - started:.0f} s")
        while daemon.rows("SELECT count(*) < 365 FROM days") == [(1,)]:
            time.sleep(1)
        print(f"its sums by day are made {time.monotonic() - started:.0f} s after its start")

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
                assert sum(row["in"] for row in daemon.get("/api/history", params=query).json())
                seconds.append(time.monotonic() - asked)
            report(max(seconds) < 1, f"{title}: {max(seconds):.2f} s at worst")
        missed, dropped, frames = (now - then for now, then in zip(late(), before, strict=True))
        report(
            not missed + dropped, f"of {frames} frames meanwhile, {missed} were late and {dropped} dropped"
        )
    return report.status


if __name__ == "__main__":
    sys.exit(main())
