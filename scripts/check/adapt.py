"""Adapt students on the shared footage, and score them against ground truth that they never saw.

FOLDER keeps the footage, labels and models, so a second run trains only what is missing. Keep it outside
the project: the footage, and so the weights, are for non-commercial use.
"""

import argparse
import json
import os
import queue
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import rendered_scenes
from daemon_report import NANO, ROOT, Report

from edge_mot import track
from edge_mot.formats.sequence import INFO_FILE, SequenceInfo, format_sequence_info, read_sequence_info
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
VERDICT = re.compile("(The student (is [A-Z]|has)|error: too few).*")
DISTRACTOR = 8
SHORT = {"pets-9s": PETS, "mot11-9s": DATA / "mot17/MOT17-11", "eth-9s": DATA / "moving/ETH-Sunnyday"}
FORMAT_1_COMMIT = "babb7eb"
"""A commit whose `adapt` writes the stored format "trained model 1"."""
DETECT = """
import sys
from edge_mot.inference import open_detector
from edge_mot.video import open_source

with open_source(sys.argv[2]) as source, open_detector(sys.argv[1], frame_size=source.size) as detector:
    frame = next(iter(source))
    for _ in range(2):  # The second time, its correlation layers have a real frame before.
        detector.submit(detector.prepare(frame))
        rows = detector.collect().rows
    print(rows.tolist())
"""


