"""The one place that builds a camera from its description, for `track`, `bench`, `serve` and Python."""

from collections.abc import Sequence
from typing import Any

from edge_mot.config import CameraConfig, Site
from edge_mot.core.classes import PERSON_NAMES, VEHICLE_NAMES, among, class_indices
from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.detectors.function import FunctionDetector
from edge_mot.pipeline.analysis import Analysis
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.models import Models
from edge_mot.tracking import Tracker


def build_camera(
    site: Site,
    config: CameraConfig,
    models: Models,
    fps: float,
    *,
    number: int = 0,
    first_id: int = 1,
    analysis: Analysis | None = None,
) -> Camera:
    """A camera that is ready for its first frame.

    `number` is the camera's own among those that share a detector. An `analysis` is configured already.
    """
    class_names, high_score = models.detector.class_names, models.detector.high_score
    site.model_copy(update={"camera": [config]}).check_classes(class_names)
    settings = tracker_settings(site, class_names)
    if high_score is not None:
        settings.setdefault("high_score", max(high_score, settings.get("low_score", 0)))
    tracker = Tracker(fps, first_id=first_id, cues=models.cues, **settings)
    analysis = analysis or Analysis.of(site, config)
    camera = Camera(config, tracker, analysis.complete, class_names, number)
    camera.doubt = models.detector.doubt if isinstance(models.detector, FunctionDetector) else ""
    configure_camera(camera, site, config)
    return camera


def configure_camera(camera: Camera, site: Site, config: CameraConfig) -> None:
    """Give a camera the settings that can change while it tracks: its region, classes, budget and stride."""
    site, class_names = site.model_copy(update={"camera": [config]}), camera.class_names
    names, named = site.classes(config), [name for _, name in site.named_classes(class_names)]
    camera.config, camera.classes = config, None if names is None else class_indices(names, class_names)
    camera.chosen = names
    camera.choose_mounts()
    camera.sought = camera.classes and [*camera.classes, *camera.mount_classes]
    if camera.classes is not None and site.pictures == "blurred":  # Faces and plates, whatever is counted.
        camera.sought = sorted({*camera.classes, *among(class_names, PERSON_NAMES | VEHICLE_NAMES)})
    camera.needs_classes = any(class_indices(named, class_names))


def tracker_settings(site: Site, class_names: Sequence[str]) -> dict[str, Any]:
    """The site's settings, in which a `person_class` of 0 stands for the class that is named person."""
    settings = dict(site.tracker)
    if settings.get("whole_bodies") and not settings.get("person_class"):
        people = among(class_names, PERSON_NAMES)
        are_named = len(class_names) > 1 and not all(name.isdigit() for name in class_names)
        if are_named and not people and "person_class" not in settings:
            raise EdgeMotError("whole_bodies needs a class named person, or person_class under [tracker]")
        settings["person_class"] = people[0] if people else 0
    return settings
