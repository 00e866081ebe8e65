"""A MOTChallenge sequence folder's `seqinfo.ini`."""

import configparser
import math
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.camera_motion import MOTION_FILE

INFO_FILE = "seqinfo.ini"


@dataclass(frozen=True)
class SequenceInfo:
    """The contents of a `seqinfo.ini`."""

    name: str
    fps: float
    size: tuple[int, int]
    """Width and height."""
    length: int
    """The number of frames."""
    image_folder: str = "img1"


def read_sequence_info(folder: str | PathLike[str]) -> SequenceInfo:
    """Read the `seqinfo.ini` in `folder`. Letter case in its keys does not matter."""
    path = Path(folder) / INFO_FILE
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        # An indented key would be read as more of the value above it.
        parser.read_file((line.strip() for line in lines), source=INFO_FILE)
    except OSError as error:
        raise EdgeMotError(f"cannot read {path}: {error.strerror}") from error
    except configparser.Error as error:
        raise EdgeMotError(f"{path} is not a UTF-8 INI file: {' '.join(str(error).split())[:200]}") from error
    section = next((parser[name] for name in parser if name.strip().lower() == "sequence"), None)
    if section is None:
        raise EdgeMotError(f"{path} has no [Sequence] section")

    def text(key: str) -> str:
        return section.get(key, "").strip("\"'")

    def positive(key: str, *, whole: bool = True) -> float:
        if not text(key):
            raise EdgeMotError(f"{path} does not give {key}")
        try:
            # Only a rate has decimals; in a count, "1,920" and "1.920" are refused, not guessed at.
            value = int(text(key).removesuffix(".0")) if whole else float(text(key).replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 < value < 1e9:
            kind = "whole number" if whole else "number"
            raise EdgeMotError(f"{path}: {key} must be a positive {kind}, not {text(key)!r}")
        return value

    return SequenceInfo(
        name=text("name") or path.resolve().parent.name,
        fps=positive("frameRate", whole=False),
        size=(int(positive("imWidth")), int(positive("imHeight"))),
        length=int(positive("seqLength")),
        image_folder=text("imDir") or "img1",
    )


def sequence_files(folder: Path) -> list[Path]:
    """A sequence's files other than its images, which no output may replace."""
    found = (path for pattern in ("video.*", "det/*", "gt/*") for path in folder.glob(pattern))
    return [folder / INFO_FILE, folder / MOTION_FILE, *found]


def format_sequence_info(info: SequenceInfo, image_suffix: str) -> str:
    """The text that `read_sequence_info` reads back."""
    keys = {
        "name": " ".join(info.name.split()),
        "imDir": info.image_folder,
        "frameRate": f"{info.fps:g}",
        "seqLength": info.length,
        "imWidth": info.size[0],
        "imHeight": info.size[1],
        "imExt": image_suffix,
    }
    return "[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in keys.items())