class Bench:
    def __init__(self, folder, minutes, short_minutes, steps):
        self.folder, self.steps, self.report = folder, steps, Report()
        self.minutes, self.short_minutes = minutes, short_minutes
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
        for site, sequence in SHORT.items():
            cut, truth = round(9 * read_sequence_info(sequence).fps), read_truth(sequence / TRUTH_FILE)
            self.footage[site], self.seen[site] = (
                self.copy(site, sequence, 0, cut),
                truth[truth[:, FRAME] <= cut],
            )
            rest = truth[truth[:, FRAME] > cut] - np.eye(8)[FRAME] * cut
            self.tests[site] = self.copy(f"{site}-rest", sequence, cut, None), [rest]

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

    def run(self, name, *arguments, core=None):
        """All that the command said."""
        pinned = [] if core is None else ["taskset", "-c", core]
        command = [
            *pinned,
            sys.executable,
            "-m",
            "edge_mot",
            "adapt",
            *arguments,
            "-o",
            self.folder / f"{name}.onnx",
        ]
        return subprocess.run(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout

    def adapt(self, name, *arguments, core=None):
        """The student, passed or not, and the verdict; or None, and why the footage was declined."""
        if not (log := self.folder / f"{name}.log").exists():
            said = self.run(name, *arguments, core=core)
            if not VERDICT.search(said):
                sys.exit(said)
            log.write_text(said)
        models = self.folder / f"{name}.adapt/candidate.onnx", self.folder / f"{name}.onnx"
        return next(filter(Path.exists, models), None), VERDICT.search(log.read_text())[0]

    def adapt_all(self, jobs):
        """Each job's arguments, by its name. They run side by side, on one core each."""
        cores = queue.Queue()
        for core in os.sched_getaffinity(0):
            cores.put(core)

        def train(name):
            core = cores.get()
            try:
                return self.adapt(name, *jobs[name], core=core)
            finally:
                cores.put(core)

        with ThreadPoolExecutor(cores.qsize()) as pool:
            return dict(zip(jobs, pool.map(train, jobs), strict=True))

    def label(self, site):
        said = self.run(site, self.footage[site], *TEACHING, "--label-only")
        assert "sequences are in" in said, said
        return self.folder / f"{site}.adapt/labels"

    def score(self, test, **options):
        return hota(*self.tests[test], **options)

    def compare(self, name, site, model, verdict):
        """The student's gains over the teacher, after checking its verdict against them."""
        print(f"{name}: {verdict}")
        if model is None:
            return []
        pairs = list(zip(self.score(site, model=model), self.score(site, **TEACHER), strict=True))
        figures = "; newcomers ".join(f"HOTA {ours:.1f} against {theirs:.1f}" for ours, theirs in pairs)
        gains, deployed = [ours - theirs for ours, theirs in pairs], model.parent == self.folder
        true = deployed == ("BETTER" in verdict) and (gains[0] >= -1 or not deployed)
        self.report(true, f"{name}: {'' if deployed else 'not '}deployed, with {figures}")
        return gains

    def labels(self):
        print_header("HOTA on the footage adapted on", "Teacher's single pass", "Fused and refined labels")
        for site, footage in self.footage.items():
            table = read_tracks(next(self.label(site).iterdir()) / TRUTH_FILE)
            ours = combined_hota([count(table[table[:, 6] != 0], self.seen[site], hota_only=True)])
            (theirs,) = hota(footage, [self.seen[site]], **TEACHER)
            print_row(site, f"{theirs:.1f}", f"{ours:.1f}")
            self.report(ours > theirs, f"{site}: the labels beat the teacher's single pass")

    def students(self):
        jobs = {site: [self.footage[site], *TEACHING, "--minutes", self.minutes] for site in ("pets", "mot")}
        for site, (model, verdict) in self.adapt_all(jobs).items():
            gains, ratio = self.compare(site, site, model, verdict), speed_ratio(self.tests[site][0], model)
            self.report(min(gains) >= 2, f"{site}: HOTA {min(gains):+.1f} (at least +2)")
            self.report(ratio >= 1, f"{site}: {ratio:.2f} of the teacher's frame rate (at least 1)")
            self.edges(site, model)
            for other in ("mot11-9s", "eth-9s"):
                (ours,), (theirs,) = self.score(other, model=model), self.score(other, **TEACHER)
                print(f"{site}'s student on {other}, which it never saw: {ours:.1f} against {theirs:.1f}")

    def edges(self, site, model):
        """How much of a gain is owed to boxes that go on past the frame."""
        cut = partial(cut_at_frame, read_sequence_info(self.tests[site][0]).size)
        for name, options in {
            "the teacher with whole_bodies": TEACHER | {"whole_bodies": True},
            "the student with whole_bodies": {"model": model, "whole_bodies": True},
            "the teacher, with all boxes cut at the frame": TEACHER | {"change": cut},
            "the student, with all boxes cut at the frame": {"model": model, "change": cut},
        }.items():
            print(f"{site}: {name}:", "; newcomers ".join(f"{x:.1f}" for x in self.score(site, **options)))

    def short(self):
        """Nine seconds of footage, and a joint network that is stopped too soon."""
        jobs = {site: [self.footage[site], *TEACHING, "--minutes", self.short_minutes] for site in SHORT}
        results = self.adapt_all(jobs)
        for site, (model, verdict) in results.items():
            for gain in self.compare(site, site, model, verdict):
                self.report(gain >= -1, f"{site}: HOTA {gain:+.1f} (at least -1)")
        if not (work := self.folder / "joint.adapt").exists():
            shutil.copytree(self.label("mot11-9s"), work / "labels")
        joint = self.adapt(
            "joint",
            self.footage["mot11-9s"],
            *TEACHING,
            "--student",
            "joint",
            "--size",
            "384x224",
            "--steps",
            self.steps,
        )
        (gain,) = self.compare("joint", "mot11-9s", *joint)
        self.report(gain < -1, f"joint: it is really worse, at HOTA {gain:+.1f}")

    def format1(self):
        """A model in the format "trained model 1" gives the same boxes as with the code that wrote it."""
        writer, model = self.folder / FORMAT_1_COMMIT, self.folder / "format1.onnx"
        if not model.exists():
            writer.mkdir(exist_ok=True)
            archive = subprocess.run(
                ["git", "-C", ROOT, "archive", FORMAT_1_COMMIT], check=True, capture_output=True
            )
            subprocess.run(["tar", "-xC", writer], input=archive.stdout, check=True)
            run_python(writer, "setup.py", "-q", "build_ext", "--inplace")
            parts = ["--embeddings", "--correlation", "--size", "576x448", "--steps", 40]
            run_python(
                writer, "-m", "edge_mot", "adapt", "--labels", self.label("pets-9s"), *parts, "-o", model
            )
        # At the model's own size, so that scaling plays no part.
        picture = self.folder / "format1-picture"
        picture.mkdir(exist_ok=True)
        first_frame = cv2.imread(str(self.footage["pets-9s"] / "img1/000001.bmp"))
        cv2.imwrite(str(picture / "1.bmp"), cv2.resize(first_frame, (576, 448)))
        then, now = (json.loads(run_python(tree, "-c", DETECT, model, picture)) for tree in (writer, ROOT))
        same = len(then) == len(now) > 0 and np.allclose(then, now, atol=0.01)
        self.report(same, f"a trained model of format 1 gives the same {len(then)} boxes")

    def ablation(self):
        styles = self.copy("styles", DATA / "mot17/MOT17-11", 0, None, step=15)
        if not (self.folder / "rendered" / TRUTH_FILE).exists():
            rendered_scenes.render(self.folder / "rendered")
        sites = ["pets", "mot"]
        labels = {site: self.label(site) for site in sites} | {"rendered": self.folder / "rendered"}
        plain = ["--student", "joint", "--steps", self.steps, "--no-randomise"]
        variants = {
            "plain": ([], labels),
            "seed": (["--seed", 1], sites),
            "embeddings": (["--embeddings"], sites),
            "correlation": (["--correlation"], sites),
            "randomise": (["--randomise"], sites),
            "styles": (["--styles", styles], ["rendered"]),
        }
        jobs = {
            f"{site}-{variant}": ["--labels", labels[site], *plain, *options]
            for variant, (options, own) in variants.items()
            for site in own
        }
        models = {name: model for name, (model, _) in self.adapt_all(jobs).items()}
        print_header("HOTA", "PETS09", "Dark", "MOT17-04", "Its newcomers", "Rendered → PETS09")
        print_row(
            "Teacher",
            *(f"{x:.1f}" for test in ("pets", "dark", "mot") for x in self.score(test, **TEACHER)),
            "",
        )
        rows = [(variant, "default") for variant in variants]
        rows += [("embeddings", "flow,camera,colour"), ("correlation", "default,correlation")]
        for variant, cues in rows:
            cells = []
            for site, test in (("pets", "pets"), ("pets", "dark"), ("mot", "mot"), ("rendered", "pets")):
                if (model := models.get(f"{site}-{variant}")) and (cues == "default" or test != "dark"):
                    cells += [f"{x:.1f}" for x in self.score(test, model=model, cues=cues)]
                else:
                    cells += [""] * len(self.tests[test][1])
            print_row(f"{variant}, cues {cues}", *cells)


def run_python(tree, *arguments):
    """With the edge-mot in that folder."""
    command, paths = [sys.executable, *map(str, arguments)], {"PYTHONPATH": str(tree)}
    return subprocess.run(
        command, cwd=tree, env=os.environ | paths, check=True, stdout=subprocess.PIPE
    ).stdout


@cache
def tracked(source, **options):
    results = track(source, classes="person", backend="onnxruntime", report=lambda _: None, **options)
    return to_table(result.tracks for result in results)


def hota(source, truths, change=lambda table: table, **options):
    table = change(tracked(source, **options))
    return [combined_hota([count(table, change(truth), hota_only=True)]) for truth in truths]


def cut_at_frame(size, table):
    table = table.copy()
    starts, ends = table[:, 2:4].clip(0, size), (table[:, 2:4] + table[:, 4:6]).clip(0, size)
    table[:, 2:4], table[:, 4:6] = starts, ends - starts
    return table[(ends > starts).all(axis=1)]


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
    parser.add_argument(
        "--only", choices=(parts := ["labels", "students", "short", "format1", "ablation"]), nargs="+"
    )
    parser.add_argument("--minutes", type=float, default=30, help="of training for each student")
    parser.add_argument(
        "--short-minutes", type=float, default=30, help="the same, for nine seconds of footage"
    )
    parser.add_argument("--steps", type=int, default=500, help="of training for each joint network")
    arguments = parser.parse_args()
    bench = Bench(arguments.folder.resolve(), arguments.minutes, arguments.short_minutes, arguments.steps)
    for part in arguments.only or parts:
        getattr(bench, part)()
    return bench.report.status


if __name__ == "__main__":
    sys.exit(main())
