"""Analysers, which turn observations into events."""

from edge_mot.analytics.analyser import Analyser
from edge_mot.analytics.counter import Counter

ANALYSERS: tuple[type[Analyser], ...] = (Counter,)
"""Every camera gets one of each, in this order."""
