"""The frame step, and the schedule that drives it."""

from edge_mot.loop.job import Job, track
from edge_mot.loop.result import Result
from edge_mot.loop.step import FrameStep

__all__ = ["FrameStep", "Job", "Result", "track"]
