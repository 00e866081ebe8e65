"""The first thing that a worker's process runs. It is quick to import, and ties the worker to the site."""

import ctypes
import os
import signal
import sys
from multiprocessing.connection import Connection

_SET_PARENT_DEATH_SIGNAL = 1


def enter(pipe: Connection, site_pid: int, gpu: str | None) -> None:
    """`gpu` is the one that it may use, as CUDA_VISIBLE_DEVICES would name it."""
    if sys.platform == "linux":  # Elsewhere it ends when it finds the pipe closed, unless it is hung.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if os.getppid() != site_pid:
        return
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    from edge_mot.workers.process import work

    # A stalled camera or a stuck GPU would hold up the interpreter's own way out.
    os._exit(work(pipe))
