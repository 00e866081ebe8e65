"""The cues that read what the detector's own network has computed."""

from edge_mot.core.detections import Detections
from edge_mot.core.types import Array, Vectors
from edge_mot.cues.cue import Cue, DetectedFrame


class Embeddings(Cue):
    """The identity embeddings of a detector that was adapted with them."""

    def describe(self, seen: DetectedFrame) -> Vectors | None:
        return seen.detections.embeddings


class Features(Cue):
    """The backbone's features under each box."""

    def describe(self, seen: DetectedFrame) -> Vectors | None:
        features = seen.detections.features
        return features.describe(seen.detections.rows[:, :4]) if features else None


class Correlation(Cue):
    """The correlation layers: what lies around each box, and where each track's features have gone."""

    for_weak_matches = True

    def describe(self, seen: DetectedFrame) -> Vectors | None:
        features = seen.detections.features
        return (
            features.surroundings(seen.detections.rows[:, :4]) if features and features.correlates else None
        )

    def locate(self, detections: Detections, boxes: Array, since: float) -> tuple[Array, Array] | None:
        features = detections.features
        return features.displacement(boxes) if features and features.previous_time == since else None
