"""A rendered shop with two doors, seen by two cameras whose views overlap in the middle.

The floor is 12 by 5 metres. The front door is at x = 1.5 and the back door at x = 10.5. Each shopper wears
one bright colour, which a small ONNX model finds, so the scene runs through every command as footage does.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnx

from tests.footage import write_pictures
from tests.inference.toys import Builder

SIZE, FPS, SECONDS = (512, 288), 10, 36
_HEIGHT, _WIDTH, _FOCAL = 1.7, 0.5, 330
_SIGNS = np.array([(-1, -1, 1), (1, -1, -1), (-1, 1, -1), (-1, 1, 1), (1, -1, 1), (1, 1, -1)])
_COLOURS = 128 + 110 * _SIGNS
CAMERAS = {"left": ((3.6, -3.0, 5.5), (3.6, 2.0, 0)), "right": ((8.4, 8.0, 5.5), (8.4, 3.0, 0))}
"""Where each hangs, and the spot that it looks at."""
_MARKS = {"left": (1, 7), "right": (5, 11)}


@dataclass(frozen=True)
class Shopper:
    colour: int
    route: tuple
    """Seconds, x and y, with straight walks between them."""

    def at(self, time):
        times, xs, ys = np.transpose(self.route)
        return (
            (np.interp(time, times, xs), np.interp(time, times, ys))
            if times[0] <= time <= times[-1]
            else None
        )


SHOPPERS = (
    Shopper(0, ((0.5, -4, 1.0), (4.5, 2, 1.0), (10, 9, 1.0), (15, 16, 1.0))),
    Shopper(1, ((2, 16, 4.0), (6, 10, 4.0), (12, 3, 4.0), (17, -4, 4.0))),
    Shopper(2, ((5, -4, 2.4), (9, 2, 2.4), (14, 8, 2.5), (19, 9, 2.5), (25, 2, 2.4), (29, -4, 2.4))),
    Shopper(3, ((11, -4, 0.8), (15, 2, 0.8), (19, 6, 0.7), (27, 8.8, 0.8), (40, 9.0, 0.9))),
    Shopper(4, ((17, 16, 4.2), (21, 10, 4.2), (27, 4, 4.2), (40, 3.5, 4.0))),
    Shopper(5, ((24, 16, 2.6), (28, 10, 2.6), (32, 6.4, 2.6), (40, 6.0, 2.5))),
)
VISITORS = len(SHOPPERS)


def inside(time):
    """How many are between the two doors."""
    return sum(1.5 < at[0] < 10.5 for shopper in SHOPPERS if (at := shopper.at(time)))


@cache
def _camera_matrix(camera):
    eye, target = map(np.array, CAMERAS[camera])
    ahead = (target - eye) / np.linalg.norm(target - eye)
    right = np.cross(ahead, (0, 0, 1))
    right /= np.linalg.norm(right)
    rotation = np.array([right, np.cross(ahead, right), ahead])
    lens = np.array([[_FOCAL, 0, SIZE[0] / 2], [0, _FOCAL, SIZE[1] / 2], [0, 0, 1]])
    return lens @ np.column_stack([rotation, -rotation @ eye])


def project(camera, points, height=0.0):
    """Pixels, and each point's distance along the camera's axis."""
    points = np.reshape(points, (-1, 2))
    mapped = (
        np.column_stack([points, np.full(len(points), height), np.ones(len(points))])
        @ _camera_matrix(camera).T
    )
    return mapped[:, :2] / mapped[:, 2:], mapped[:, 2]


def _box(camera, at):
    ((x, bottom),), (depth,) = project(camera, at)
    reach = _FOCAL * _WIDTH / depth / 2
    return x - reach, project(camera, at, _HEIGHT)[0][0, 1], x + reach, bottom


def detections(camera, time, shoppers=SHOPPERS):
    """The true boxes as N×6 rows, cut by the frame's edge."""
    boxes = np.reshape([_box(camera, at) for shopper in shoppers if (at := shopper.at(time))], (-1, 4))
    boxes = boxes.clip(0, SIZE * 2)
    boxes = boxes[(boxes[:, 2:] - boxes[:, :2] > 4).all(axis=1)]
    return np.column_stack([boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes))])


