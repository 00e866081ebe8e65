"""Cues: what pixels and networks tell the tracker. No other package knows one by name."""

from edge_mot.cues.choice import CueChoice
from edge_mot.cues.cue import Cue, DetectedFrame

__all__ = ["Cue", "CueChoice", "DetectedFrame"]
