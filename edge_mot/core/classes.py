"""Class names, and a user's choice among them."""

import difflib
import re
from collections.abc import Sequence

from edge_mot.core.errors import EdgeMotError

COCO = (
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow",
    "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase", "frisbee",
    "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard",
    "tennis racket", "bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple",
    "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch",
    "potted plant", "bed", "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard",
    "cell phone", "microwave", "oven", "toaster", "sink", "refrigerator", "book", "clock", "vase", "scissors",
    "teddy bear", "hair drier", "toothbrush",
)  # fmt: skip

MOTION_CLASSES = ("object",)
PERSON_NAMES = {"person", "pedestrian", "people", "human"}

_UNUSED_COCO_IDS = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
_BY_COCO_ID = dict(zip((i for i in range(91) if i not in _UNUSED_COCO_IDS), COCO, strict=True))
COCO_91 = tuple(_BY_COCO_ID.get(i, str(i)) for i in range(91))
"""The same classes under the data set's own numbers, as DETR has them."""


def class_indices(names: Sequence[str], class_names: Sequence[str]) -> list[int]:
    """The numbers of the chosen classes, each given by name (in any letter case) or by number.

    With no `class_names`, as for a program's own boxes, any number will do.
    """
    known = [plain(name) for name in class_names]
    chosen: list[int] = []
    for name in filter(None, map(plain, names)):
        if name in known:
            chosen += [index for index, other in enumerate(known) if other == name]
        elif re.fullmatch("[0-9]{1,9}", name) and (int(name) < len(known) or not known):
            chosen.append(int(name))
        else:
            raise EdgeMotError(f"unknown class {name!r}: {_suggest(name, known, class_names)}")
    if names and not chosen:
        raise EdgeMotError("the list of classes has no name in it")
    return list(dict.fromkeys(chosen))


def plain(name: str) -> str:
    """A class's name, however it was typed."""
    return " ".join(name.casefold().replace("_", " ").split())


def _suggest(name: str, known: list[str], class_names: Sequence[str]) -> str:
    if not class_names:
        return "the boxes are the program's own, and their classes have no names: give class_names"
    if all(other == str(number) for number, other in enumerate(known)):
        numbers = f"0 to {len(known) - 1}" if len(known) > 1 else "only 0"
        return (
            f"the model's classes have numbers ({numbers}) and no names: "
            "leave out --classes, give a number, or name them in a recipe (docs/models.md)"
        )
    if name in PERSON_NAMES and (near := [other for other in known if other in PERSON_NAMES]):
        return f"did you mean {class_names[known.index(near[0])]!r}?"
    if near := difflib.get_close_matches(name, known, cutoff=0.65):
        return f"did you mean {' or '.join(repr(class_names[known.index(match)]) for match in near)}?"
    listed = ", ".join(class_names[:12]) + (", …" if len(class_names) > 12 else "")
    return f"the model has {listed} (numbers 0 to {len(class_names) - 1})"
