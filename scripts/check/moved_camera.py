"""Move, dim and shake the shared fixed-camera videos, and see what is noticed and what that costs.

The constants were chosen with `--tuning`: on PETS09 and on stills of ETH-Sunnyday, with other seeds.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from daemon_report import SHARED, Report

from edge_mot import track
from edge_mot.video import open_source
from edge_mot.video.health import PictureHealth
from tests.footage import write_pictures
from tests.video import mishaps
from tests.video.mishaps import a_move, ailments, film, footage, moved_at, shaking

DATA = SHARED / "data"
FIXED = ["mot15/PETS09-S2L1", "mot17/MOT17-04", "earlier/MOT17-04"]
MOVING = ["mot17/MOT17-11", "moving/ETH-Sunnyday"]


def noticed_after(images, kind, random):
    """Half of the moves are the least that must be noticed. Some come at dusk, in infrared or in wind."""
    moment = random.integers(8, 30)
    aim = moved_at(moment, a_move(kind, random, random.choice([0.05, random.uniform(0.05, 0.2)])))
    light = [[], [], [mishaps.dusk(0, 8)], [mishaps.infrared(7)]][random.integers(4)]
    health = PictureHealth()
    for frame in film(images, moment + 31, random, *light, aim=shaking(random, random.choice([0, 2]), aim)):
        health.watch(frame)
        if health.ailment:
            return frame.time - moment if health.ailment == "moved" and frame.time >= moment else np.inf
    return np.inf


def harmless(images, other, random):
    """For each thing that is no move, whether it raised an alarm."""
    start = random.integers(8, 30)
    cases = {
        "untouched": film(images, 120, random),
        "dusk": film(images, 120, random, mishaps.dusk(start, random.choice([1, 60])), noise=3),
        "infrared": film(images, 120, random, mishaps.infrared(start), noise=4),
        "shaking": film(images, 120, random, aim=shaking(random, random.uniform(2, 5))),
    }
    alarms = {name: any(ailments(frames)) for name, frames in cases.items()}
    lorry = mishaps.lorry(other, start, stands=random.integers(60), height=random.choice([0.7, 1]))
    return alarms | {"a lorry": "moved" in ailments(film(images, 120, random, lorry))}


def share_of_the_cost(folder):
    """Of decoding and tracking a 640×360 stream of 15 fps whose detections are given, with no detector."""
    with open_source(DATA / FIXED[0]) as source:
        images = [frame.bgr(mishaps.SIZE) for frame in source]
    video, detections = write_pictures(folder / "sub.mp4", images, 15), folder / "det.txt"
    rows = np.loadtxt(DATA / FIXED[0] / "det/nano.txt", delimiter=",")
    rows[:, 2:6] *= np.tile(np.divide(mishaps.SIZE, source.size), 2)
    np.savetxt(detections, rows, "%g", ",")
    watch, spent = PictureHealth.watch, [0.0]

    def timed(self, frame):
        before = time.thread_time()
        watch(self, frame)
        spent[0] += time.thread_time() - before

    PictureHealth.watch = timed
    results = track(video, detections=detections, pixels=True, report=lambda _: None)
    next(results)
    before, spent[0] = time.process_time(), 0.0
    seconds = max(result.time for result in results)
    return 1000 * spent[0] / seconds, 1000 * (time.process_time() - before) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--seed", type=int, default=100)
    options, report = parser.parse_args(), Report()
    random = np.random.default_rng(0 if options.tuning else options.seed)
    stills = footage(DATA / MOVING[options.tuning])
    fixed = [footage(DATA / name) for name in FIXED[: 1 if options.tuning else 3]]
    delays, alarms, trials = [], Counter(), 0
    for number in range(options.rounds):
        still = [stills[random.integers(len(stills))]]
        for place, images in enumerate([*fixed, still]):
            for kind in ("turned", "shifted", "zoomed"):
                delays.append(delay := noticed_after(images, kind, random))
                if delay > 30:
                    print(f"missed: scene {place + 1}, {kind}")
            if number % 3 == 0:
                found = harmless(images, fixed[0][0] if images is still else still[0], random)
                alarms, trials = alarms + Counter(found), trials + len(found)
    share = np.mean(np.less_equal(delays, 30))
    report(
        share >= 0.95,
        f"{share:.1%} of {len(delays)} moves noticed in 30 s, half in {np.median(delays):.0f} s",
    )
    report(not alarms, f"false alarms in {trials} runs of two minutes: {dict(alarms) or 'none'}")
    nagged = [name for name in MOVING if "moved" in ailments(film(footage(DATA / name), 300, random))]
    report(not nagged, f"cameras that always move, and were said to have moved: {nagged or 'none'}")
    if not options.tuning:
        with tempfile.TemporaryDirectory() as folder:
            own, whole = share_of_the_cost(Path(folder))
        report(own < 0.02 * whole, f"judging takes {own:.2f} of a sub-stream's {whole:.1f} ms a second")
    return report.status


if __name__ == "__main__":
    raise SystemExit(main())
