"""A worker's main thread: it loads the models, and then does as the site asks until SIGTERM."""

import gc
import logging
import signal
import threading
from functools import partial
from multiprocessing.connection import Connection

from edge_mot.config.schema import MAX_CAMERAS
from edge_mot.core.errors import EdgeMotError
from edge_mot.pipeline.schedules.live import LiveLoop
from edge_mot.workers.cameras import WorkerCameras
from edge_mot.workers.messages import Failed, Launch, Loaded, Reply
from edge_mot.workers.outbox import Outbox

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_FAREWELL_SECONDS = 5.0


def work(pipe: Connection) -> int:
    """Returns the process's exit status."""
    outbox = Outbox(pipe)
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[outbox], force=True)
    logging.getLogger("edge_mot").setLevel(logging.INFO)
    logging.captureWarnings(True)
    try:
        _serve(pipe, outbox, _load(pipe.recv()))
        return 0
    except EOFError:  # The site has gone.
        return 0
    except (EdgeMotError, OSError) as error:
        outbox.tell(Failed(str(error)))
    except Exception as error:
        log.exception("a fault in edge-mot")
        outbox.tell(Failed(f"{type(error).__name__}: {error}"))
    finally:
        outbox.finish(_FAREWELL_SECONDS)
    return 1


def _load(launch: Launch) -> LiveLoop:
    say = partial(log.warning, "camera %s")
    loop = LiveLoop(
        launch.detector, None, launch.frame_size, cameras=MAX_CAMERAS, loops=launch.workers, report=say
    )
    loop.wait_ready()
    gc.collect()
    gc.freeze()  # A full collection would go through every module's objects, and take a frame's whole budget.
    return loop


def _serve(pipe: Connection, outbox: Outbox, loop: LiveLoop) -> None:
    cameras, detector, stopping = WorkerCameras(loop, outbox), loop.models.detector, threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())  # Until now, there was nothing to save.
    outbox.vitals, outbox.oldest_unanswered = cameras.vitals, loop.oldest_unanswered
    outbox.tell(Loaded(detector.description, detector.backend, detector.class_names))
    try:
        while not stopping.is_set():
            if pipe.poll(_TICK_SECONDS):
                outbox.tell(Reply(cameras.serve(pipe.recv())))
            loop.check()
            cameras.finish_the_silent()
    finally:
        cameras.stop_all()
