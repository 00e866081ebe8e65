"""Tracking a camera's recording, to get its walks."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from edge_mot._analytics import edge_margin
from edge_mot.areas.tuning import AreaTuning
from edge_mot.config import CameraConfig, Site
from edge_mot.config.shapes import ANCHORS
from edge_mot.core.classes import PERSON_NAMES, VEHICLE_NAMES, among
from edge_mot.core.errors import EdgeMotError, say
from edge_mot.core.progress import Progress
from edge_mot.core.types import Array
from edge_mot.formats.sequence import INFO_FILE
from edge_mot.offline.align.walks import Walks
from edge_mot.pipeline import Job, Result


def open_recording(site: Site, name: str, path: Path, options: Mapping[str, Any]) -> Job:
    """A video, a MOTChallenge folder, or a file of detections in one. No model is loaded yet."""
    if not path.exists():
        raise EdgeMotError(f"{path} does not exist; give a recording of {name}, not its live address")
    source, detections = path, path / "det" / "det.txt"
    if path.suffix.lower() in (".txt", ".csv") and path.is_file():
        folders = [folder for folder in path.absolute().parents[:2] if (folder / INFO_FILE).is_file()]
        if not folders:
            raise EdgeMotError(
                f"{path} needs a {INFO_FILE} in its folder or the one above, for the frames' size and rate"
            )
        source, detections = folders[0], path
    counted: dict[str, Any] = {key: [] for key in ("line", "zone", "arms", "movement", "alert")}
    camera = site.choose_camera(name).model_copy(update={**counted, "ground": None})
    return Job(
        source,
        config=site.model_copy(update={"camera": [camera]}),
        detections=detections if detections.is_file() else None,
        keep_detail=False,
        report=lambda text: say(f"{name}: {text}"),
        **options,
    )


def walks_of(job: Job) -> Walks:
    if not job.source.states_fps:
        raise EdgeMotError(f"{job.source.name} states no frame rate; give {job.camera.key} its fps")
    rows = []
    with (
        Progress().counting(job.camera.name, job.source.length) as advance,
        closing(job.results()) as results,
    ):
        try:
            for result in results:
                rows.append(whole_sightings(result, job.camera))
                advance()
        except EdgeMotError as error:  # A recording that was stopped abruptly is good until then.
            if not rows:
                raise
            say(f"{job.camera.name}: {error}")
    depth = AreaTuning().depth if job.camera.anchor == "bottom" else 0  # As the area will place them.
    return Walks.of(np.vstack([np.empty((0, 6)), *rows]), job.source.size, depth)


def whole_sightings(result: Result, camera: CameraConfig) -> Array:
    """A frame's rows for `Walks.of`: the detections that tracks took, unless an edge cuts off their feet."""
    if result.detections is None:
        return np.empty((0, 6))
    is_detected = result.tracks.detection_index >= 0
    if grounded := among(
        result.class_names, PERSON_NAMES | VEHICLE_NAMES
    ):  # A bag moves too, but in the air.
        is_detected &= np.isin(result.tracks.classes, grounded) | bool(camera.classes)
    boxes = result.detections.rows[result.tracks.detection_index[is_detected], :4]
    anchor, crop = ANCHORS[camera.anchor], np.multiply(camera.crop or (0, 0, 1, 1), result.size * 2)
    is_cut = (boxes - crop) * (1, 1, -1, -1) <= edge_margin(result.size)
    is_cut[:, 1] &= anchor[1] < 1
    sides, ids = boxes[:, 2:] - boxes[:, :2], result.tracks.ids[is_detected]
    rows = np.column_stack([ids, np.full(len(ids), result.time), boxes[:, :2] + sides * anchor, sides])
    return rows[~is_cut.any(axis=1)]
