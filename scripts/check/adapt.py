"""Adapt students on the shared footage, and score them against ground truth that they never saw.

FOLDER keeps the footage, labels and models, so a second run trains only what is missing. Keep it outside
the project: the footage, and so the weights, are for non-commercial use.
"""

import argparse
import os
import queue
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import rendered_scenes
from daemon_report import NANO, Report

from edge_mot import track
from edge_mot.formats.sequence import INFO_FILE, SequenceInfo, format_sequence_info
from edge_mot.inference import open_detector
from edge_mot.offline.scoring import combined_hota, count, read_truth
from edge_mot.offline.sequences import TRUTH_FILE, to_table
from edge_mot.offline.table import FRAME, ID, read_tracks
from edge_mot.video import open_source
from scripts.bench.accuracy_sets import DATA, print_header, print_row

PETS, CUT = DATA / "mot15/PETS09-S2L1", 400
EARLIER, LATER = DATA / "earlier/MOT17-04", DATA / "mot17/MOT17-04"
TEACHER = {"model": NANO, "size": (1088, 608)}
TEACHING = ["--teacher", NANO, "--teacher-size", "1088x608", "--classes", "person"]
DISTRACTOR = 8


class Bench:
    def __init__(self, folder, minutes, steps):
        self.folder, self.minutes, self.steps, self.report = folder, minutes, steps, Report()
        random = np.random.default_rng(0)

        def darkened(image):
            return (0.3 * image + random.normal(0, 8, image.shape)).clip(0, 255).astype(np.uint8)

        self.footage = {"pets": self.copy("pets-first", PETS, 0, CUT), "mot": EARLIER / "video.mp4"}
        truth, later = read_truth(PETS / TRUTH_FILE), read_truth(LATER / TRUTH_FILE)
        self.seen = {"pets": truth[truth[:, FRAME] <= CUT], "mot": read_truth(EARLIER / TRUTH_FILE)}
        rest = truth[truth[:, FRAME] > CUT] - np.eye(8)[FRAME] * CUT
        newcomers = later.copy()
        newcomers[np.isin(later[:, ID], self.seen["mot"][:, ID]) & (later[:, 6] != 0), 6:] = 0, DISTRACTOR
        self.tests = {
            "pets": (self.copy("pets-rest", PETS, CUT, None), [rest]),
            "dark": (self.copy("pets-dark", PETS, CUT, None, darkened), [rest]),
            "mot": (LATER, [later, newcomers]),
        }

    def copy(self, name, video, start, stop, change=lambda image: image, step=1):
        """Some frames, without loss and without their ground truth."""
        folder = self.folder / name
        if not (folder / INFO_FILE).exists():
            (folder / "img1").mkdir(parents=True, exist_ok=True)
            with open_source(video) as source:
                for number, frame in enumerate(islice(source, start, stop, step), 1):
                    cv2.imwrite(str(folder / f"img1/{number:06}.bmp"), change(frame.bgr()))
            info = SequenceInfo(name, source.fps, source.size, number)
            (folder / INFO_FILE).write_text(format_sequence_info(info, ".bmp"))
        return folder

    def adapt(self, name, *arguments, core=None):
        model = self.folder / f"{name}.onnx"
        if not model.exists():
            pinned = [] if core is None else ["taskset", "-c", core]
            command = [*pinned, sys.executable, "-m", "edge_mot", "adapt", *arguments, "-o", model]
            with model.with_suffix(".log").open("a") as log:
                subprocess.run(list(map(str, command)), check=True, stdout=log, stderr=log)
        return model

    def label(self, site):
        self.adapt(site, self.footage[site], *TEACHING, "--label-only")
        return self.folder / f"{site}.adapt/labels"

    def score(self, test, **options):
        return hota(*self.tests[test], **options)

    def labels(self):
        print_header("HOTA on the footage adapted on", "Teacher's single pass", "Fused and refined labels")
        for site, footage in self.footage.items():
            table = read_tracks(next(self.label(site).iterdir()) / TRUTH_FILE)
            ours = combined_hota([count(table[table[:, 6] != 0], self.seen[site], hota_only=True)])
            (theirs,) = hota(footage, [self.seen[site]], **TEACHER)
            print_row(site, f"{theirs:.1f}", f"{ours:.1f}")
            self.report(ours > theirs, f"{site}: the labels beat the teacher's single pass")

    def students(self):
        print_header("On later footage", "Teacher's HOTA", "Student's HOTA", "Frame rate, student / teacher")
        for site, margin in (("pets", 0), ("mot", 2)):
            model = self.adapt(site, self.footage[site], *TEACHING, "--minutes", self.minutes)
            (ours, *our_new), (theirs, *their_new) = (
                self.score(site, model=model),
                self.score(site, **TEACHER),
            )
            ratio = speed_ratio(self.tests[site][0], model)
            print_row(site, f"{theirs:.1f}", f"{ours:.1f}", f"{ratio:.2f}")
            for student, teacher in zip(our_new, their_new, strict=True):
                print_row(f"{site}, its newcomers", f"{teacher:.1f}", f"{student:.1f}", "")
            self.report(ours >= theirs + margin, f"{site}: HOTA {ours - theirs:+.1f} (at least +{margin})")
            if site == "pets":
                self.report(ratio >= 0.5, f"{site}: {ratio:.2f} of the teacher's frame rate (at least 0.5)")

    def ablation(self):
        styles = self.copy("styles", DATA / "mot17/MOT17-11", 0, None, step=15)
        if not (self.folder / "rendered" / TRUTH_FILE).exists():
            rendered_scenes.render(self.folder / "rendered")
        labels = {site: self.label(site) for site in self.footage} | {"rendered": self.folder / "rendered"}
        plain = ["--no-embeddings", "--no-correlation", "--no-randomise"]
        variants = {
            "plain": ([], labels),
            "seed": (["--seed", 1], self.footage),
            "embeddings": (["--embeddings"], self.footage),
            "correlation": (["--correlation"], self.footage),
            "randomise": (["--randomise"], self.footage),
            "styles": (["--styles", styles], ["rendered"]),
        }
        cores = queue.Queue()
        for core in os.sched_getaffinity(0):
            cores.put(core)

        def train(job):
            (variant, site), core = job, cores.get()
            arguments = ["--labels", labels[site], "--steps", self.steps, *plain, *variants[variant][0]]
            try:
                return self.adapt(f"{site}-{variant}", *arguments, core=core)
            finally:
                cores.put(core)

        jobs = [(variant, site) for variant, (_, sites) in variants.items() for site in sites]
        with ThreadPoolExecutor(cores.qsize()) as pool:
            models = dict(zip(jobs, pool.map(train, jobs), strict=True))
        print_header("HOTA", "PETS09", "Dark", "MOT17-04", "Its newcomers", "Rendered → PETS09")
        print_row("Teacher", *(f"{x:.1f}" for test in self.tests for x in self.score(test, **TEACHER)), "")
        rows = [(variant, "default") for variant in variants]
        rows += [("embeddings", "flow,camera,colour"), ("correlation", "default,correlation")]
        for variant, cues in rows:
            cells = []
            for site, test in (("pets", "pets"), ("pets", "dark"), ("mot", "mot"), ("rendered", "pets")):
                if (model := models.get((variant, site))) and (cues == "default" or test != "dark"):
                    cells += [f"{x:.1f}" for x in self.score(test, model=model, cues=cues)]
                else:
                    cells += [""] * len(self.tests[test][1])
            print_row(f"{variant}, cues {cues}", *cells)


