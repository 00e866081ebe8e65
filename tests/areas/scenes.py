"""Generated scenes: pinhole cameras, objects that follow routes, and a detector's jitter."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from edge_mot import Pipeline
from edge_mot.areas import AreaTracker, CameraView
from edge_mot.config import CameraConfig

SIZE = (1280, 720)
CAR = {"size": (4.5, 1.8, 1.5), "label": 2}
_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0, 1)])


@dataclass
class Mover:
    route: list
    """Seconds, x and y, with straight lines between them."""
    size: tuple = (0.4, 0.4, 1.7)
    label: int = 0

    @cached_property
    def _columns(self):
        return np.transpose(self.route)

    def at(self, time):
        times, xs, ys = self._columns
        is_there = times[0] <= time <= times[-1]
        return (np.interp(time, times, xs), np.interp(time, times, ys)) if is_there else None


@dataclass
class Rig:
    """A camera, and what is wrong with it."""

    name: str
    eye: tuple
    target: tuple
    focal: float = 800
    fps: float = 10
    phase: float = 0.0
    late: float = 0.0
    detect_every: int = 1
    ground_error: object = None
    """A function from true metres to those that its config gives."""
    is_blind_at: object = None
    """A function of a place, which is true behind a wall."""
    keys: dict = field(default_factory=dict)
    """Of its table."""

    @cached_property
    def _matrix(self):
        ahead = np.subtract((*self.target, 0), self.eye)
        ahead = ahead / np.linalg.norm(ahead)
        right = np.cross(ahead, (0, 0, 1))
        right /= np.linalg.norm(right)
        rotation = np.array([right, np.cross(ahead, right), ahead])
        lens = np.array([[self.focal, 0, SIZE[0] / 2], [0, self.focal, SIZE[1] / 2], [0, 0, 1]])
        return lens @ np.column_stack([rotation, -rotation @ self.eye])

    def config(self):
        points = np.array([(0.15, 0.4), (0.85, 0.4), (0.85, 0.9), (0.15, 0.9)])
        height = {"centre": 0.85, "top": 1.7}.get(self.keys.get("anchor"), 0)
        plane = np.column_stack([self._matrix[:, :2], self._matrix[:, 3] + height * self._matrix[:, 2]])
        metres = np.column_stack([points * SIZE, np.ones(4)]) @ np.linalg.inv(plane).T
        metres = metres[:, :2] / metres[:, 2:]
        metres = self.ground_error(metres) if self.ground_error else metres
        ground = {"points": points.tolist(), "metres": metres.tolist()}
        return CameraConfig.model_validate({"name": self.name, "ground": ground, **self.keys})

    def detect(self, movers, time, random):
        """N×6 rows, cut by the frame, and the number of each one's mover."""
        places = {n: at for n, mover in enumerate(movers) if (at := mover.at(time))}
        numbers = np.array(
            [n for n, at in places.items() if not (self.is_blind_at and self.is_blind_at(at))], int
        )
        corners = np.reshape([_CORNERS * movers[n].size + (*places[n], 0) for n in numbers], (-1, 8, 3))
        mapped = corners @ self._matrix[:, :3].T + self._matrix[:, 3]
        pixels = mapped[..., :2] / mapped[..., 2:]
        whole = np.hstack([pixels.min(axis=1), pixels.max(axis=1)])
        whole += random.normal(0, 0.015, whole.shape) * np.tile(whole[:, 2:] - whole[:, :2], 2)
        boxes = whole.clip(0, SIZE * 2)
        shown = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) / (whole[:, 2:] - whole[:, :2]).prod(axis=1)
        kept = (mapped[..., 2] > 0.5).all(axis=1) & (shown > 0.4) & (random.random(len(boxes)) > 0.03)
        labels = [movers[n].label for n in numbers]
        return np.column_stack([boxes, random.uniform(0.8, 0.95, len(boxes)), labels])[kept], numbers[kept]


def facing(**second):
    """Two cameras that overlap around x = 6, on a floor from x = 0 to 12 and y = 0 to 5."""
    return [Rig("left", (4, -3, 5), (4, 2)), replace(Rig("right", (8, 8, 5), (8, 3)), **second)]


def around(count, radius=9.0, **keys):
    """Cameras on a circle, which all look at the origin."""
    angles = np.arange(count) * 2 * np.pi / count + 0.3
    eyes = [(radius * np.cos(angle), radius * np.sin(angle), radius / 2) for angle in angles]
    return [Rig(f"c{n}", eye, (0, 0), **keys) for n, eye in enumerate(eyes)]


def crossers(count, every=2.0):
    """People who walk the length of `facing`'s floor, each way in turn."""
    return [
        Mover([(n * every, ends[0], lane), (n * every + 20, ends[1], lane)])
        for n in range(count)
        for ends, lane in [((-7, 19)[:: (-1) ** n], (0.8, 4.2, 1.9, 3.1)[n % 4])]
    ]


def wanderers(count, seconds, radius=3.5, seed=0):
    """People who walk from one random spot to the next, around the origin."""
    random, movers = np.random.default_rng(seed), []
    for _ in range(count):
        places = random.uniform(-radius, radius, (int(seconds) + 2, 2))
        walks = np.hypot(*np.diff(places, axis=0, prepend=places[:1]).T) / random.uniform(0.8, 1.4)
        movers.append(Mover(np.column_stack([walks.cumsum() - 1, places])))
    return movers


def film(rigs, movers, seconds, looks=None, names=(), seed=0):
    """Every camera's views, in order of their times. `looks` has a descriptor for each mover."""
    random, views = np.random.default_rng(seed), []
    with Pipeline() as pipeline:
        for rig in rigs:
            tint = 0 if looks is None else random.normal(0, 0.3, looks.shape[1])
            for index, time in enumerate(np.arange(rig.phase, seconds, 1 / rig.fps).round(6).tolist()):
                rows, numbers = rig.detect(movers, time - rig.late, random)
                rows = None if index % rig.detect_every else rows
                result = pipeline.push(rig.name, detections=rows, frame_size=SIZE, time=time)
                view = CameraView(rig.name, time, SIZE, result.tracks, result.ended, names, rows)
                if looks is not None and rows is not None:
                    view.looks = None, np.float32(random.normal(looks[numbers] + tint, 0.3))
                views.append(view)
    return sorted(views, key=lambda view: view.time)


def follow(rigs, views, **keys):
    """An area's tracker after these views, and its moments."""
    tracker = AreaTracker([rig.config() for rig in rigs], **keys)
    return tracker, [moment for view in views for moment in tracker.add(view)] + tracker.finish()


def visitors(moments):
    return len({key for moment in moments for key in moment.ids.tolist()})


def ids_of(mover, moments, metres=0.7):
    """How often each ID was the nearest to a mover, within so many metres."""
    found = Counter()
    for moment in moments:
        if len(moment.ids) and (at := mover.at(moment.time)):
            gaps = np.hypot(*(moment.positions - at).T)
            found.update(moment.ids[gaps == min(gaps.min(), metres)].tolist())
    return found
