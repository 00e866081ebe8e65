"""The frame step, and the schedules that drive it."""

from edge_mot.loop.camera import Camera, CameraStatus
from edge_mot.loop.job import Job, track
from edge_mot.loop.live import LiveLoop
from edge_mot.loop.models import Models
from edge_mot.loop.region import Region
from edge_mot.loop.result import Result
from edge_mot.loop.step import FrameStep

__all__ = ["Camera", "CameraStatus", "FrameStep", "Job", "LiveLoop", "Models", "Region", "Result", "track"]
