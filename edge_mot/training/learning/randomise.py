"""SDTracker's domain randomisation: another picture's style, and weather, blur, noise and compression."""

from pathlib import Path

import torch
from kornia import augmentation
from torch import Tensor
from torchvision.transforms import v2

from edge_mot.core.errors import EdgeMotError
from edge_mot.video.images import ImageSource, list_images

_MOST_STYLES = 500
_STYLE_SIZE = (128, 128)

Style = tuple[Tensor, Tensor]


def colour_statistics(image: Tensor) -> Style:
    """A 3×H×W picture's mean colour, and the square root of its colours' covariance."""
    pixels = image.flatten(1)
    spread, axes = torch.linalg.eigh(pixels.cov())
    # The floor keeps a plain or grey picture's noise from being stretched into colours.
    return pixels.mean(dim=1, keepdim=True), axes * (spread + 4e-4).sqrt() @ axes.T


def restyle(image: Tensor, style: Style) -> Tensor:
    """A picture with the `colour_statistics` of another. It stands in for the paper's CycleGAN."""
    mean, root = colour_statistics(image)
    pixels: Tensor = style[1] @ torch.linalg.solve(root, image.flatten(1) - mean) + style[0]
    return pixels.view_as(image).clamp(0, 1)


def read_styles(folder: Path) -> list[Style]:
    """The colour statistics of the pictures in a folder and the folders below it."""
    if not folder.is_dir():
        raise EdgeMotError(f"--styles must be a folder of pictures, and {folder} is not a folder")
    folders = [folder, *sorted(path for path in folder.rglob("*") if path.is_dir())]
    paths = [path for one in folders for path in list_images(one)]
    if not paths:
        raise EdgeMotError(f"{folder} holds no pictures (.jpg, .png, …) to take styles from")
    frames = ImageSource(folder.name, paths[:: -(-len(paths) // _MOST_STYLES)], fps=None)
    pictures = (torch.from_numpy(frame.bgr(_STYLE_SIZE)).permute(2, 0, 1).flip(0) for frame in frames)
    return [colour_statistics(picture / 255) for picture in pictures]


class Randomiser:
    """Photometric augmentation of 3×H×W RGB pictures of bytes. It draws on torch's random numbers."""

    def __init__(self, styles: list[Style]) -> None:
        self._styles = styles
        self._scene = torch.nn.Sequential(
            augmentation.RandomRain(
                number_of_drops=(30, 300), drop_height=(3, 12), drop_width=(-3, 3), p=0.1
            ),
            augmentation.RandomSnow(snow_coefficient=(0.1, 0.4), brightness=(1.3, 2.2), p=0.1),
            augmentation.RandomMotionBlur(5, 90.0, 0.0, p=0.1),
        )
        self._light = v2.ColorJitter(brightness=(0.25, 1.4), contrast=(0.5, 1.3), saturation=(0.2, 1.4))
        self._hue = v2.RandomApply([v2.ColorJitter(hue=0.15)], 0.3)
        blur = v2.RandomApply([v2.GaussianBlur(5, (0.3, 1.3))], 0.2)
        noise = v2.RandomApply([v2.RandomChoice([v2.GaussianNoise(sigma=s) for s in (0.01, 0.025, 0.05)])])
        self._camera = v2.Compose([blur, noise])
        self._compression = augmentation.RandomJPEG((20.0, 90.0), p=0.25)

    def __call__(self, image: Tensor, vary_hues: bool) -> Tensor:
        image = image / 255
        if self._styles:
            image = restyle(image, self._styles[int(torch.randint(len(self._styles), ()))])
        lit = self._light(self._scene(image[None]).clamp(0, 1))
        changed: Tensor = self._compression(self._camera(self._hue(lit) if vary_hues else lit))[0]
        return (255 * changed).round().clamp(0, 255).to(torch.uint8)
