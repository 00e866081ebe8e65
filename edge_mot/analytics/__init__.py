"""Analysers, which turn observations into events."""

from edge_mot.analytics.alerts import Alerts
from edge_mot.analytics.analyser import Analyser, Findings
from edge_mot.analytics.counter import Counter
from edge_mot.analytics.movements import Movements
from edge_mot.analytics.speeds import Speedometer

__all__ = ["ANALYSERS", "Analyser", "Counter", "Findings"]

ANALYSERS: tuple[type[Analyser], ...] = (Counter, Movements, Speedometer, Alerts)
"""Every camera gets one of each. Each sees what those before it have found."""
