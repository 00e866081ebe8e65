"""Sources that yield timestamped frames."""

from edge_mot.video.frame import Frame
from edge_mot.video.opening import open_source
from edge_mot.video.source import Source

__all__ = ["Frame", "Source", "open_source"]
