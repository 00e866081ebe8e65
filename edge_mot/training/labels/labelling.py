"""Making a folder of model-labelled sequences, in steps from which a killed run resumes."""

import hashlib
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from edge_mot.config import DetectorConfig
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically
from edge_mot.core.progress import Progress
from edge_mot.formats.mot import read_rows
from edge_mot.offline.sequences import TRUTH_FILE
from edge_mot.offline.table import CLASS, SCORE, by_frame, corners
from edge_mot.training.choices import Teaching
from edge_mot.training.labels.certainty import DETECTIONS_FILE
from edge_mot.training.labels.clips import NAMES_FILE, Labels, write_labels
from edge_mot.training.labels.footage import Video, VideoSegment, plan_segments, save_segments
from edge_mot.training.labels.offline_tracking import label_tracks
from edge_mot.training.labels.provenance import read_provenance, write_provenance
from edge_mot.training.labels.reference import ReferenceLabels, find_reference
from edge_mot.training.labels.smoothing import steady
from edge_mot.training.labels.teachers import Rows, fuse, load_teachers, open_views, student_classes
from edge_mot.training.labels.thresholds import search_threshold, split_scores
from edge_mot.video import open_source

_PARTIAL_FILE = Path("det", "partial.txt")


class Labeller:
    """The labelling of videos. Finished labels in `folder` are kept, as they may have been corrected."""

    def __init__(
        self,
        videos: Sequence[Video],
        teaching: Teaching,
        classes: Sequence[str] | None,
        folder: Path,
        runtime: DetectorConfig,
        progress: Progress,
    ) -> None:
        teachers = load_teachers(teaching.teachers)
        self.classes = student_classes(teachers, classes)
        self.model_files = [file for teacher in teachers for file in teacher.files]
        self._teaching, self._folder, self._runtime, self._progress = teaching, folder, runtime, progress
        self._cuts = plan_segments(videos, teaching.frames, folder)

    def run(self, known: Labels | None) -> None:
        """`known` are labels of some of the frames, by which their videos' thresholds are searched."""
        groups = [list(segments) for _, segments in groupby(self._cuts, lambda segment: segment.video.name)]
        references = [find_reference(segments, known, self.classes) if known else None for segments in groups]
        if known and not any(references):
            raise EdgeMotError(
                "none of the frames in --labels is among those to be labelled; name each sequence's folder "
                "as its video is named, and give a long video more --frames"
            )
        requests = [
            self._request(segments[0].video, reference)
            for segments, reference in zip(groups, references, strict=True)
        ]
        self._make_room({c.folder: r for segments, r in zip(groups, requests, strict=True) for c in segments})
        for segments, reference, request in zip(groups, references, requests, strict=True):
            name = segments[0].video.name
            if all((segment.folder / TRUTH_FILE).exists() for segment in segments):
                self._progress.say(f"{name}: keeping the labels in {self._folder}")
                continue
            frames, video = sum(len(segment.frames) for segment in segments), segments[0].video
            self._progress.say(f"{name}: labelling {frames} of the {video.length} frames of {video.path}")
            if missing := [segment for segment in segments if not segment.is_saved]:
                with self._progress.counting(f"{name}: reading", missing[-1].frames.stop) as advance:
                    save_segments(video, missing, request, advance)
            self._detect([segment for segment in segments if not (segment.folder / DETECTIONS_FILE).exists()])
            self._label(segments, reference)

    def _request(self, video: Video, reference: ReferenceLabels | None) -> str:
        """In words, all that a video's labels depend on."""
        names = ", ".join(Path(teacher).name for teacher in self._teaching.teachers)
        size = "x".join(map(str, self._teaching.size or ["the usual size"]))
        guided = ", guided by --labels" if reference else ""
        return (
            f"{', '.join(self.classes)} in {video.name} ({video.length} frames at {video.fps:g} fps, "
            f"--frames {self._teaching.frames}), by {names} at {size}{guided}; "
            f"fingerprint {_fingerprint(self.model_files, video, reference)}"
        )

    def _make_room(self, requests: dict[Path, str]) -> None:
        """Another run's sequences are removed if they hold no labels, and are otherwise a reason to stop."""
        folders = [path for path in sorted(self._folder.glob("*")) if path.is_dir() and any(path.iterdir())]
        stale = [folder for folder in folders if _is_stale(folder, requests)]
        for folder in stale:
            self._progress.say(f"removing {folder}, which another run left with no labels")
            shutil.rmtree(folder)

    def _detect(self, segments: list[VideoSegment]) -> None:
        if not segments:
            return
        video = segments[0].video
        with ExitStack() as stack:
            views = open_views(stack, self._teaching, video.size, self.classes, self._runtime)
            self._progress.say(f"{video.name}: {len(views)} views a frame; {views[0].detector.description}")
            starts = [_resume(segment.folder / _PARTIAL_FILE) for segment in segments]
            if any(starts):
                self._progress.say(f"{video.name}: resuming")
            total = sum(len(segment.frames) for segment in segments) - sum(starts)
            with self._progress.counting(f"{video.name}: detecting", total) as advance:
                for segment, start in zip(segments, starts, strict=True):
                    with (
                        open_source(segment.folder) as source,
                        (segment.folder / _PARTIAL_FILE).open("a") as file,
                    ):
                        for frame in islice(source, start, None):
                            rows = fuse([view.detect(frame).rows for view in views], video.size)
                            file.write(_detection_lines(frame.index, rows))
                            file.flush()
                            advance()
                    (segment.folder / _PARTIAL_FILE).replace(segment.folder / DETECTIONS_FILE)

    def _label(self, segments: list[VideoSegment], reference: ReferenceLabels | None) -> None:
        video, found = segments[0].video, [_read_detections(segment) for segment in segments]
        if reference is None:
            threshold = split_scores(np.concatenate([rows[:, 4] for frames in found for rows in frames]))
            reason = "from its scores"
        else:
            threshold = search_threshold(lambda value: reference.f1(segments, found, value))
            reason = (
                f"searched: F1 {100 * reference.f1(segments, found, threshold):.1f} on the labelled frames"
            )
        self._progress.say(f"{video.name}: score threshold {threshold:.2f}, {reason}")
        for segment, detections in zip(segments, found, strict=True):
            if not (segment.folder / TRUTH_FILE).exists():
                with open_source(segment.folder) as source:
                    images = (frame.bgr() for frame in source)
                    table = label_tracks(detections, threshold, video.fps, video.size, images)
                table = steady(table, video.fps, video.size)
                if not len(table) and (provenance := read_provenance(segment.folder)):
                    write_provenance(segment.folder, provenance._replace(found_nothing=True))
                write_labels(segment.folder, table, self.classes)