@cache
def _floor(camera):
    image, random = np.full((*SIZE[::-1], 3), 90, np.uint8), np.random.default_rng(0)
    for x, y in np.ndindex(24, 10):
        tile = project(camera, (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + np.array([x, y])) / 2)[0]
        shade = int(random.integers(150, 200)) - 50 * (x in (0, 1, 2, 21, 22, 23))
        cv2.fillConvexPoly(
            image, (tile * 16).round().astype(np.int32), (shade - 10, shade, shade + 8), cv2.LINE_AA, 4
        )
    return cv2.add(image, random.integers(0, 12, image.shape[:2], np.uint8)[..., None].repeat(3, axis=2))


def render(camera, time):
    image = _floor(camera).copy()
    there = [(_box(camera, at), shopper.colour) for shopper in SHOPPERS if (at := shopper.at(time))]
    for (x1, y1, x2, y2), colour in sorted(there, key=lambda pair: pair[0][3]):
        width, height, paint = x2 - x1, y2 - y1, _COLOURS[colour].tolist()
        for left, top, right, bottom in (0, 0.22, 1, 0.6), (0.1, 0.6, 0.44, 1), (0.56, 0.6, 0.9, 1):
            corners = np.round(
                [(x1 + left * width, y1 + top * height), (x1 + right * width, y1 + bottom * height)]
            )
            cv2.rectangle(image, *map(tuple, corners.astype(int).tolist()), paint, -1)
        head = round(0.12 * height)
        cv2.circle(image, (round((x1 + x2) / 2), round(y1) + head), head, paint, -1, cv2.LINE_AA)
    return image


def write_video(path, camera, seconds=SECONDS):
    return write_pictures(
        path, (render(camera, index / FPS) for index in range(seconds * FPS)), FPS, quality=20
    )


def write_model(folder):
    """A model that gives the box round each of the six colours, as a person. Returns its recipe's path."""
    add = Builder(SIZE, opset=11)
    strength = add("Conv", "images", _SIGNS.reshape(6, 3, 1, 1) * 1.0, -128.0 * _SIGNS.sum(axis=1) - 240)
    mask, sides = add("Clip", strength, 0.0, 1.0), []
    for axis, length in (2, SIZE[0]), (3, SIZE[1]):
        profile = add("ReduceMax", mask, axes=[axis], keepdims=0)
        ramps = np.arange(length, 0.0, -1), np.arange(1.0, length + 1)
        near, far = (add("ReduceMax", add("Mul", add("Floor", profile), ramp), axes=[2]) for ramp in ramps)
        sides.append((add("Sub", float(length), near), far))
    area = add("ReduceSum", add("ReduceSum", mask, axes=[3], keepdims=0), axes=[2])
    score = add("Clip", add("Mul", area, 0.9 / 120), 0.0, 0.9)
    (x1, x2), (y1, y2) = sides
    onnx.save(
        add.model(add("Concat", x1, y1, x2, y2, score, add("Mul", score, 0.0), axis=2)),
        Path(folder, "shop.onnx"),
    )
    recipe = Path(folder, "shop-model.toml")
    recipe.write_text(
        'file = "shop.onnx"\nlayout = "rows"\nclasses = ["person"]\n'
        'colours = "bgr"\ndivide_by = 1\nfit = "stretch"\n'
    )
    return recipe


def fractions(camera, metres):
    return (project(camera, metres)[0] / SIZE).round(4).tolist()


def ground(camera):
    near, far = _MARKS[camera]
    metres = [[near, 0.5], [far, 0.5], [far, 4.5], [near, 4.5]]
    return f"[camera.ground]\npoints = {fractions(camera, metres)}\nmetres = {metres}\n"


def tables(sources=None):
    """The cameras, with their `sources` by name; the area `shop`; and the headcount `inside`.

    The front door is a camera's line, and the back door is the area's.
    """
    front = fractions("left", [(1.5, 5), (1.5, 0)])
    cameras = {
        name: f'[[camera]]\nname = "{name}"\n'
        + (f"source = {json.dumps(str(sources[name]))}\n" if sources else "")
        + ground(name)
        for name in CAMERAS
    }
    return (
        f'{cameras["left"]}[[camera.line]]\nname = "front"\npoints = {front}\n'
        f"{cameras['right']}"
        '[[area]]\nname = "shop"\ncameras = ["left", "right"]\n'
        '[[area.line]]\nname = "back"\nmetres = [[10.5, 0], [10.5, 5]]\n'
        '[[area.zone]]\nname = "till"\nmetres = [[7.5, 0.1], [10, 0.1], [10, 1.7], [7.5, 1.7]]\n'
        '[[headcount]]\nname = "inside"\ndoors = ["left/front", "shop/back"]\n'
    )
