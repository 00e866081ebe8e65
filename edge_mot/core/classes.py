"""Class names, and a user's choice among them."""

import difflib
import re
from collections.abc import Sequence
from functools import lru_cache

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Array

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
TWO_WHEELER_NAMES = {"bicycle", "bike", "motorcycle", "motorbike"}
VEHICLE_NAMES = TWO_WHEELER_NAMES | {"car", "van", "truck", "lorry", "bus", "vehicle"}
MAX_CLASSES = 10_000

_UNUSED_COCO_IDS = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
_BY_COCO_ID = dict(zip((i for i in range(91) if i not in _UNUSED_COCO_IDS), COCO, strict=True))
COCO_91 = tuple(_BY_COCO_ID.get(i, str(i)) for i in range(91))
"""The same classes under the data set's own numbers, as DETR has them."""
_DARKNET_NAMES = {
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "pottedplant": "potted plant",
    "diningtable": "dining table",
    "tvmonitor": "tv",
}


def is_counted_by_default(name: str, class_names: Sequence[str]) -> bool:
    """Of COCO's classes, people and road vehicles are. All of any other model's are."""
    return plain(name) in PERSON_NAMES | VEHICLE_NAMES or not _are_cocos(tuple(class_names))


@lru_cache(16)
def _are_cocos(class_names: tuple[str, ...]) -> bool:
    """Whether they are all of COCO's; or some under its numbers, as boxes bring their names one by one."""
    named = {
        number: _DARKNET_NAMES.get(name, name)
        for number, name in enumerate(map(plain, class_names))
        if not name.isdigit() and name not in ("", "n/a", "background")
    }
    if set(named.values()) == set(COCO):
        return True
    is_partial = len(named) < len(class_names)
    return (
        is_partial
        and bool(named)
        and any(named.items() <= dict(enumerate(x)).items() for x in (COCO, COCO_91))
    )


class BoxNames:
    """The names of one camera's classes, which give way to those that come with its boxes."""

    def __init__(self, table: Sequence[str] = ()) -> None:
        self.table = table
        """By their numbers. It is replaced, and never changed."""
        self.numbers: dict[str, int] = {}
        """Of the names that have come with boxes."""

    def number(self, rows: Array, names: Sequence[str]) -> Array:
        """N×6 rows in which a name always has one class: the first that it came with, if that was free."""
        for name, given in zip(names, rows[:, 5].tolist(), strict=True):
            if name not in self.numbers:
                is_free = 0 <= given < MAX_CLASSES and int(given) not in self.numbers.values()
                self._add(name, int(given) if is_free else len(self.table))
        rows = rows.copy()
        rows[:, 5] = [self.numbers[name] for name in names]
        return rows

    def _add(self, name: str, number: int) -> None:
        if len(self.numbers) >= MAX_CLASSES:
            raise EdgeMotError(f"the boxes have brought over {MAX_CLASSES:,} different class names")
        table = [*self.table, *map(str, range(len(self.table), number + 1))]
        table[number], self.numbers[name] = name, number
        self.table = tuple(table)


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


def among(class_names: Sequence[str], names: set[str]) -> list[int]:
    """The numbers of the classes that have one of these names."""
    return [index for index, name in enumerate(class_names) if plain(name) in names]


def name_of(number: int, class_names: Sequence[str]) -> str:
    """A class's name, or its number where it has none."""
    return class_names[number] if 0 <= number < len(class_names) else str(number)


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
