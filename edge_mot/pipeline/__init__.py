"""The frame step, and the schedules that drive it."""

from edge_mot.pipeline.camera import FrameStep
from edge_mot.pipeline.job import Job, track
from edge_mot.pipeline.models import Models
from edge_mot.pipeline.region import Region
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.live import LiveLoop
from edge_mot.pipeline.schedules.live_camera import Camera, CameraStatus

__all__ = ["Camera", "CameraStatus", "FrameStep", "Job", "LiveLoop", "Models", "Region", "Result", "track"]
