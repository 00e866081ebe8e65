"""What befalls a camera on a pole, done to the frames of a video. A mishap takes an image and its time."""

from functools import cache
from itertools import islice

import av
import cv2
import numpy as np

from edge_mot.core.frame import Frame
from edge_mot.video import open_source
from edge_mot.video.health import PictureHealth

WIDTH, HEIGHT = SIZE = 640, 360
_GRAIN = np.random.default_rng(0).normal(size=(HEIGHT + 64, WIDTH + 64)).astype(np.float32)
_CORNERS = np.array([[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]]) * SIZE


@cache
def footage(folder, seconds=None):
    """One frame of each second, a quarter larger than the camera's view, so that it has room to turn."""
    with open_source(folder) as source:
        step = round(source.fps)
        frames = islice(source, 0, seconds and seconds * step, step)
        return [frame.bgr((WIDTH * 5 // 4, HEIGHT * 5 // 4)) for frame in frames]


def film(images, seconds, random, *mishaps, aim=lambda time: np.eye(2, 3), noise=2.0, start=0):
    """A frame a second, as a decoder gives them. The images are played to and fro, from a random one."""
    order, first = [*images, *images[-2:0:-1]], random.integers(2 * len(images))
    for time in range(start, start + seconds):
        matrix = aim(time) @ [[1, 0, -WIDTH / 8], [0, 1, -HEIGHT / 8], [0, 0, 1]]
        image = cv2.warpAffine(
            order[(first + time) % len(order)], matrix, SIZE, borderMode=cv2.BORDER_REFLECT
        )
        for mishap in mishaps:
            image = mishap(image, time)
        yield shoot(image, time, random, noise)


def shoot(image, time, random, noise=2.0):
    """With the sensor's noise, and the camera's captions."""
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    (x, y), planes = random.integers(64, size=2), np.full((HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
    luma = cv2.addWeighted(grey, 0.86, _GRAIN[y : y + HEIGHT, x : x + WIDTH], noise, 16, dtype=cv2.CV_8U)
    cv2.putText(luma, f"2027-03-01 12:{time // 60 % 60:02}:{time % 60:02}", (10, 25), 0, 0.7, 235, 2)
    cv2.putText(luma, "NORTH GATE", (480, 345), 0, 0.7, 235, 2)
    planes[:HEIGHT] = luma
    return Frame(time, float(time), SIZE, av.VideoFrame.from_ndarray(planes, "yuv420p"))


def ailments(frames, health=None):
    health = health or PictureHealth()
    return [health.watch(frame) or health.ailment for frame in frames]


def a_move(kind, random, share=0.05):
    """A matrix that moves the end of a line, near a corner, by this share of the frame."""
    sign, angle = random.choice([-1, 1]), random.uniform(0, 2 * np.pi)
    change = {
        "shifted": np.array([[0, 0, np.cos(angle)], [0, 0, np.sin(angle)]]),
        "turned": sign * np.array([[0, -1, HEIGHT / 2], [1, 0, -WIDTH / 2]]),
        "zoomed": sign * np.array([[1, 0, -WIDTH / 2], [0, 1, -HEIGHT / 2]]),
    }[kind]
    furthest = np.hypot(*((_CORNERS @ change[:, :2].T + change[:, 2]) / SIZE).T).max()
    return np.eye(2, 3) + change * share / furthest


def moved_at(moment, matrix, back=np.inf):
    return lambda time: matrix if moment <= time < back else np.eye(2, 3)


def shaking(random, pixels, aim=lambda time: np.eye(2, 3)):
    return lambda time: aim(time) + np.column_stack([np.zeros((2, 2)), random.uniform(-pixels, pixels, 2)])


def _ramp(time, start, seconds):
    return min(max((time - start) / seconds, 0), 1)


def dusk(start, seconds, left=0.2):
    def dim(image, time):
        share = _ramp(time, start, seconds)
        return cv2.convertScaleAbs(image, alpha=1 - (1 - left) * share, beta=10 * share)

    return dim


def infrared(start):
    """Leaves turn white, and the camera's own lamp lights the middle."""
    x, y = np.meshgrid(np.linspace(-1, 1, WIDTH), np.linspace(-1.3, 0.7, HEIGHT))
    lamp = (1.1 / (1 + 1.5 * (x**2 + y**2))).astype(np.float32)

    def switch(image, time):
        if time < start:
            return image
        grey = cv2.transform(image, np.array([[-1.5, 2.8, -0.4]]))
        return cv2.multiply(cv2.GaussianBlur(grey, (0, 0), 1), lamp, dtype=cv2.CV_8U)

    return switch


def fog(start, seconds, left=0.03):
    def fade(image, time):
        clear = 1 - (1 - left) * _ramp(time, start, seconds)
        return cv2.convertScaleAbs(image, alpha=clear, beta=190 * (1 - clear))

    return fade


def mist(start, seconds, sigma=8):
    def blur(image, time):
        side = 2 * round(sigma * _ramp(time, start, seconds)) + 1
        for _ in range(3):  # Nearly a Gaussian, and quicker.
            image = cv2.blur(image, (side, side))
        return image

    return blur


def lorry(side, start, stands, seconds=4, height=1.0):
    """It slides in, stands, and slides out. `side` is an image of what is painted on it."""
    side, top = cv2.resize(side, SIZE), round(HEIGHT * (1 - height))

    def hide(image, time):
        left = WIDTH * (_ramp(time, start, seconds) + _ramp(time, start + seconds + stands, seconds) - 1)
        left, image = round(left), image.copy()
        image[top:, max(left, 0) : WIDTH + min(left, 0)] = side[top:, max(-left, 0) : WIDTH - max(left, 0)]
        return image

    return hide
