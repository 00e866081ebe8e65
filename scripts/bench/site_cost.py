"""The processor time that the daemon's site spends on each moment of an area: from the workers' packed
reports to the store, with a line, a zone, a headcount and the heat map. Needs the test extra.

The cameras stand round a square in which people wander, one to each 4 m², and each camera sees all of them.
"""

import argparse
import cProfile
import pstats
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np

from edge_mot.workers.report import unpack

sys.path.append(str(Path(__file__).resolve().parents[2]))
bare = import_module("tests.daemon.bare_site")
SIZE, FPS = (3840, 2160), 15


class Square:
    def __init__(self, cameras, people):
        self.side, self.people = 2 * people**0.5, people
        self.angles = {f"camera {n}": 2 * np.pi * n / cameras for n in range(cameras)}

    def project(self, camera, metres, height=0.0):
        """Pixels, and the distance along the camera's axis."""
        across = np.array([-np.sin(self.angles[camera]), np.cos(self.angles[camera]), 0])
        eye = np.array([across[1], -across[0], 1.0]) * 1.3 * self.side
        ahead = -eye / np.linalg.norm(eye)
        points = np.column_stack([metres, np.full(len(metres), height)]) - eye
        x, y, depth = np.array([across, np.cross(ahead, across), ahead]) @ points.T
        return np.column_stack([x, y]) / depth[:, None] * SIZE[1] + np.divide(SIZE, 2), depth

    def camera_tables(self):
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * self.side / 2
        return "".join(
            f'[[camera]]\nname = "{name}"\nsource = "rtsp://127.0.0.1:9/"\n[camera.ground]\n'
            f"points = {(self.project(name, corners)[0] / SIZE).tolist()}\nmetres = {corners.tolist()}\n"
            for name in self.angles
        )

    def area_tables(self):
        return (
            f'[[area]]\nname = "square"\ncameras = {list(self.angles)}\n'
            f'[[area.line]]\nname = "middle"\nmetres = [[0, {-self.side / 2}], [0, {self.side / 2}]]\n'
            '[[area.zone]]\nname = "stall"\nmetres = [[1, 1], [4, 1], [4, 4], [1, 4]]\n'
            '[[headcount]]\nname = "half"\ndoors = ["square/middle"]\n'
        )

    def frames(self, seconds):
        random = np.random.default_rng(0)
        middles = random.uniform(-0.5, 0.5, (self.people, 2)) * (self.side - 3)
        phases, paces = random.uniform(0, 7, (self.people, 2)), random.uniform(0.3, 0.7, (self.people, 2))
        for moment in (np.arange(seconds * FPS) / FPS).tolist():
            places = middles + 1.5 * np.sin(phases + paces * moment)
            for name in self.angles:
                (feet, depth), (heads, _) = self.project(name, places), self.project(name, places, 1.7)
                reach = 0.25 * SIZE[1] / depth
                boxes = np.column_stack([feet[:, 0] - reach, heads[:, 1], feet[:, 0] + reach, feet[:, 1]])
                boxes += random.normal(0, 0.04, boxes.shape) * reach[:, None]
                yield name, moment, np.column_stack([boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes))])


def cost(folder, tables, packed, profile=None):
    """Seconds of processor time, in all threads, and the counts."""
    folder.mkdir()
    with bare.bare_site(folder, tables) as site:
        for run in site.service.areas.runs.values() if profile else ():
            run._follow = lambda *timed, follow=run._follow: profile.runcall(follow, *timed)
        started = time.process_time()
        site.deliver(map(unpack, packed))
        site.settle()
        return time.process_time() - started, site.get("/api/counts")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=7)
    parser.add_argument("--people", type=int, nargs="+", default=[40, 400])
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--profile", action="store_true", help="Also list what the area's thread spends on.")
    arguments = parser.parse_args()
    for people in arguments.people:
        square, moments = Square(arguments.cameras, people), arguments.seconds * FPS
        with tempfile.TemporaryDirectory() as name:
            cameras, folder = square.camera_tables(), Path(name)
            frames = square.frames(arguments.seconds)
            packed = list(bare.reports_of(bare.write_config(folder, cameras), frames, SIZE, time.monotonic()))
            alone, _ = cost(folder / "alone", cameras, packed)
            whole, counts = cost(folder / "whole", cameras + square.area_tables(), packed)
            print(
                f"{arguments.cameras} cameras, {people} people: {whole / moments * 1e3:.2f} ms a moment, of "
                f"which {alone / moments * 1e3:.2f} ms would be spent with no area; "
                f"{counts['square']['zones']['visitors']['entries']} visitors"
            )
            if arguments.profile:
                profile = cProfile.Profile(time.thread_time)
                cost(folder / "profiled", cameras + square.area_tables(), packed, profile)
                pstats.Stats(profile).sort_stats("cumulative").print_stats(35)


if __name__ == "__main__":
    main()
