"""What a user asks of `adapt`. Importing this loads nothing heavy."""

from dataclasses import dataclass
from pathlib import Path

BACKBONES = {
    "resnet18": "resnet18.a1_in1k",
    "resnet34": "resnet34.a1_in1k",
    "convnext-tiny": "convnext_tiny.in12k_ft_in1k",
    "efficientnet-b3": "efficientnet_b3.ra2_in1k",
}
"""Each backbone's weights, by their name in timm."""


@dataclass(frozen=True)
class Parts:
    """What the joint network is made of. The defaults are the parts that pay."""

    backbone: str = "resnet18"
    embeddings: bool = False
    correlation: bool = False
    deformable: bool = False


@dataclass(frozen=True)
class Training:
    """How the student is trained."""

    student: str | Parts | None = None
    """A YOLOX to fine-tune, or a joint network's parts. The default is the first teacher that is a YOLOX."""
    size: tuple[int, int] | None = None
    """The network's input. The default is the teachers', or suits the objects for a joint network."""
    minutes: float = 30.0
    steps: int | None = None
    """Replaces `minutes`."""
    randomise: bool = True
    styles: Path | None = None
    """A folder of pictures to restyle after, which implies `randomise`."""
    seed: int = 0
    keep_colours: bool = False
    """For a single class that is known by its colour."""

    @property
    def is_randomised(self) -> bool:
        return self.randomise or self.styles is not None


@dataclass(frozen=True)
class Teaching:
    """How footage is labelled."""

    teachers: tuple[str, ...]
    size: tuple[int, int] | None = None
    """The teachers' input, around which the other scales lie."""
    frames: int = 2000
    """The most frames to label, over all the footage."""
