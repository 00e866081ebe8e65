"""A rendered scene whose truth is known, and a score against it."""

from edge_mot.demo.scene import Scene
from edge_mot.demo.score import IdentityScore

__all__ = ["IdentityScore", "Scene"]
