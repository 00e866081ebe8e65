"""Sources that yield timestamped frames."""

from edge_mot.video.opening import open_source
from edge_mot.video.options import CameraOptions
from edge_mot.video.source import Source

__all__ = ["CameraOptions", "Source", "open_source"]
