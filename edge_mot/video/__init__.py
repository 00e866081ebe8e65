"""Sources that yield timestamped frames."""

from edge_mot.video.frame import Frame

__all__ = ["Frame"]
