"""The way from a frame to its events: assembling a camera, the frame step, and its schedules."""

from edge_mot.pipeline.job import Job, track
from edge_mot.pipeline.pushing import Pipeline
from edge_mot.pipeline.result import Result

__all__ = ["Job", "Pipeline", "Result", "track"]
