"""The scenes in ../shared/data/areas, pushed through a `Pipeline` and scored by ../shared/score_area.py."""

import configparser
import runpy
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from edge_mot import Pipeline
from edge_mot.config import load_site

SCENES = {
    "cmc1": ("cmc1", "det"),
    "cmc2": ("cmc2", "det"),
    "cmc2, FairMOT": ("cmc2", "fairmot"),
    "pets09": ("pets09", "det"),
    "wildtrack-simulated": ("wildtrack-simulated", "det"),
    "junction": ("junction", "det"),
}


@dataclass
class Recording:
    fps: float
    size: tuple
    frames: list
    """Each one's N×6 rows."""


@cache
def recordings(shared, scene):
    folder, detector = SCENES[scene]
    found = {}
    for camera in load_site(shared / "data/areas" / folder / "site.toml").camera:
        path, info = shared / "data/areas" / folder / camera.name, configparser.ConfigParser()
        info.read(path / "seqinfo.ini")
        about, table = info["Sequence"], np.loadtxt(path / f"det/{detector}.txt", delimiter=",")
        rows = np.column_stack(
            [table[:, 2:4], table[:, 2:4] + table[:, 4:6], table[:, 6], np.zeros(len(table))]
        )
        frames = [rows[table[:, 0] == frame + 1] for frame in range(about.getint("seqLength"))]
        size = about.getint("imWidth"), about.getint("imHeight")
        found[camera.name] = Recording(about.getfloat("frameRate"), size, frames)
    return found


@cache
def scorer(shared):
    return runpy.run_path(str(shared / "score_area.py"))


def site_file(shared, scene):
    return shared / "data/areas" / SCENES[scene][0] / "site.toml"


class Answers:
    """What an area has said of a scene, frame by frame."""

    def __init__(self, shared, scene):
        self._scorer, self._folder = scorer(shared), site_file(shared, scene).parent
        self._has_ground = (self._folder / "ground.txt").exists()
        self._places, self._boxes = [], defaultdict(list)

    def add(self, frame, area, pushed):
        """`pushed` has the number and the tracks of each camera's frame."""
        self._places.append(np.column_stack([np.full(len(area.ids), frame), area.ids, area.positions]))
        for name, (own_frame, tracks) in () if self._has_ground else pushed.items():
            for track, (x1, y1, x2, y2) in zip(tracks.ids.tolist(), tracks.boxes.tolist(), strict=True):
                if track in area.members[name]:
                    self._boxes[name].append((own_frame, area.members[name][track], x1, y1, x2 - x1, y2 - y1))

    def scores(self):
        if self._has_ground:
            return self._scorer["on_ground"](self._folder, np.vstack(self._places))
        return self._scorer["in_boxes"](
            self._folder, {name: np.array(own) for name, own in self._boxes.items()}
        )


def score(shared, scene, cameras=None, late=(), scale=1.0, dropped=0.0):
    """The scores, and each camera's fit. The area is read after each frame of all the cameras.

    `cameras` are the only ones that are pushed, in their order. The `late` ones' frames come 0.25 s late: by
    whole frames, or at 2 a second by their times. `dropped` is the share of frames that are left out.
    """
    recorded, answers, random = recordings(shared, scene), Answers(shared, scene), np.random.default_rng(0)
    events = []
    with Pipeline(site_file(shared, scene), on_event=events.append) as pipeline:
        for step in range(max(len(recording.frames) for recording in recorded.values())):
            pushed = {}
            for name in cameras or recorded:
                recording = recorded[name]
                behind = round(0.25 * recording.fps) * (name in late)
                time = step / recording.fps + (0.25 if name in late and not behind else 0)
                if step >= behind and random.random() >= dropped:
                    rows = recording.frames[step - behind] * (1, 1, 1, 1, scale, 1)
                    result = pipeline.push(name, detections=rows, frame_size=recording.size, time=time)
                    pushed[name] = step - behind + 1, result.tracks
            answers.add(step + 1, pipeline.area("all"), pushed)
        fits = pipeline._whole_site.areas["all"].tracker.fits()
    visitors = sum((event.name, event.direction) == ("visitors", "in") for event in events)
    return answers.scores() | {"visitors": visitors}, fits
