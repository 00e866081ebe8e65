"""Detections in, tracks out."""

from edge_mot.core.tracks import Tracks
from edge_mot.tracking.inputs import MAX_DETECTIONS
from edge_mot.tracking.settings import Settings, load_settings
from edge_mot.tracking.tracker import Tracker

__all__ = ["MAX_DETECTIONS", "Settings", "Tracker", "Tracks", "load_settings"]
