"""What the pixels are worth. The `delay` part needs a peer: run it through scripts/bench/with_peers.sh."""

import dataclasses
import math
import time
from contextlib import ExitStack
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np
from accuracy_sets import DATA, MOVING, VIDEOS, load_set, print_header, print_row, run_parts, tracker_with

from edge_mot import track
from edge_mot._vision import camera_motion
from edge_mot.config import Site
from edge_mot.cues import CueChoice
from edge_mot.cues.view import View
from edge_mot.inference import open_detector
from edge_mot.inference.detectors.network import NetworkDetector
from edge_mot.inference.detectors.reid import Reid
from edge_mot.inference.models.loading import load_model
from edge_mot.inference.surgery.detector_graph import Extras, detector_graph
from edge_mot.offline.scoring import combined_hota, count
from edge_mot.offline.sequences import load_sequence, replay, to_table
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from edge_mot.video import open_source

MODELS = DATA.parent / "models"
NANO = {"model": MODELS / "yolox_nano.onnx", "size": (1088, 608)}
STRIDES = (1, 6)
DELAYS = (0, 50, 100, 150, 200, 300, 500)
PLOT = Path(__file__).resolve().parents[2] / "docs/delay.png"

REID = "Defaults, with OSNet"
ROWS = {
    "Boxes alone": "none",
    "Defaults: flow, camera motion and colour": "default",
    "Without flow": "camera,colour",
    "Without camera motion": "flow,colour",
    "Without colour": "flow,camera",
    "Features in place of colour": "flow,camera,features",
    "Features and colour": "default,features",
    REID: "default",
    "Defaults, with correlation": "default,correlation",
    "Correlation in place of flow": "camera,colour,correlation",
}


def hota(tables, sequences):
    return combined_hota(
        count(table, one.truth, hota_only=True) for table, one in zip(tables, sequences, strict=True)
    )


def every_row(folder, reid):
    """Each row's tracks at each stride, from one pass over a video. A stride is a camera to the detector."""
    with ExitStack() as stack:
        source = stack.enter_context(open_source(folder / "video.mp4"))
        detector = stack.enter_context(
            open_detector(**NANO, frame_size=source.size, correlation=True, cameras=2)
        )
        site = Site(camera=[{"name": folder.name}])
        cameras = {}
        for label, stride in product(ROWS, STRIDES):
            cues = CueChoice(CueChoice.parse(ROWS[label]).names, reid if label == REID else None)
            cameras[label, stride] = build_camera(site, *site.camera, Models(detector, cues), source.fps)
        tracks = {key: [] for key in cameras}
        for frame in source:
            found = {}
            for camera, stride in enumerate(STRIDES):
                if frame.index % stride == 0:
                    detector.submit(detector.prepare(frame), [0], camera)
                    found[stride] = detector.collect()
            for (label, stride), camera in cameras.items():
                described = camera.describe(frame, found[stride]) if stride in found else None
                tracks[label, stride].append(camera.track(frame, described).tracks)
    return {key: to_table(frames) for key, frames in tracks.items()}


def ablation():
    with Reid(MODELS / "osnet_x0_25_msmt17.onnx") as reid:
        videos = [every_row(folder, reid) for folder in VIDEOS]
    print_header("HOTA, YOLOX-Nano", *(f"Stride {stride}" for stride in STRIDES))
    for label in ROWS:
        scores = (hota([tables[label, stride] for tables in videos], load_set("nano")) for stride in STRIDES)
        print_row(label, *(f"{score:.2f}" for score in scores))


def defaults():
    """The default cues on each video, from its recorded detections."""

    def table(folder, stride, cues):
        options = {"detections": folder / "det/nano.txt", "detect_every": stride, "cues": cues}
        return to_table(result.tracks for result in track(folder / "video.mp4", report=len, **options))

    columns = list(product(STRIDES, ("none", "default")))
    print_header("HOTA, YOLOX-Nano", *(f"Stride {stride}, {cues}" for stride, cues in columns))
    tables = {folder: [table(folder, *column) for column in columns] for folder in [*VIDEOS, MOVING]}
    for (folder, own), sequence in zip(tables.items(), load_set("nano") + load_set("moving"), strict=True):
        print_row(folder.name, *(f"{hota([one], [sequence]):.1f}" for one in own))
    together = zip(*(tables[folder] for folder in VIDEOS), strict=True)
    print_row("The first three", *(f"{hota(column, load_set('nano')):.1f}" for column in together))


def planes():
    """The graph that a GPU runs, which takes the decoder's planes, against the CPU's. Both run on the CPU."""
    print_header("HOTA, YOLOX-Nano at 864×480", "Scaled by FFmpeg", "Scaled in the graph")
    model, scores = load_model(NANO["model"]), []
    for for_gpu in (False, True):
        graph = detector_graph(model, (1920, 1080), (864, 480), Extras(for_gpu=for_gpu))
        with NetworkDetector(graph, "onnxruntime", "fp32", None, 1, 2) as detector:
            detector.on_gpu = for_gpu
            runs = (track(folder / "video.mp4", detector, classes="person", report=len) for folder in VIDEOS)
            scores.append(hota([to_table(result.tracks for result in run) for run in runs], load_set("nano")))
    print_row("Three videos", *(f"{score:.1f}" for score in scores))


