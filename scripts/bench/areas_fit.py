"""Each scene's IDF1 with an area's main constants chosen without it.

Each constant takes the value of its `STEPS` that is best on the other places, whatever its default. The three
scenes of one room are left out together. One switch moves a crowd's score by several points, so a choice
rests on the mean of three runs: with the cameras in order, in reverse, and less the last.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
from accuracy_sets import DATA

from edge_mot import Pipeline
from edge_mot.areas import AreaTracker, CameraView
from edge_mot.areas.tuning import AreaTuning
from edge_mot.config import load_site

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests.areas.recorded import SCENES, Answers, recordings, site_file

SHARED = DATA.parent
STEPS = {
    "acceleration": (0.7, 1.0, 1.4),
    "across_noise": (0.15, 0.2, 0.3),
    "foot_noise": (0.03, 0.05, 0.08),
    "head_noise": (0.02, 0.03, 0.05),
    "match_limit": (6, 8, 10),
    "link_bonus": (0.5, 1, 2),
    "weak_cost": (2, 4, 6),
    "doubt_cost": (1.5, 3, 5),
    "width_cost": (2, 4, 8),
    "miss_weight": (1, 2, 3),
    "most_evidence": (2, 4, 8),
    "resume_limit": (3, 5, 7),
}
ORDERS = slice(None), slice(None, None, -1), slice(None, -1)


@cache
def tracked(scene: str) -> dict[str, list[CameraView]]:
    views: dict[str, list[CameraView]] = {}
    with Pipeline() as pipeline:
        for name, recording in recordings(SHARED, scene).items():
            for index, rows in enumerate(recording.frames):
                seen = pipeline.push(
                    name, detections=rows, frame_size=recording.size, time=index / recording.fps
                )
                view = CameraView(name, seen.time, seen.size, seen.tracks, seen.ended, (), rows)
                views.setdefault(name, []).append(view)
    return views


@cache
def idf1(scene: str, tuning: AreaTuning, order: int) -> float:
    cameras = load_site(site_file(SHARED, scene)).camera[ORDERS[order]]
    tracker, answers = AreaTracker(cameras, tuning=tuning), Answers(SHARED, scene)
    for frame, views in enumerate(zip(*(tracked(scene)[camera.name] for camera in cameras), strict=True), 1):
        for view in views:
            tracker.add(view)
        answers.add(frame, tracker.now(), {view.camera: (frame, view.tracks) for view in views})
    return float(answers.scores()["IDF1"])


def mean_idf1(scenes: list[str], **values: float) -> float:
    return float(np.mean([idf1(s, AreaTuning(**values), n) for s in scenes for n in range(len(ORDERS))]))


def main() -> None:
    print(f"{'':24}", *(f"{scene[:13]:>13}" for scene in SCENES))
    for name, steps in STEPS.items():
        for value in steps:
            figures = [mean_idf1([scene], **{name: value}) for scene in SCENES]
            print(
                f"{name:17} {value:<6}",
                *(f"{f:13.1f}" for f in figures),
                f"{np.mean(figures):7.1f}",
                flush=True,
            )
    for scene in SCENES:
        others = [other for other in SCENES if other[:3] != scene[:3]]
        chosen = {
            name: steps[np.argmax([mean_idf1(others, **{name: value}) for value in steps])]
            for name, steps in STEPS.items()
        }
        print(f"{scene}: {idf1(scene, AreaTuning(**chosen), 0):.1f} with {chosen}")


if __name__ == "__main__":
    main()
