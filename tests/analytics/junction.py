"""A crossroads seen from a pole, with traffic whose every movement and speed is known."""

import json
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from edge_mot.config.ground import Ground

SIZE = (960, 540)
ARMS = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
POINTS = [[0.2, 0.1], [0.8, 0.1], [1.0, 0.95], [0.0, 0.95]]
METRES = [[-26, 24], [26, 24], [26, -24], [-26, -24]]
SIZES = {"car": (3.4, 2.2), "bus": (5.0, 3.4)}
_TO_PICTURE = np.linalg.inv(Ground(POINTS, METRES).matrix)
ARM_METRES, _LANE, GATE = 38, 2.6, 12


def in_picture(metres):
    """As fractions of the frame."""
    mapped = np.column_stack([metres, np.ones(len(metres))]) @ _TO_PICTURE.T
    return mapped[:, :2] / mapped[:, 2:]


def gate(arm):
    """A line across it, whose `in` is towards the junction."""
    out, right = np.array(ARMS[arm]), np.array(ARMS[arm])[::-1] * (1, -1)
    return in_picture([GATE * out + 7 * right, GATE * out - 7 * right]).round(4).tolist()


def movement_tables(arms, turning_back=False):
    pairs = [(a, b) for a, b in product(arms, arms) if turning_back or a != b]
    return "".join(f'[[camera.movement]]\nname = "{a} to {b}"\nfrom = "{a}"\nto = "{b}"\n' for a, b in pairs)


def line_tables(lines):
    return "".join(
        f'[[camera.line]]\nname = "{name}"\npoints = {json.dumps(at)}\n' for name, at in lines.items()
    )


GROUND = f"[camera.ground]\npoints = {POINTS}\nmetres = {METRES}\n"
LINES = line_tables({arm: gate(arm) for arm in ARMS})
TABLES = '[[camera]]\nname = "junction"\n' + GROUND + LINES + movement_tables(ARMS, turning_back=True)


class Vehicle(NamedTuple):
    starts: float
    origin: str
    goal: str
    kmh: float
    kind: str
    route: np.ndarray
    """Metres along it, and x and y."""

    def box(self, time):
        along = (time - self.starts) * self.kmh / 3.6
        if not 0 <= along <= self.route[-1, 0]:
            return None
        x, y = (np.interp(along, self.route[:, 0], axis) for axis in self.route.T[1:])
        foot, beside = in_picture([(x, y), (x + 1, y)]) * SIZE
        width, height = np.multiply(SIZES[self.kind], beside[0] - foot[0])
        box = np.clip((foot[0] - width / 2, foot[1] - height, foot[0] + width / 2, foot[1]), 0, SIZE * 2)
        return tuple(box) if (box[2:] - box[:2]).min() > 8 else None


def route(origin, goal):
    """It keeps to the right, and turns on a curve between the gates."""
    back, on = np.array(ARMS[origin]), np.array(ARMS[goal])
    lanes = _LANE * back[::-1] * (-1, 1), _LANE * on[::-1] * (1, -1)
    handles = [6 * back + lanes[0], 2 * back + lanes[0], 2 * on + lanes[1], 6 * on + lanes[1]]
    share = np.linspace(0, 1, 30)[:, None]
    curve = sum(w * share**n * (1 - share) ** (3 - n) * handles[n] for n, w in enumerate((1, 3, 3, 1)))
    points = np.vstack([ARM_METRES * back + lanes[0], curve, ARM_METRES * on + lanes[1]])
    return np.column_stack([np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()], points])


def traffic(count, seed=0):
    """A vehicle every two seconds or so, which waits for a start that takes it through no other."""
    random, vehicles = np.random.default_rng(seed), []

    def collides(one):
        times = np.arange(one.starts, one.starts + 11, 0.1)
        boxes = ((one.box(t), other.box(t)) for other in vehicles[-5:] for t in times)
        return any(a and b and np.abs(np.subtract(a, b)).max() < 55 for a, b in boxes)

    for _ in range(count):
        origin = random.choice(list(ARMS), p=(0.35, 0.2, 0.3, 0.15))
        goal = list(ARMS)[(list(ARMS).index(origin) + random.choice(4, p=(0.05, 0.2, 0.5, 0.25))) % 4]
        starts = (vehicles[-1].starts if vehicles else 0) + random.uniform(0.8, 3)
        kmh = 25 if origin == goal else random.normal(38, 5)
        one = Vehicle(
            starts, origin, goal, kmh, random.choice(list(SIZES), p=(0.85, 0.15)), route(origin, goal)
        )
        while collides(one):
            one = one._replace(starts=one.starts + 0.5)
        vehicles.append(one)
    return vehicles


def in_view(vehicles, time):
    return [(one, box) for one in vehicles if 0 <= time - one.starts < 15 and (box := one.box(time))]


def detections(vehicles, fps, seed=0):
    """Each frame's rows, with a pixel of jitter."""
    random = np.random.default_rng(seed)
    for index in range(round((vehicles[-1].starts + 10) * fps)):
        rows = [(*box, 0.9, list(SIZES).index(one.kind)) for one, box in in_view(vehicles, index / fps)]
        yield np.reshape(rows, (-1, 6)) + np.pad(random.normal(0, 1, (len(rows), 4)), ((0, 0), (0, 2)))


def pictures(vehicles, fps, seconds):
    scene = np.random.default_rng(0).integers(-6, 7, (*SIZE[::-1], 1)) + np.array((96, 140, 108))
    scene = scene.astype(np.uint8)
    for across, along in ((6, 40), (40, 6)):
        corners = in_picture(np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (across, along)) * SIZE
        cv2.fillPoly(scene, [corners.astype(np.int32)], (105, 100, 100), cv2.LINE_AA)
    for out, first in product(ARMS.values(), range(8, 40, 4)):
        ends = (in_picture(np.outer((first, first + 2), out)) * SIZE).astype(int).tolist()
        cv2.line(scene, *ends, (235, 235, 235), 2, cv2.LINE_AA)
    for index in range(round(seconds * fps)):
        image = scene.copy()
        for one, box in in_view(vehicles, index / fps):
            x1, y1, x2, y2 = np.round(box).astype(int)
            colour = cv2.cvtColor(np.uint8([[[one.starts * 67 % 180, 220, 245]]]), cv2.COLOR_HSV2BGR)[0, 0]
            cv2.rectangle(image, (x1, y1), (x2, y2), colour.tolist(), -1)
        yield image
