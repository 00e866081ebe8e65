"""Seeded scenes whose answer nobody would dispute, with their true paths.

Objects drive along parallel lanes, from out of sight to out of sight. They never overlap, and move at
most 0.6 of their box a frame.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from edge_mot import Tracker

RATES = (2, 3, 5, 7.5, 10, 15, 25, 30, 60)
FRAME_SIZES = ((1280, 720), (1280, 720), (1920, 1080), (640, 480), (720, 1280))
TRAFFIC = ("alone", "file", "opposite", "queue", "to and fro")
SURE, TIMID = (0.6, 0.95), (0.3, 0.5)
FASTEST = 0.6


@dataclass(frozen=True)
class Scene:
    description: str
    fps: float
    size: tuple[int, int]
    paths: np.ndarray
    """Frames × objects × 4: the true x1, y1, x2, y2, not cut by the frame. NaN while out of sight."""
    detections: list[np.ndarray]
    """Each frame's N×5 rows: jittered, cut by the frame, and with some missing."""
    owners: list[np.ndarray]
    """The object of each of those rows."""


def plain_scene(seed, scores=SURE, objects=6, **fixed):
    """A random scene. Any of the choices below can be `fixed` by its name."""
    random = np.random.default_rng(seed)
    size = FRAME_SIZES[random.integers(len(FRAME_SIZES))]
    side, aspect = min(size) * _between(random, 0.04, 0.25), _between(random, 0.35, 2.5)
    choices = {
        "size": size,
        "fps": float(random.choice(RATES)),
        "traffic": str(random.choice(TRAFFIC)),
        "box": (side * aspect**0.5, side / aspect**0.5),
        "degrees": random.choice([90.0 * random.integers(4), random.uniform(0, 360)]),
        "speed": random.uniform(0.04, FASTEST),  # in boxes a frame
        "perspective": random.choice([1, random.uniform(1.3, 3)]),  # the bottom row's scale over the top's
        "jitter": random.choice([0.005, 0.01, 0.02, 0.03]),  # of each side, in boxes
        "missed": random.choice([0, 0.05, 0.1]),
        "least_seen": random.choice([0.02, 0.1, 0.3]),  # the share of a box that must be inside the frame
    } | fixed
    paths = _paths(random, objects, **choices)
    detections, owners = detect(random, paths, scores, **choices)
    description = f"seed {seed}: " + ", ".join(f"{name} {_short(value)}" for name, value in choices.items())
    return Scene(description, choices["fps"], choices["size"], paths, detections, owners)


def detect(random, paths, scores, *, size, jitter, missed, least_seen, **_):
    """What a detector would give for `paths`, and whose each row is. It misses two frames running at most."""
    sides = np.tile(paths[..., 2:] - paths[..., :2], 2)
    boxes = (paths + jitter * sides * random.normal(size=paths.shape)).clip(0, size * 2)
    seen = _areas(paths.clip(0, size * 2)) >= least_seen * _areas(paths)
    seen &= (boxes[..., 2:] - boxes[..., :2] >= 1).all(axis=2)
    misses = random.random(seen.shape) < missed
    misses[2:] &= ~(misses[1:-1] & misses[:-2])
    rows = np.dstack([boxes, random.uniform(*scores, seen.shape)])
    owners = [random.permutation(np.flatnonzero(found)) for found in seen & ~misses]
    return [frame[found] for frame, found in zip(rows, owners, strict=True)], owners


def ids_given(scene, frames):
    """For each object that was detected, the IDs that its detections got in `frames` of `Tracks`."""
    given = {owner: set() for owners in scene.owners for owner in owners.tolist()}
    for owners, tracks in zip(scene.owners, frames, strict=True):
        for key, row in zip(tracks.ids.tolist(), tracks.detection_index.tolist(), strict=True):
            if row >= 0:
                given[owners[row]].add(key)
    return given


