"""A rendered scene whose truth is known, a detector for it, and a score against the truth."""

from edge_mot.demo.detector import CoatDetector
from edge_mot.demo.scene import Scene
from edge_mot.demo.score import IdentityScore

__all__ = ["CoatDetector", "IdentityScore", "Scene"]
