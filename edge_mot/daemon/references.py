"""The site's files of what each camera has shown."""

import hashlib
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from edge_mot.core.files import write_atomically
from edge_mot.workers.report import Reference

log = logging.getLogger(__name__)


class References:
    """A file for each camera, in the folder `views`. They are written on a thread, as a card may be slow."""

    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "views"
        self._newest: dict[str, Reference] = {}
        self._writer = ThreadPoolExecutor(1, "edge-mot views")

    def get(self, camera: str) -> Reference | None:
        if camera not in self._newest:
            with suppress(OSError):
                shapes, _, text = self._path(camera).read_text(errors="replace").partition("\n")
                return Reference(0.0, camera, shapes, text)
        return self._newest.get(camera)

    def keep(self, reference: Reference) -> None:
        self._newest[reference.camera] = reference
        self._writer.submit(self._write, reference.camera)

    def _write(self, camera: str) -> None:
        reference = self._newest[camera]
        try:
            self._folder.mkdir(exist_ok=True)
            write_atomically(self._path(camera), f"{reference.shapes}\n{reference.text}".encode())
        except OSError as error:
            log.warning("camera %s: cannot keep its reference view: %s", camera, error.strerror)

    def _path(self, camera: str) -> Path:
        return self._folder / hashlib.sha256(camera.encode()).hexdigest()[:16]
