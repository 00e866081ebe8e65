"""Detecting recordings on a Ray cluster."""

import io
import logging
import os
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.url import is_loopback
from edge_mot.offline.survey.cache import code_digest
from edge_mot.offline.survey.detecting import DetectionRunner
from edge_mot.offline.survey.detection_cache import RecordingSummary
from edge_mot.offline.survey.recordings import Recording

_RETRIES = 5
_MOST_CORES = 8
"""A detector makes no use of more."""
_loaded: dict[str, DetectionRunner] = {}
"""In a worker, the detector of the last task."""


def detect_on_cluster(
    address: str, settings: Site, recordings: Sequence[Recording]
) -> Iterator[tuple[Recording, RecordingSummary, bytes]]:
    """Each recording's detections, as they are done. Ray gives a lost worker's file to another."""
    if settings.detector.model.lower() == "motion":
        raise EdgeMotError("--ray: motion learns its background from file to file, so it runs on one machine")
    _check_reachable(address)
    try:
        import ray
    except ImportError:
        raise EdgeMotError(
            '--ray needs the cluster extra: run pip install ".[cluster]" in the clone'
        ) from None
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise EdgeMotError(f"--ray: cannot join the cluster at {address}: {error}") from None
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        has_gpus = settings.detector.backend != "onnxruntime" and any(node.get("GPU") for node in nodes)
        cores = min(_MOST_CORES, min((node["CPU"] / (node.get("GPU") or 1) for node in nodes), default=1))
        task = ray.remote(
            num_cpus=max(int(cores), 1), num_gpus=int(has_gpus), max_retries=_RETRIES, max_calls=0
        )(_detect)
        running = {task.remote(settings, one.path.absolute(), code_digest("*.py")): one for one in recordings}
        while running:
            [done], _ = ray.wait(list(running))
            recording = running.pop(done)
            try:
                summary, data = ray.get(done)
            except ray.exceptions.RayError as error:
                cause = str(getattr(error, "cause", error)).strip()
                raise EdgeMotError(f"--ray: no worker could detect {recording.path}: {cause}") from None
            yield recording, summary, data
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Refuse an address at which nothing answers, since Ray itself would try for many minutes."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "auto":
        return
    try:
        url = urlsplit(address if "//" in address else f"//{address}")
        if not url.hostname or not url.port:
            raise ValueError
        socket.create_connection((url.hostname, url.port), timeout=10).close()
    except ValueError:
        raise EdgeMotError("--ray takes the head's HOST:PORT, as ray start prints it, or auto") from None
    except OSError as error:
        raise EdgeMotError(
            f"--ray: nothing answers at {address} ({error}); start it with ray start --head"
        ) from None
    if is_loopback(url.hostname):  # Or Ray would put the machine's public address in its place.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")


def _detect(settings: Site, path: Path, code: str) -> tuple[RecordingSummary, bytes]:
    if code != code_digest("*.py"):
        raise EdgeMotError(f"{socket.gethostname()} has another edge-mot; install the same one on every node")
    if not path.is_file():
        raise EdgeMotError(
            f"{socket.gethostname()} has no such file; mount the recordings at one path on every node"
        )
    if (key := repr(settings)) not in _loaded:
        while _loaded:
            _loaded.popitem()[1].close()
        _loaded[key] = DetectionRunner(settings)
    return _loaded[key].detect(path, file := io.BytesIO()), file.getvalue()
