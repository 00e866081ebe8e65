"""Walkers on a long floor, as cameras along it detect them."""

from dataclasses import dataclass

import numpy as np

from edge_mot.formats.sequence import SequenceInfo, format_sequence_info

SIZE = 1280, 720


@dataclass(frozen=True)
class Pole:
    """A camera at `eye` that looks at `spot`, and whose recording begins at `start`."""

    eye: tuple
    spot: tuple
    fps: float = 10
    start: float = 0
    focal: float = 1000
    bulge: float = 0
    shows_lean: bool = False
    """Walkers lean outwards near the picture's sides, so the middle of a box is not above their feet."""

    def pixels(self, places, height=0.0):
        """With each place's distance along the axis."""
        ahead = np.subtract((*self.spot, 0), self.eye)
        right = np.cross(ahead, (0, 0, 1))
        axes = np.array([axis / np.linalg.norm(axis) for axis in (right, np.cross(ahead, right), ahead)])
        seen = (np.column_stack([places, np.full(len(places), height)]) - self.eye) @ axes.T
        flat = self.focal * seen[:, :2] / seen[:, 2:]
        bulges = self.bulge * (flat**2).sum(axis=1, keepdims=True) / (np.hypot(*SIZE) / 2) ** 2
        return flat * 2 / (1 + np.sqrt(1 + 4 * bulges)) + np.divide(SIZE, 2), seen[:, 2]

    def marks(self, reach=2):
        """Nine places around its spot, in fractions of the frame and in metres."""
        metres = np.add(self.spot, reach * (np.array(list(np.ndindex(3, 3))) - 1))
        return self.pixels(metres)[0] / SIZE, metres

    def ground(self):
        points, metres = self.marks()
        return f"[camera.ground]\npoints = {points.round(4).tolist()}\nmetres = {metres.tolist()}\n"

    def record(self, folder, routes, seconds):
        """Write a MOTChallenge folder, whose boxes jitter and are sometimes missed."""
        random, length = np.random.default_rng(0), round(seconds * self.fps)
        times, rows = self.start + np.arange(length) / self.fps, []
        for route in routes:
            places = np.column_stack([np.interp(times, route[:, 0], route[:, axis]) for axis in (1, 2)])
            away = places - self.eye[:2]  # A box ends at the nearer foot.
            feet, depths = self.pixels(places - 0.08 * away / np.hypot(*away.T)[:, None])
            heads = self.pixels(places, 1.7)[0]
            heads[:, 0] = heads[:, 0] if self.shows_lean else feet[:, 0]
            half = (self.focal * 0.28 / depths)[:, None] * (1, 0.3)
            boxes = np.hstack([np.minimum(feet, heads) - half, np.maximum(feet, heads) + half * (1, 0)])
            boxes = (boxes + random.normal(0, 0.1, boxes.shape) * half[:, :1]).clip(0, SIZE * 2)
            boxes[:, 2:] -= boxes[:, :2]
            is_seen = (depths > 1) & (depths < 16) & (boxes[:, 2:] > 15).all(axis=1)
            table = np.column_stack([np.arange(length) + 1, -np.ones(length), boxes, np.full(length, 0.9)])
            rows.append(table[is_seen & (random.random(length) > 0.05)])
        (folder / "det").mkdir(parents=True)
        np.savetxt(folder / "det/det.txt", np.vstack(rows), "%.6g", ",")
        (folder / "seqinfo.ini").write_text(
            format_sequence_info(SequenceInfo(folder.name, self.fps, SIZE, length), ".jpg")
        )
        return folder


def wandering(seed, count, low, high, seconds=150):
    """Routes as rows of seconds, x and y, with straight walks between random places."""
    random, routes = np.random.default_rng(seed), []
    for _ in range(count):
        places = random.uniform(low, high, (seconds, 2))
        durations = np.hypot(*np.diff(places, axis=0).T) / random.uniform(0.8, 1.5, seconds - 1)
        routes.append(np.column_stack([np.append(0, durations.cumsum()) - 30, places]))
    return routes


def circling(middle, radius):
    """One route, round and round at an even pace."""
    times = np.arange(-30, 150, 0.1)
    angles = times * 1.2 / radius
    return [np.column_stack([times, middle + radius * np.column_stack([np.cos(angles), np.sin(angles)])])]
