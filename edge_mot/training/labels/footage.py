"""Choosing the frames to label, and saving them as MOTChallenge sequences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically
from edge_mot.core.types import Size
from edge_mot.formats.sequence import INFO_FILE, SequenceInfo, format_sequence_info
from edge_mot.training.labels.clips import LEAST_FRAMES, count_frames
from edge_mot.training.labels.provenance import Provenance, video_name, write_provenance
from edge_mot.video import open_source

_CLIP_SECONDS = 5.0
_LEAST_CLIPS = 4
"""Where the share is small, shorter clips are better than a look at one moment alone."""
_LONGEST_HOURS = 24
_SUFFIX = ".jpg"


@dataclass(frozen=True)
class Video:
    """A recording to learn from, with its frames counted."""

    path: Path
    name: str
    size: Size
    fps: float
    length: int
    files: Sequence[Path]


@dataclass(frozen=True)
class VideoSegment:
    """Consecutive frames of a video, and the folder that holds them."""

    video: Video
    frames: range
    """Counting from 0."""
    folder: Path

    @property
    def is_saved(self) -> bool:
        return (self.folder / INFO_FILE).exists()


def measure(paths: Sequence[Path], fps: float | None) -> list[Video]:
    """Open each video, and refuse what cannot be learnt from."""
    videos: list[Video] = []
    for path in paths:
        if not path.exists():
            raise EdgeMotError(f"{path} does not exist; give a recording: a video, or a folder of frames")
        with open_source(path, fps=fps) as source:
            if source.live:
                raise EdgeMotError(f"{path} is live; record it to a file first")
            if (source.length or 0) / source.fps > 3600 * _LONGEST_HOURS:
                raise EdgeMotError(f"{path} is over {_LONGEST_HOURS} hours long; cut out a part of it")
        if (length := count_frames(path)) < LEAST_FRAMES:
            raise EdgeMotError(
                f"{path} is too short: it has {length} frames, and adapting needs {LEAST_FRAMES}; "
                "a few minutes of a busy time do best"
            )
        if any(path.samefile(video.path) for video in videos):
            raise EdgeMotError(f"{path} is given twice")
        name = video_name(path)
        while name.casefold() in (video.name.casefold() for video in videos):
            name += "+"
        videos.append(Video(path, name, source.size, source.fps, length, source.files))
    return videos


def plan_segments(videos: Sequence[Video], frames: int, folder: Path) -> list[VideoSegment]:
    """About `frames` frames, shared equally: a whole video if it fits its share, or else clips of it."""
    if frames < LEAST_FRAMES * len(videos):
        raise EdgeMotError(f"{len(videos)} videos need --frames {LEAST_FRAMES * len(videos)} or more")
    segments = {}
    for done, video in enumerate(sorted(videos, key=lambda video: video.length)):
        share = min(video.length, frames // (len(videos) - done))
        frames -= share
        if share == video.length:
            segments[video.name] = [VideoSegment(video, range(share), folder / video.name)]
            continue
        count = min(share // LEAST_FRAMES, max(_LEAST_CLIPS, int(share / (_CLIP_SECONDS * video.fps))))
        last = video.length - (length := share // count)
        starts = np.linspace(0, last, count).astype(int).tolist() if count > 1 else [last // 2]
        segments[video.name] = [
            VideoSegment(video, range(start, start + length), folder / f"{video.name}@{start + 1:08}")
            for start in starts
        ]
    return [segment for video in videos for segment in segments[video.name]]


def save_segments(
    video: Video, segments: Sequence[VideoSegment], request: str, advance: Callable[[], None]
) -> None:
    """Write some segments of one video, in one pass over it. `request` says what is to label them."""
    with open_source(video.path, fps=video.fps) as source:
        frames = iter(source)
        for segment in segments:
            info = SequenceInfo(segment.folder.name, video.fps, video.size, len(segment.frames))
            segment.folder.mkdir(parents=True, exist_ok=True)
            write_provenance(segment.folder, Provenance(video.name, segment.frames.start + 1, request))
            (images := segment.folder / info.image_folder).mkdir(exist_ok=True)
            for frame in frames:
                advance()
                if frame.index in segment.frames:
                    jpeg = cv2.imencode(_SUFFIX, frame.bgr(video.size), [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
                    (images / f"{frame.index - segment.frames.start + 1:06}{_SUFFIX}").write_bytes(
                        jpeg.tobytes()
                    )
                if frame.index == segment.frames[-1]:
                    break
            else:
                raise EdgeMotError(f"{video.path} ends before frame {segment.frames.stop}: is it damaged?")
            write_atomically(segment.folder / INFO_FILE, format_sequence_info(info, _SUFFIX).encode())
