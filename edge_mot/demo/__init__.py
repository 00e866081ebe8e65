"""A rendered scene whose truth is known, a detector for it, and a score against the truth."""

from edge_mot.demo.detector import find_coats
from edge_mot.demo.scene import Scene
from edge_mot.demo.score import IdentityScore

__all__ = ["IdentityScore", "Scene", "find_coats"]