def _is_stale(folder: Path, requests: dict[Path, str]) -> bool:
    """Whether a sequence is another run's, and holds nothing of the user's. Raises if it is in the way."""
    provenance, truth = read_provenance(folder), folder / TRUTH_FILE
    files = [file for file in truth.parent.glob("[!.]*") if file != folder / NAMES_FILE]
    if provenance and provenance.request == requests.get(folder):
        if files and not truth.exists():
            raise EdgeMotError(
                f"{truth} is missing, but {files[0].name} is there: rename it, or move it away"
            )
        return False
    if provenance and (
        not files or (provenance.found_nothing and not any(file.stat().st_size for file in files))
    ):
        return True
    if provenance and provenance.request in requests.values():
        raise EdgeMotError(f"{folder} is not one of this run's sequences; if it is a copy, move it away")
    raise EdgeMotError(
        f"{folder} holds other labels than this run would make, perhaps corrected ones. "
        "Choose another --output, move them away, or train from them alone with --labels.\n"
        f"  There: {provenance.request if provenance else 'not from edge-mot adapt'}\n"
        f"  Asked: {requests.get(folder) or '; and '.join(dict.fromkeys(requests.values()))}"
    )


def _fingerprint(model_files: Sequence[Path], video: Video, reference: ReferenceLabels | None) -> str:
    """A hash of the teachers, the reference labels, and samples of the footage, which may be large."""
    digest = hashlib.sha256(b"" if reference is None else reference.table.tobytes())
    for file in model_files:
        digest.update(file.read_bytes())
    files = [file for file in video.files if file.suffix != ".txt" and file.is_file()]
    for file in files[:: len(files) // 20 + 1]:
        with file.open("rb") as stream:
            digest.update(stream.read(1 << 22) + str(file.stat().st_size).encode())
    return digest.hexdigest()[:12]


def _detection_lines(index: int, rows: Rows) -> str:
    return "".join(
        f"{index + 1},-1,{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f},{score:.3f},{kind:.0f},-1,-1\n"
        for x1, y1, x2, y2, score, kind in rows.tolist()
    )


def _read_detections(segment: VideoSegment) -> list[Rows]:
    frames = by_frame(read_rows(segment.folder / DETECTIONS_FILE), np.arange(1, len(segment.frames) + 1))
    return [np.column_stack([corners(rows), rows[:, [SCORE, CLASS]]]) for rows in frames]


def _resume(partial: Path) -> int:
    """How many frames a killed run finished. The last one in its file may be cut short, and is dropped."""
    partial.parent.mkdir(exist_ok=True)
    lines = partial.read_text().split("\n")[:-1] if partial.exists() else []
    last = lines[-1].partition(",")[0] if lines else "1"
    write_atomically(partial, "".join(f"{x}\n" for x in lines if not x.startswith(f"{last},")).encode())
    return int(last) - 1
