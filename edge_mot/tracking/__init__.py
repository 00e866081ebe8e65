"""Detections in, tracks out."""

from edge_mot.core.tracks import Tracks
from edge_mot.tracking.settings import Settings
from edge_mot.tracking.tracker import Tracker

__all__ = ["Settings", "Tracker", "Tracks"]
