"""The cue of an object's colours."""

from edge_mot._vision import describe_colours
from edge_mot.core.types import Vectors
from edge_mot.cues.cue import Cue, DetectedFrame


class Colour(Cue):
    """A histogram for each of an object's three stripes."""

    def describe(self, seen: DetectedFrame) -> Vectors | None:
        if seen.view is None:
            return None
        return describe_colours(*seen.view.colours, seen.view.size, seen.detections.rows, seen.confident)