def hota(source, truths, **options):
    results = track(source, classes="person", backend="onnxruntime", report=lambda _: None, **options)
    table = to_table(result.tracks for result in results)
    return [combined_hota([count(table, truth, hota_only=True)]) for truth in truths]


def speed_ratio(source, student, turns=6, frames=60):
    """Of the whole pipeline, in short turns, as a machine's speed drifts."""
    seconds = np.zeros(2)
    engine = {"frame_size": TEACHER["size"], "backend": "onnxruntime", "in_flight": 2}
    for _ in range(turns):
        for side, options in enumerate([{"model": student}, TEACHER]):
            with open_detector(**options, **engine) as detector:
                results = track(source, detector, classes="person", report=lambda _: None)
                times = [time.perf_counter() for _ in islice(results, frames)]
                results.close()
            seconds[side] += times[-1] - times[9]
    return seconds[1] / seconds[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", choices=(parts := ["labels", "students", "ablation"]))
    parser.add_argument("--minutes", type=float, default=30, help="of training for each student")
    parser.add_argument("--steps", type=int, default=500, help="of training for each run of the ablation")
    arguments = parser.parse_args()
    bench = Bench(arguments.folder.resolve(), arguments.minutes, arguments.steps)
    for part in [arguments.only] if arguments.only else parts:
        getattr(bench, part)()
    return bench.report.status


if __name__ == "__main__":
    sys.exit(main())
