"""Stills as images that may be stored, and stored ones made to obey settings that have become stricter."""

import logging
from collections.abc import Callable

import av
import cv2
import numpy as np

from edge_mot.config import Site
from edge_mot.core.scaling import image_size, scale_image
from edge_mot.core.types import Image, Size
from edge_mot.daemon.evidence.archive import Archive, Item, Key
from edge_mot.outputs.privacy import Privacy
from edge_mot.workers.stills import RECORDING_FPS, Still, to_jpeg

log = logging.getLogger(__name__)

_PICTURES = ".jpg", ".mp4"


def wanted_privacy(site: Site, camera_name: str | None) -> Privacy:
    return Privacy.of(site, next((camera for camera in site.camera if camera.name == camera_name), None))


def shows_too_much(site: Site, item: Item) -> bool:
    return item.privacy.joined(wanted_privacy(site, item.camera)) != item.privacy


def image_of(still: Still, privacy: Privacy, size: Size | None = None) -> Image:
    """It hides what `privacy` does, even if the still is from before a change of the config."""
    image = _decoded(still.jpeg)
    if size and size != image_size(image):
        image = scale_image(image, size)
    return privacy.enforce(image, still.privacy)


def hide_more(archive: Archive, key: Key, item: Item, site: Site, rest: Callable[[], None]) -> None:
    """Rewrite an item's picture and video, or failing that delete them. `rest` follows each frame."""
    privacy = item.privacy.joined(wanted_privacy(site, item.camera))
    picture, video = archive.path(key, ".jpg"), archive.path(key, ".mp4")
    try:
        if privacy.pictures == "off":
            archive.delete(key, _PICTURES)
        with archive.lock:
            if picture.exists():
                image = privacy.enforce(_decoded(picture.read_bytes()), item.privacy)
                archive.write(key, ".jpg", to_jpeg(image))
        if video.exists():
            with av.open(str(video)) as container:
                codec = container.streams.video[0].codec_context
                with archive.writing_video(key, (codec.width, codec.height), RECORDING_FPS) as encoder:
                    for frame in container.decode(video=0):
                        image = np.ascontiguousarray(frame.to_ndarray(format="bgr24"), np.uint8)
                        encoder.write(privacy.enforce(image, item.privacy), frame.time)
                        rest()
    except Exception:  # The file is damaged, or the disk is full.
        log.exception("evidence: %s cannot be masked or blurred, so it is deleted", video.stem)
        archive.delete(key, _PICTURES)
    archive.amend(key, {}, privacy)


def _decoded(jpeg: bytes) -> Image:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)
