"""Joining cameras on the ground: one ID and one position for each object, whichever cameras see it."""

from edge_mot.areas.coverage import reach
from edge_mot.areas.records import CameraFit, CameraView, Moment
from edge_mot.areas.tracker import AreaTracker

__all__ = ["AreaTracker", "CameraFit", "CameraView", "Moment", "reach"]
