"""Directed lines and polygon zones: from tracks to events and totals."""

from edge_mot.counting.counter import Counter
from edge_mot.counting.events import Event, Totals, Visit
from edge_mot.counting.shapes import Line, Zone

__all__ = ["Counter", "Event", "Line", "Totals", "Visit", "Zone"]
