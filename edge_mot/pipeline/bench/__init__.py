"""The live loop, measured on the user's own model and source."""

from edge_mot.pipeline.bench.measure import Run, measure
from edge_mot.pipeline.bench.report import Report

__all__ = ["Report", "Run", "measure"]
