"""Detections in, tracks out."""

from edge_mot.tracking.inputs import MAX_DETECTIONS
from edge_mot.tracking.settings import Settings, load_settings
from edge_mot.tracking.tracker import Tracker
from edge_mot.tracking.tracks import Tracks

__all__ = ["MAX_DETECTIONS", "Settings", "Tracker", "Tracks", "load_settings"]
