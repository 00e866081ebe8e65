"""`edge-mot survey` on long recordings: the time of a recount, and memory from one hour to ten.

`names` plans sets of files that are named in many recorders' ways.
`picture` also saves Chromium's view of a report as docs/report.png. Footage is kept in build/survey.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from datetime import datetime, timedelta
from itertools import islice

import numpy as np
from daemon_report import ROOT, SHARED, Report

from edge_mot.video import open_source
from tests.analytics import junction
from tests.footage import write_pictures

FOLDER = ROOT / "build/survey"
TOP = 'device = "pole7"\ntimezone = "Europe/Paris"\n'
BOX = '[[camera.zone]]\nname = "box"\npoints = [[0.4, 0.3], [0.6, 0.3], [0.62, 0.52], [0.38, 0.52]]\n'
ALERT = '[[camera.alert]]\nname = "speeding"\nline = "north"\nspeed_above = 48\n'
ROADS = TOP + 'detector.model = "motion"\n' + junction.TABLES + BOX
MOST_SECONDS, MOST_GROWTH = 30, 1.1


def rendered(seconds, seed=0, one_in=1):
    if not (path := FOLDER / f"junction-{seconds}-{seed}-{one_in}.mp4").exists():
        vehicles = [one for one in junction.traffic(seconds // 2, seed) if one.starts < seconds - 12]
        vehicles = [one for one in vehicles if one.origin != one.goal][::one_in]
        write_pictures(path, junction.pictures(vehicles, 25, seconds), 25, quality=24)
    return path, seconds


def crowded():
    """MOT17-04's first 500 frames, taken as 20 seconds."""
    if not (path := FOLDER / "crowd.mp4").exists():
        with open_source(SHARED / "data/mot17/MOT17-04") as source:
            write_pictures(path, (frame.bgr((1280, 720)) for frame in islice(source, 500)), 25, quality=20)
    return path, 20


def survey(name, tables, parts):
    """`parts` are videos with their lengths, or None for a gap. Returns seconds, and peak megabytes."""
    shutil.rmtree(recordings := FOLDER / "recordings", ignore_errors=True)
    recordings.mkdir()
    moment = datetime(2027, 3, 1, 8)
    for video, seconds in parts:
        if video:
            (recordings / f"{moment:%Y%m%d_%H%M%S}.mp4").hardlink_to(video)
        moment += timedelta(seconds=seconds)
    (config := FOLDER / "site.toml").write_text(tables)
    command = [sys.executable, "-m", "edge_mot", "survey", config, recordings, "-o", FOLDER / name]
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit("the survey failed")
    return time.monotonic() - started, usage.ru_maxrss / 1024


def recount(report):
    crowd = (
        TOP
        + f'[detector]\nmodel = "{SHARED}/models/yolox_nano.onnx"\nsize = "1088x608"\nclasses = ["person"]\n'
    )
    crowd += '[[camera]]\nname = "street"\n' + junction.line_tables({"across": [[0, 0.6], [1, 0.6]]}) + BOX
    for name, tables, part in (("junction", ROADS, rendered(120)), ("crowd", crowd, crowded())):
        survey(name, tables, hour := [part] * (3600 // part[1]))
        seconds, _ = survey(name, tables.replace("0.6", "0.61"), hour)
        report(seconds < MOST_SECONDS, f"a recount of an hour of the {name} takes {seconds:.0f} s")


def memory(report):
    survey("junction", ROADS, [rendered(120)])  # So that neither run has the detector's memory.
    one, ten = (survey("junction", ROADS, [rendered(120)] * 30 * hours)[1] for hours in (1, 10))
    report(ten < MOST_GROWTH * one, f"memory is {one:.0f} MB for one hour, and {ten:.0f} MB for ten")


def names(report):
    """The long version of the test, which fails at the first wrong time."""
    from tests.offline.recorders import RECORDERS
    from tests.offline.test_starts import check_draws

    seeds = range(10_000, 11_000)
    answered, asked = check_draws(seeds).total(), 2 * len(seeds) * len(RECORDERS)
    report(answered > asked / 2, f"of {asked:,} plans, {answered:,} are right, and the rest ask")


def picture(report):
    from tests.daemon.browser import open_browser

    # Busy minutes are commonest in the middle of the survey, so that it has a peak.
    chances = np.sin(np.linspace(0.2, 2.9, 60)) > np.random.default_rng(0).random(60)
    parts = [rendered(120) if is_busy else rendered(120, 1, one_in=2) for is_busy in chances]
    parts[54:57] = [(None, 360)]
    arms = f'name = "junction"\narms = {list(junction.ARMS)}\n'
    tables = ROADS.replace(junction.movement_tables(junction.ARMS, turning_back=True), "").replace(BOX, "")
    survey("junction", tables.replace('name = "junction"\n', arms) + ALERT, parts)
    with open_browser((1180, 1018)) as browser:
        browser.get((FOLDER / "junction/report.html").as_uri())
        browser.save_screenshot(ROOT / "docs/report.png")
        report(not browser.get_log("browser"), "the report loads with no error")


def main():
    parts = {part.__name__: part for part in (recount, memory, names, picture)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    FOLDER.mkdir(parents=True, exist_ok=True)
    parts[parser.parse_args().part](report := Report())
    return report.status


if __name__ == "__main__":
    sys.exit(main())
