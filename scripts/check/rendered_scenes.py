"""Render labelled streets of cartoon walkers, as MOTChallenge sequences: synthetic data for `adapt --labels`.

Usage: rendered_scenes.py FOLDER
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from edge_mot.formats.sequence import INFO_FILE, SequenceInfo, format_sequence_info
from edge_mot.training.labels.clips import write_labels

SIZE, FPS, SCENES, FRAMES, WALKERS = (640, 480), 5, 60, 12, 10


def colour(random, darkest=10, lightest=235):
    """Mostly drab, as streets and clothes are."""
    tint = random.normal(0, random.choice([5, 12, 50]), 3)
    return (random.uniform(darkest, lightest) + tint).clip(0, 255).tolist()


def grain(random):
    layers = (random.normal(0, random.uniform(0, 7), (SIZE[1] // s, SIZE[0] // s, 1)) for s in (1, 4, 16, 80))
    return sum(cv2.resize(layer, SIZE) for layer in layers)[..., None]


def street(random):
    """Ground, buildings, bushes, poles and cars."""
    image = np.full((SIZE[1], SIZE[0], 3), colour(random, 70, 210), np.uint8)
    for _ in range(5):
        cv2.fillPoly(image, [random.integers(-200, 850, (4, 2))], colour(random, 60, 220), cv2.LINE_AA)
    for _ in range(45):
        x, y = random.integers(0, SIZE).tolist()
        width, height = np.exp(random.uniform(1.3, 4.6, 2)).astype(int).tolist()
        match random.integers(4):
            case 0:
                cv2.rectangle(image, (x, y), (x + width, y + height), colour(random), -1)
            case 1:
                cv2.ellipse(image, (x, y), (width // 2, height // 3), 0, 0, 360, colour(random), -1)
            case 2:
                cv2.line(image, (x, y), (x, y - 2 * height), colour(random), int(random.integers(1, 6)))
            case 3:
                end = (x + 3 * width, y + int(random.integers(-80, 80)))
                cv2.line(image, (x, y), end, colour(random), int(random.integers(1, 4)), cv2.LINE_AA)
    return image


class Walker:
    def __init__(self, random):
        self.start = random.uniform((30, 90), np.subtract(SIZE, (30, 10)))
        self.velocity = random.normal(0, (35, 12))
        self.build, self.phase = random.uniform(0.8, 1.25), random.uniform(0, 6.3)
        self.coat, self.trousers = colour(random, 10, 190), colour(random, 10, 130)
        self.hair, self.skin = (
            colour(random, 10, 90),
            (random.uniform(0.5, 1.1) * np.r_[140, 160, 200]).tolist(),
        )

    def feet(self, time):
        return self.start + self.velocity * time

    def draw(self, image, time, stature):
        """Returns its x, y, w, h."""
        x, y = self.feet(time)
        height = stature * (0.65 + 0.7 * y / SIZE[1])
        swing = np.sin(self.phase + 6 * time) * min(1, abs(self.velocity[0]) / 30)

        def limb(start, end, paint, width):
            ends = (
                np.rint(16 * np.r_[x + a * height, y + (b - 1) * height]).astype(int) for a, b in (start, end)
            )
            cv2.line(image, *ends, paint, max(1, round(width * height)), cv2.LINE_AA, shift=4)

        for side in (-1, 1):
            knee = (0.03 * side + 0.08 * side * swing, 0.74)
            limb((0.035 * side, 0.52), knee, self.trousers, 0.095 * self.build)
            limb(knee, (0.03 * side + 0.14 * side * swing, 0.96), self.trousers, 0.07 * self.build)
            limb((0.09 * side, 0.22), (side * (0.12 - 0.04 * swing), 0.5), self.coat, 0.06)
        limb((0, 0.26), (0, 0.46), self.coat, 0.2 * self.build)
        limb((0, 0.06), (0, 0.07), self.hair, 0.115)
        limb((0.01, 0.09), (0.01, 0.11), self.skin, 0.07)
        width = height * max(0.33, 0.15 + 0.28 * abs(swing))
        return x - width / 2, y - height, width, height


def render(folder: Path):
    """One sequence, in which the street and its people change every few frames."""
    random, rows = np.random.default_rng(0), []
    (folder / "img1").mkdir(parents=True, exist_ok=True)
    for scene in range(SCENES):
        ground, texture, stature = street(random), grain(random), random.uniform(50, 85)
        walkers = {scene * WALKERS + number + 1: Walker(random) for number in range(WALKERS)}
        for index in range(FRAMES):
            image, time, frame = ground.copy(), index / FPS, scene * FRAMES + index + 1
            for identity, walker in sorted(walkers.items(), key=lambda pair: pair[1].feet(time)[1]):
                x, y, width, height = walker.draw(image, time, stature)
                if 0 < x + width / 2 < SIZE[0] and 0 < y + height / 2 < SIZE[1]:
                    rows.append((frame, identity, x, y, width, height, 1, 0))
            picture = (cv2.GaussianBlur(image, (3, 3), 0.6) + texture).clip(0, 255).astype(np.uint8)
            cv2.imwrite(str(folder / "img1" / f"{frame:06}.jpg"), picture)
    info = SequenceInfo("rendered", FPS, SIZE, SCENES * FRAMES)
    (folder / INFO_FILE).write_text(format_sequence_info(info, ".jpg"))
    write_labels(folder, np.array(rows), ["person"])


if __name__ == "__main__":
    render(Path(sys.argv[1]))
