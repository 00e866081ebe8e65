"""The live loop, measured on the user's own model and source."""

from edge_mot.bench.measure import Run, measure
from edge_mot.bench.report import Report

__all__ = ["Report", "Run", "measure"]
