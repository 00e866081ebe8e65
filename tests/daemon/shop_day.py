"""The rendered shop in the daemon: its footage, and what should be counted in it. A script uses it too."""

from collections import Counter

import numpy as np

from tests import shop
from tests.daemon.running import Served
from tests.footage import write_pictures

ALERTS = '[[headcount.alert]]\nname = "crowded"\noccupancy_above = 2\n'


def write_footage(folder, times):
    """For each camera, a video with a frame of the shop at each of these times."""
    return {
        name: write_pictures(folder / f"{name}.mp4", (shop.render(name, t) for t in times), shop.FPS, 20)
        for name in shop.CAMERAS
    }


def frame_times(start, end):
    return np.arange(round(start * shop.FPS), round(end * shop.FPS)) / shop.FPS


def serve(folder, sources, more="", **options):
    """A loaded machine may be slow to detect, which is not what is being tried."""
    tables = shop.tables(sources).replace("source =", "max_age_ms = 5000\nsource =")
    return Served(folder, tables + ALERTS + more, model=shop.write_model(folder), **options)


def truth(times):
    """What `counted` should give after these times, if the shop is empty at the first."""
    xs = [[at[0] for t in times if (at := shopper.at(t))] for shopper in shop.SHOPPERS]
    crossings = Counter()
    for path in filter(None, xs):
        for door, is_inside in ("front", np.greater(path, 1.5)), ("back", np.less(path, 10.5)):
            steps = np.diff(is_inside.astype(int))
            crossings[door, "in"] += int((steps > 0).sum())
            crossings[door, "out"] += int((steps < 0).sum())
    visitors = sum(any(0 < x < 12 for x in path) for path in xs)
    return {"inside": int(shop.inside(times[-1])), "visitors": visitors, **crossings}


def counted(counts):
    """From /api/counts."""
    lines = counts["left"]["lines"] | counts["shop"]["lines"]
    return {
        "inside": counts["inside"]["headcount"]["value"],
        "visitors": counts["shop"]["zones"]["visitors"]["entries"],
        **{(door, way): lines[door][way] for door in ("front", "back") for way in ("in", "out")},
    }


def has_ended(health):
    return health["areas"]["shop"]["reason"] == "ended" and not health["storage"]["waiting_events"]
