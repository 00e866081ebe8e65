"""Directed lines and polygon zones: from tracks to events and totals."""

from edge_mot.analytics.counter import Counter
from edge_mot.analytics.shapes import Line, Zone
from edge_mot.analytics.totals import Event, Totals, Visit

__all__ = ["Counter", "Event", "Line", "Totals", "Visit", "Zone"]
