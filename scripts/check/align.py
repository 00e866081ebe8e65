"""Check `edge-mot align` on the real scenes, on views that share nothing, and on rendered video.

Usage: align.py [scenes] [offsets] [strangers] [chain] [video]

Run it from the repository's root. It ends with status 1 if a check fails.
"""

import io
import os
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import tomlkit

SHARED = Path(os.environ.get("EDGE_MOT_SHARED", "../shared"))
sys.path[:0] = [".", str(SHARED)]

import score_area  # noqa: E402

from edge_mot import Pipeline  # noqa: E402
from edge_mot.cli.main import main  # noqa: E402
from edge_mot.formats.sequence import INFO_FILE, format_sequence_info, read_sequence_info  # noqa: E402
from edge_mot.inference.detectors.recorded import RecordedDetector  # noqa: E402
from edge_mot.offline.align.writing import read_site  # noqa: E402
from tests import shop  # noqa: E402
from tests.offline.walkers import Pole, wandering  # noqa: E402

AREAS = SHARED / "data/areas"
SCENES = "cmc1", "pets09", "cmc2", "wildtrack-simulated", "junction"


def published(scene):
    return {camera.name: camera.ground for camera in read_site(AREAS / scene / "site.toml").camera}


def align(folder, ground, recordings, *options):
    """The cameras, after the first was given this ground, and the processor's seconds."""
    cameras = [{"name": name} for name in recordings]
    cameras[0]["ground"] = ground.model_dump(mode="json")
    path = folder / "site.toml"
    path.write_text(tomlkit.dumps({"camera": cameras, "area": [{"name": "all", "cameras": [*recordings]}]}))
    started = time.process_time()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        main(["align", str(path), *(f"{name}={own}" for name, own in recordings.items()), *options])
    return read_site(path).camera, time.process_time() - started


def gap(found, true):
    """The median metres between two grounds, at the points of the one that was found."""
    return np.nanmedian(np.hypot(*(true.ground().to_metres(found.points) - found.metres).T))


def idf1(scene, config):
    infos = {name: read_sequence_info(AREAS / scene / name) for name in published(scene)}
    detectors = {name: RecordedDetector(AREAS / scene / name / "det/det.txt") for name in infos}
    places, boxes = [], {name: [] for name in infos}
    with Pipeline(config, on_event=lambda _: None) as pipeline:
        for index in range(min(info.length for info in infos.values())):
            tracks = {
                name: pipeline.push(
                    name, detections=detectors[name].rows(index), frame_size=info.size, time=index / info.fps
                ).tracks
                for name, info in infos.items()
            }
            area = pipeline.area("all")
            places += [(index + 1, number, *at) for number, at in zip(area.ids, area.positions, strict=True)]
            for name, own in tracks.items():
                members = area.members.get(name, {})
                boxes[name] += [
                    (index + 1, members[number], *box[:2], *(box[2:] - box[:2]))
                    for number, box in zip(own.ids.tolist(), own.boxes, strict=True)
                    if number in members
                ]
    if (AREAS / scene / "ground.txt").exists():
        return score_area.on_ground(AREAS / scene, np.array(places))["IDF1"]
    return score_area.in_boxes(AREAS / scene, {name: np.array(own) for name, own in boxes.items()})["IDF1"]


def cut(source, folder, frames=slice(None), part=(0, 1)):
    """A sequence with some of another's frames, and the boxes in a part of its width."""
    info, rows = read_sequence_info(source), np.loadtxt(source / "det/det.txt", delimiter=",")
    kept = np.arange(1, info.length + 1)[frames]
    numbers = np.zeros(info.length + 1)
    numbers[kept] = np.arange(1, len(kept) + 1)
    rows[:, 0], middles = numbers[rows[:, 0].astype(int)], (rows[:, 2] + rows[:, 4] / 2) / info.size[0]
    folder = Path(tempfile.mkdtemp(dir=folder))
    np.savetxt(
        folder / "det.txt", rows[(rows[:, 0] > 0) & (middles > part[0]) & (middles < part[1])], "%g", ","
    )
    info = replace(info, fps=info.fps / abs(frames.step or 1), length=len(kept))
    (folder / INFO_FILE).write_text(format_sequence_info(info, ".jpg"))
    return folder / "det.txt"


