"""Where results go: MOTChallenge text, JSON Lines and annotated video."""

from edge_mot.outputs.group import Outputs, needs_pixels

__all__ = ["Outputs", "needs_pixels"]
