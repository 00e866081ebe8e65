"""Serve PETS09 live, tally a check from its ground truth, and compare the sheet with another count.

The other count shares nothing with the sheet: it reads the stored events, places them by the times of the
video's own frames, and pairs them by a greedy rule. The `motion` detector makes enough mistakes to compare.
Needs the test extra and the shared data, and takes the video's own two minutes.
"""

import argparse
import io
import sys
import tempfile
import time
from datetime import datetime
from itertools import pairwise

import av
import numpy as np
from counts import DEAD_BAND, LINES, PLACES, SEQUENCE, WIDTH
from daemon_report import Report, running

WITHIN = 2.0


def thumbnails(file):
    with av.open(file) as container:
        frames = [
            (frame.time, frame.to_ndarray(width=96, height=72, format="gray"))
            for frame in container.decode(video=0)
        ]
    return np.array([time for time, _ in frames]), np.array([image for _, image in frames], np.float32)


def true_crossings(place):
    """The frame, from 0, and the direction of each."""
    rows = np.loadtxt(SEQUENCE / "gt/gt.txt", delimiter=",")
    rows = rows[np.argsort(rows[:, 0])]
    for person in np.unique(rows[:, 1]):
        own = rows[rows[:, 1] == person]
        offsets = own[:, 2] + own[:, 4] / 2 - place * WIDTH
        for before, after in pairwise(np.flatnonzero(np.abs(offsets) > DEAD_BAND)):
            if (offsets[before] > 0) != (offsets[after] > 0):
                nearest = before + np.abs(offsets[before : after + 1]).argmin()
                yield int(own[nearest, 0]) - 1, "in" if offsets[after] > 0 else "out"


def unpaired(true, counted):
    """Each true crossing in turn takes the earliest count in reach, which pairs as many as can be."""
    missed, extra = [], sorted(counted)
    for moment in sorted(true):
        if near := [other for other in extra if abs(other - moment) <= WITHIN]:
            extra.remove(near[0])
        else:
            missed.append(moment)
    return missed, extra


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="motion")
    parser.add_argument("--folder", help="to keep the config and the state in")
    options, report = parser.parse_args(), Report()
    alert = '[[camera.alert]]\nname = "leftwards"\nline = "0.5"\ndirection = "out"\n'
    tables = "[evidence]\n" + running.camera(
        "pets", SEQUENCE / "video.mp4", f"max_age_ms = 5000\n{LINES}{alert}"
    )
    source_times, source = thumbnails(str(SEQUENCE / "video.mp4"))
    with (
        tempfile.TemporaryDirectory() as folder,
        running.Served(options.folder or folder, tables, model=options.model) as daemon,
    ):
        daemon.until("/healthz", lambda health: health["status"] == "ok")
        # When the video's first frame was played, on the wall. A frame is never shown early.
        began = min(-daemon.get("/api/frame?camera=pets").json()["time"] + time.time() for _ in range(40))
        daemon.post("/api/checks/start", json={"camera": "pets", "minutes": 5}).raise_for_status()
        (check,) = daemon.until("/api/checks", lambda listed: listed["checks"][0]["state"] == "done", 300, 2)[
            "checks"
        ]
        times, recorded = thumbnails(io.BytesIO(daemon.get("/api/checks/recording?id=1").content))
        # Which of the video's frames the recording shows, by their pictures alone.
        shown = [np.abs(source - image).sum(axis=(1, 2)).argmin() for image in recorded[::10]]
        start = float(np.median(source_times[shown] - times[::10]))
        print(f"{check['seconds']} s in {len(times)} frames, from {start:.2f} s into the video")
        events = [event for event in daemon.get("/api/events").json() if event["kind"] == "line"]
        for place in PLACES:
            true = [(source_times[frame] - start, way) for frame, way in true_crossings(place)]
            taps = [
                {"time": moment, "direction": way} for moment, way in true if 0 <= moment <= check["seconds"]
            ]
            daemon.post(
                "/api/checks/tally", json={"id": 1, "line": str(place), "taps": taps}
            ).raise_for_status()
            sheet = daemon.get("/api/checks/sheet", params={"id": 1, "line": place}).json()
            for way in "in", "out":
                counted = [
                    datetime.fromisoformat(event["time"].replace("Z", "+00:00")).timestamp() - began - start
                    for event in events
                    if (event["name"], event["direction"]) == (str(place), way)
                ]
                lists = unpaired([tap["time"] for tap in taps if tap["direction"] == way], counted)
                for kind, moments in zip(("missed", "extra"), lists, strict=True):
                    spans = sheet["untracked"]["spans"]
                    theirs = [
                        t
                        for t in moments
                        if 0 <= t <= check["seconds"] and not any(a <= t <= b for a, b in spans)
                    ]
                    ours = [
                        one["time"]
                        for one in sheet["mistakes"]
                        if (one["kind"], one["direction"]) == (kind, way)
                    ]
                    # Of two who cross together, either may be called the missed one.
                    report(
                        len(ours) == len(theirs) and np.allclose(ours, theirs, atol=2 * WITHIN),
                        f"{place}, {kind} {way}: {np.round(ours, 1)} on the sheet, and {np.round(theirs, 1)}",
                    )
            print(f"line at {place}: {sheet['both']}; untracked {sheet['untracked']}")
    return report.status


if __name__ == "__main__":
    sys.exit(main())
