"""edge-mot against its peers, from the same detections. Run it through scripts/bench/with_peers.sh."""

import dataclasses
import gc
import sys
import time
from pathlib import Path

import numpy as np
from accuracy_sets import SETS, load_set, print_header, print_row, run_parts, without_camera_motion
from peer_trackers import TRACKERS, run

from edge_mot.kernels import iou_matrix, lapjv
from edge_mot.offline.scoring import combined_hota, count

sys.path.append(str(Path(__file__).resolve().parents[2]))
from tests.plain_scenes import SURE, TIMID, are_unique, plain_scene


def compare(sets):
    print_header("HOTA", *TRACKERS)
    for label, sequences in sets.items():
        scores = [
            combined_hota(count(run(name, one), one.truth, hota_only=True) for one in sequences)
            for name in TRACKERS
        ]
        print_row(label, *(f"{score:.1f}" for score in scores))


def accuracy():
    compare({name: load_set(name) for name in SETS})


def plain():
    """The share of objects with exactly one ID of their own, on seeds that the fit does not use."""
    print_header("Plain scenes, %", *TRACKERS)
    for scores in SURE, TIMID:
        scenes = [plain_scene(seed, scores) for seed in range(100_000, 100_300)]
        shares = (np.mean([one for scene in scenes for one in right_ids(name, scene)]) for name in TRACKERS)
        print_row(f"Scores of {scores[0]} to {scores[1]}", *(f"{100 * share:.1f}" for share in shares))


def right_ids(name, scene):
    """Not every peer says which detection a track took, so a box belongs to the detection that it fits."""
    tracker, given = (
        TRACKERS[name](scene.fps, scene.size),
        {owner: set() for owner in np.concatenate(scene.owners)},
    )
    for rows, owners in zip(scene.detections, scene.owners, strict=True):
        shown = tracker.read(tracker.update(*tracker.feed(rows, None)))
        boxes = np.hstack([shown[:, 1:3], shown[:, 1:3] + shown[:, 3:5]]).clip(0, scene.size * 2)
        for row, track in zip(*lapjv(-iou_matrix(rows[:, :4], boxes), -0.3), strict=True):
            given[owners[row]].add(shown[track, 0])
    return are_unique(given)


def harder():
    """The same footage with another detector, a lower frame rate, or no camera motion given."""

    def thinned(name, step):
        return [without_camera_motion(one.part(step=step)) for one in load_set(name)]

    compare(
        {
            "mot15, Faster R-CNN": load_set("mot15"),
            "mot17, every 10th frame, no camera motion": thinned("mot17", 10),
            "mot17-sdp, every 5th frame, no camera motion": thinned("mot17-sdp", 5),
            "dancetrack, every 5th frame, no camera motion": thinned("dancetrack", 5),
            "kitti, every 2nd frame, no camera motion": thinned("kitti", 2),
        }
    )


def tiled(sequence, boxes, frames):
    """A crowd of about so many boxes: copies of a sequence side by side, each from another moment."""
    wanted = boxes / np.mean([len(rows) for rows in sequence.detections])
    tiles = int(np.ceil(wanted))
    across = int(np.ceil(np.sqrt(tiles)))
    width, height = sequence.size
    spare = len(sequence.detections) - frames

    def tile(k, frame):
        x, y = k % across * width, k // across * height
        rows = sequence.detections[frame + 37 * k % spare]
        if k == tiles - 1:  # Only the left part of the last.
            rows = rows[rows[:, 0] < np.quantile(sequence.detections[0][:, 0], wanted - k)]
        return rows + np.array([x, y, x, y, 0, 0])

    detections = [np.concatenate([tile(k, frame) for k in range(tiles)]) for frame in range(frames)]
    size = (across * width, -(-tiles // across) * height)
    return dataclasses.replace(sequence, size=size, detections=detections, camera_motion=[None] * frames)


def microseconds(name, sequences):
    """The mean time of one update."""
    total = frames = 0
    for sequence in sequences:
        tracker = TRACKERS[name](sequence.fps, sequence.size)
        inputs = [
            tracker.feed(*frame) for frame in zip(sequence.detections, sequence.camera_motion, strict=True)
        ]
        gc.collect()
        started = time.thread_time()
        for arguments in inputs:
            tracker.update(*arguments)
        total += time.thread_time() - started
        frames += len(inputs)
    return 1e6 * total / frames


def speed():
    crowd = max(load_set("mot17"), key=lambda one: np.mean([len(rows) for rows in one.detections]))
    fast = ["edge-mot", "trackforge ByteTrack", "ioutrack-rs ByteTrack"]
    loads = [("mot17", load_set("mot17"), fast)]
    for boxes, frames, names in ((110, 300, fast), (740, 100, fast), (7400, 100, fast[:1])):
        loads.append(("tiled", [tiled(crowd, boxes, frames)], names))
    print_header("µs per update", "Boxes", *fast, "Fastest peer ÷ edge-mot", "edge-mot, ns per box")
    for label, sequences, names in loads:
        boxes = np.mean([len(rows) for one in sequences for rows in one.detections])
        ours, *peers = np.min([[microseconds(name, sequences) for name in names] for _ in range(5)], axis=0)
        cells = [*(f"{peer:,.0f}" for peer in peers), f"{min(peers) / ours:.1f}"] if peers else [""] * 3
        print_row(label, f"{boxes:,.0f}", f"{ours:,.1f}", *cells, f"{1000 * ours / boxes:.0f}")


def assignment():
    import lap
    from scipy.optimize import linear_sum_assignment

    def mean_time(solve, matrices):
        started = time.thread_time()
        for matrix in matrices:
            solve(matrix)
        return 1e6 * (time.thread_time() - started) / len(matrices)

    solvers = {"edge-mot": lapjv, "lap": lap.lapjv, "SciPy": linear_sum_assignment}
    print_header("µs per dense matrix", *solvers)
    random = np.random.default_rng(0)
    for size in (50, 200):
        points = random.random((100, 2, size, 2))
        kinds = {
            "uniform": random.random((100, size, size)),
            "distances": np.linalg.norm(points[:, 0, :, None] - points[:, 1, None], axis=3),
        }
        for kind, matrices in kinds.items():
            times = np.min(
                [[mean_time(solve, matrices) for solve in solvers.values()] for _ in range(5)], axis=0
            )
            print_row(f"{size}×{size}, {kind}", *(f"{value:,.1f}" for value in times))


if __name__ == "__main__":
    run_parts(__doc__, accuracy, plain, harder, speed, assignment)
