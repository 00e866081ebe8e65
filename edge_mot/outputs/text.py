"""Results as MOTChallenge rows and as JSON Lines."""

import json
import math
from typing import Any

from edge_mot.core.event import round_speed
from edge_mot.formats.mot import format_row
from edge_mot.pipeline.result import Outcome


def frame_record(result: Outcome) -> dict[str, Any]:
    """One frame as plain values: a line of a `.jsonl` file."""
    tracks = result.tracks
    columns = (tracks.ids, tracks.boxes, tracks.scores, tracks.classes, tracks.hidden)
    record: dict[str, Any] = {
        "camera": result.camera,
        "frame": result.index + 1,
        "time": round(result.time, 6),
        "tracks": [
            {
                "id": track_id,
                "box": [round(side, 2) for side in box],
                "score": round(score, 3),
                "class": result.class_name(class_index),
                "hidden": hidden,
            }
            for track_id, box, score, class_index, hidden in zip(*(c.tolist() for c in columns), strict=True)
        ],
    }
    if result.positions is not None and result.speeds_kmh is not None:
        for track, (x, y), speed in zip(record["tracks"], result.positions, result.speeds_kmh, strict=True):
            track["position"] = None if math.isnan(x) else [round(float(x), 3), round(float(y), 3)]
            track["speed_kmh"] = None if math.isnan(speed) else round_speed(float(speed))
    if result.latency is not None:
        record["timing"] = {
            "latency_ms": _milliseconds(result.latency),
            "budget_ms": _milliseconds(result.budget),
            "detection_age_ms": _milliseconds(result.detection_age),
            "missed": result.missed,
            "shed": result.shed,
            "dropped": result.dropped,
            "still": result.still,
            "stages_ms": {stage: _milliseconds(seconds) for stage, seconds in result.costs.items()},
        }
    return record


def _milliseconds(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds * 1000, 2)


def mot_rows(result: Outcome) -> str:
    """A row for each box."""
    tracks = result.tracks
    columns = (column.tolist() for column in (tracks.ids, tracks.boxes, tracks.scores, tracks.hidden))
    return "".join(format_row(result.index + 1, *row) for row in zip(*columns, strict=True))


def json_line(result: Outcome) -> str:
    """A line for the frame, also if it has no tracks."""
    return json.dumps(frame_record(result), separators=(",", ":")) + "\n"