def cost():
    """The whole pipeline's time, in turns of 50 frames, since a machine's speed drifts within a video."""
    print_header("Seconds", "Boxes alone", "Default cues", "Ratio")
    for folder in VIDEOS:
        runs = [
            track(folder / "video.mp4", **NANO, classes="person", cues=cues, report=lambda line: None)
            for cues in ("none", "default")
        ]
        for run in runs:
            next(run)
        seconds, frames = [0.0, 0.0], 1
        while frames:
            for which, run in enumerate(runs):
                time.sleep(0.15)  # The other's frames in flight finish.
                started = time.perf_counter()
                frames = sum(1 for _ in islice(run, 50))
                seconds[which] += time.perf_counter() - started
        alone, cued = seconds
        print_row(folder.name, f"{alone:.1f}", f"{cued:.1f}", f"{cued / alone:.3f}")


def ours(**options):
    folders = VIDEOS[:2]
    runs = (
        track(folder / "video.mp4", detections=folder / "det/det.txt", report=lambda line: None, **options)
        for folder in folders
    )
    return hota([to_table(result.tracks for result in run) for run in runs], map(load_sequence, folders))


def held_bytetrack(sequence, delay):
    """The detector takes the newest frame when it is free. A frame waits for it as long as ours does."""
    from peer_trackers import TRACKERS

    tracker = TRACKERS["trackforge ByteTrack"](sequence.fps, sequence.size)
    frames, patience = delay / 1000 * sequence.fps, 0.7
    parts, shown, taken, ends = [], np.empty((0, 5)), 0, frames
    for index in range(len(sequence.detections)):
        while ends <= index + patience + 1e-6 and taken <= index:
            rows = sequence.detections[taken]
            shown = tracker.read(tracker.update(*tracker.feed(rows[rows[:, 4] >= 0.1], None)))
            taken = max(math.floor(ends + 1e-6), taken + 1)
            ends = max(ends, taken) + frames
        parts.append(np.column_stack([np.full(len(shown), index + 1), shown]))
    return np.concatenate(parts)


def delay():
    from matplotlib.figure import Figure

    sequences = [load_sequence(folder) for folder in VIDEOS[:2]]
    print_header("Detector time, ms", "edge-mot", "ByteTrack")
    rows = []
    for milliseconds in DELAYS:
        peer = hota([held_bytetrack(one, milliseconds) for one in sequences], sequences)
        rows.append((ours(simulate_delay_ms=milliseconds or None), peer))
        print_row(milliseconds, *(f"{score:.1f}" for score in rows[-1]))
    print(f"\n--detect-every 6: {ours(detect_every=6):.1f}")
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(DELAYS, rows, marker="o", label=["edge-mot", "ByteTrack, last result held"])
    axes.set(xlabel="Detector time (ms)", ylabel="HOTA on every frame", title="MOT17-04 and 11 at 30 fps")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(PLOT, dpi=110)


def ecc(before, after, *_):
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
    warp = cv2.findTransformECC(before[1], after[1], np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, stop)[
        1
    ]
    return warp * (1, 1, 6)  # From 320×180 to the frame's pixels.


def camera():
    """Our estimate against ECC's, as the camera motion of a tracker that sees no other pixels."""
    print_header("Camera motion", "ms a frame", "HOTA", "HOTA, every 6th frame")
    methods = {"None": lambda *pair: None, "Background points": camera_motion, "ECC, affine, at 320×180": ecc}
    sequence = load_sequence(VIDEOS[1])
    with open_source(VIDEOS[1] / "video.mp4") as source:
        views = [View.of_frame(frame).pyramid for frame in source]
    cv2.setNumThreads(1)
    for label, method in methods.items():
        started = time.thread_time()
        steps = zip(views, views[1:], sequence.detections, strict=False)
        warps = [
            method(a, b, np.pad(rows[rows[:, 4] > 0.5, :4], ((0, 0), (1, 2))), 0) for a, b, rows in steps
        ]
        milliseconds = 1000 * (time.thread_time() - started) / len(warps)
        moving = dataclasses.replace(sequence, camera_motion=[None, *warps])
        parts = (moving, moving.part(step=6))
        scores = (hota([replay(one, tracker_with(one.fps, one.size))], [one]) for one in parts)
        print_row(label, f"{milliseconds:.1f}", *(f"{score:.1f}" for score in scores))


if __name__ == "__main__":
    run_parts(__doc__, defaults, ablation, planes, cost, delay, camera)