def with_one_id(scene, tracker=None):
    """For each object, whether it had exactly one ID, which no other object had."""
    tracker = tracker or Tracker(scene.fps, scene.size)
    return are_unique(ids_given(scene, [tracker.update(rows) for rows in scene.detections]))


def are_unique(given):
    holders = Counter(key for keys in given.values() for key in keys)
    return [len(keys) == 1 and holders[min(keys)] == 1 for keys in given.values()]


def _paths(random, objects, *, size, fps, traffic, box, degrees, speed, perspective, **_):
    heading = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    heading /= np.abs(heading).max()  # So that boxes one step apart just touch.
    beside = np.array([-heading[1], heading[0]]) / (heading @ heading) * np.abs(heading).sum()
    growth = (perspective - 1) / (perspective + 1) * 2 / size[1]
    middle = np.multiply(size, random.uniform(0.35, 0.65, 2))

    def boxes_at(along, lane, shape=1.0):
        """A box's scale is in proportion to its distance below the horizon, and so is its step."""
        steps = (np.multiply.outer(along, heading) + lane * beside) * box
        exponent = (growth * steps[..., 1:]).clip(-30, 30) + 1e-12
        centres = middle + steps * np.expm1(exponent) / exponent
        halves = np.exp(exponent) * box * shape / 2
        return np.concatenate([centres - halves, centres + halves], axis=-1)

    def in_sight(boxes):
        return _areas(boxes.clip(0, size * 2)) > 0

    places = np.arange(-150, 150, 0.25)
    lanes = (-0.7, 0.7) if traffic == "opposite" else (0, 0)
    visible = places[in_sight(boxes_at(places, lanes[0])) | in_sight(boxes_at(places, lanes[1]))]
    start, end = visible[0] - 0.25, visible[-1] + 0.25
    speed = max(speed, (end - start) / 400)
    tracks, first = [], 0
    braking = max(random.choice([1, 3, fps]), 1)  # frames
    braking = min(braking, 1.5 / speed)
    stop = random.uniform(0.4, 0.7) * (end - start) if traffic == "queue" else np.inf
    spacing = random.uniform(1.4, 2.5) + speed
    green = stop / speed + 2 * objects * spacing / speed + random.uniform(1, 4) * fps
    for number in range(objects):
        place, leaves = stop - number * spacing, green + 3 * number
        if place <= 0:  # The queue has reached the frame's edge, so the rest come when it has gone.
            place, first = np.inf, max(first, int(leaves + braking + spacing / speed))
        travelled = _drive(end - start, speed, speed / braking, place, leaves - first)
        back = number % 2 and traffic in ("opposite", "to and fro")
        along = end - travelled if back else start + travelled
        tracks.append((first, boxes_at(along, lanes[number % 2], random.uniform(0.85, 1, 2))))
        if traffic in ("alone", "to and fro"):
            first += len(along) + int(random.uniform(0, 1) * fps)
        else:
            first += int(np.ceil(spacing / speed / (2 if traffic == "opposite" else 1))) + random.integers(3)
    paths = np.full((max(first + len(boxes) for first, boxes in tracks) + 2, objects, 4), np.nan)
    for number, (first, boxes) in enumerate(tracks):
        paths[first + 1 : first + 1 + len(boxes), number] = np.where(in_sight(boxes)[:, None], boxes, np.nan)
    return paths


def _drive(length, speed, change, stop, green):
    """The distance covered by each frame, with a halt at `stop` until frame `green`."""
    travelled, pace = [0.0], speed
    while travelled[-1] < length:
        pace = min(pace + change, speed)
        if len(travelled) < green and stop < np.inf:
            room = max(stop - travelled[-1], 0)
            pace = min(pace, np.sqrt(2 * change * room + change**2 / 4) - change / 2, room)
        travelled.append(travelled[-1] + pace)
    return np.array(travelled)


def _areas(boxes):
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _between(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _short(value):
    return value if isinstance(value, str) else np.round(value, 3).tolist()