def scenes(folder):
    """Each scene from its first camera's ground. PETS09's and cmc1's scores must stay within 2."""
    for scene in SCENES:
        grounds = published(scene)
        cameras, seconds = align(
            folder, next(iter(grounds.values())), {n: AREAS / scene / n for n in grounds}
        )
        found = [f"{gap(c.ground, grounds[c.name]):.2f} m" if c.ground else "refused" for c in cameras[1:]]
        before = idf1(scene, AREAS / scene / "site.toml")
        after = np.nan if "refused" in found else idf1(scene, folder / "site.toml")
        print(f"{scene}: IDF1 {before:.1f} as published, {after:.1f} aligned, in {seconds:.0f} s:", *found)
        yield after >= before - 2 or scene not in SCENES[:2]


def offsets(folder):
    """Pairs whose second recording starts late, or has half the rate. None may be placed wrongly."""
    for scene in SCENES:
        (first, ground), *others = published(scene).items()
        for (name, true), frames in zip(others[-2:], (slice(37, None), slice(10, None, 2)), strict=True):
            source = AREAS / scene / name
            recordings = {first: AREAS / scene / first, name: cut(source, folder, frames)}
            camera = align(folder, ground, recordings, "--delays")[0][1]
            error = camera.delay + frames.start / read_sequence_info(source).fps
            words = f"{gap(camera.ground, true):.2f} m, {error:+.2f} s" if camera.ground else "refused"
            print(f"{scene} {name}, from frame {frames.start} in steps of {frames.step or 1}: {words}")
            yield not camera.ground or abs(error) < 0.5


def strangers(folder):
    """Views of two places, of one place at two times, and of two sides of one view. All must be refused."""
    pairs = []
    for one, other in permutations(SCENES, 2):
        (first, ground), last = next(iter(published(one).items())), list(published(other))[-1]
        pairs.append((ground, AREAS / one / first, AREAS / other / last))
    for scene in SCENES:
        (first, ground), (second, _), *_ = published(scene).items()
        a, b = AREAS / scene / first, AREAS / scene / second
        half = read_sequence_info(a).length // 2
        pairs.append((ground, cut(a, folder, slice(half)), cut(b, folder, slice(half, None))))
        pairs.append((ground, a, cut(b, folder, slice(None, None, -1))))
        pairs.append((ground, cut(a, folder, part=(0, 0.45)), cut(a, folder, part=(0.55, 1))))
    placed = [
        n for n, (ground, a, b) in enumerate(pairs) if align(folder, ground, {"a": a, "b": b})[0][1].ground
    ]
    print(
        f"{len(pairs) - len(placed)} of {len(pairs)} pairs that share nothing are refused; placed: {placed}"
    )
    yield not placed


def chain(folder):
    """Four generated cameras in a row, 7 m apart, each of which overlaps the next at its picture's side."""
    poles = [Pole((4 + 7 * n, -5, 4), (4 + 7 * n, 3), start=3 * n, shows_lean=True) for n in range(4)]
    routes = wandering(0, 6, (0, 0), (29, 6), 300)
    recordings = {f"c{n}": pole.record(folder / f"c{n}", routes, 180) for n, pole in enumerate(poles)}
    (folder / "first.toml").write_text(f'[[camera]]\nname = "a"\n{poles[0].ground()}')
    cameras, _ = align(folder, read_site(folder / "first.toml").camera[0].ground, recordings)
    if is_placed := all(camera.ground for camera in cameras):
        middles = [camera.ground.ground().to_metres([(0.5, 0.5)])[0] for camera in cameras]
        print(
            "chain: the pictures' middles are out by",
            np.hypot(*(middles - np.array([p.spot for p in poles])).T).round(2),
            "m",
        )
    yield is_placed


def video(folder):
    """The rendered shop's two videos, through a model."""
    recordings = {name: shop.write_video(folder / f"{name}.mp4", name) for name in shop.CAMERAS}
    (folder / "true.toml").write_text(shop.tables())
    left, right = read_site(folder / "true.toml").camera
    found = align(folder, left.ground, recordings, "--model", str(shop.write_model(folder)))[0][1]
    print(
        "video:", f"{gap(found.ground, right.ground):.2f} m, {found.delay} s" if found.ground else "refused"
    )
    yield bool(found.ground) and gap(found.ground, right.ground) < 0.3


if __name__ == "__main__":
    checks = {check.__name__: check for check in (scenes, offsets, strangers, chain, video)}
    with tempfile.TemporaryDirectory() as scratch:
        passed = [is_met for name in sys.argv[1:] or checks for is_met in checks[name](Path(scratch))]
    sys.exit(not all(passed))
