"""The daemon's main thread: it starts the parts, feeds the watchdog, reloads, and stops."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from edge_mot.config import Site
from edge_mot.config.schema import MAX_CAMERAS
from edge_mot.config.secrets import conceal
from edge_mot.core.errors import EdgeMotError
from edge_mot.daemon.cameras import Cameras
from edge_mot.daemon.clock import ClockWatch
from edge_mot.daemon.deployment import Deployment, prepare_deployment
from edge_mot.daemon.editing import Change
from edge_mot.daemon.metrics import Metrics
from edge_mot.daemon.notify import notify, watchdog_period
from edge_mot.daemon.service import STUCK_SECONDS, Service
from edge_mot.daemon.signals import Signals
from edge_mot.daemon.web import WebServer
from edge_mot.outputs.mqtt import Publisher
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.state import State
from edge_mot.pipeline.schedules.live import LiveLoop

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_LONGEST_LOAD_SECONDS = 3600.0
_GIVE_UP_SECONDS = 4 * STUCK_SECONDS


class _Stopped(BaseException):
    """The way out, once SIGTERM or Ctrl-C has come."""


class Daemon:
    """The main thread's work. Making one checks the config, and takes the state and the port."""

    def __init__(self, path: Path, backend: str | None, signals: Signals) -> None:
        self._path, self._backend, self._signals = path, backend, signals
        deployment = prepare_deployment(path, backend)
        notify("EXTEND_TIMEOUT_USEC=1800000000")  # Repairing a large state on a slow card takes minutes.
        state = State(deployment.site.state_dir, deployment.device)
        self._service = Service(
            deployment,
            Recorder(state, deployment.site.retention_days, zone=deployment.site.zone),
            ClockWatch(state.meta("written")),
        )
        self._metrics = Metrics(self._service)
        self._web = WebServer(deployment.site.http.listen, self._service, self._metrics)
        self._cameras = Cameras(self._service, self._metrics, self._together)
        self._ticked, self._fed, self._status = time.monotonic(), 0.0, ""

    def run(self) -> None:
        """Serve until a signal says to stop. Whatever ends it, what has been counted is written first."""
        service = self._service
        try:
            self._connect_broker(service.deployment)
            self._cameras.apply(service.deployment, self._load(service.deployment))
            host, port = service.deployment.site.http.listen
            host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
            log.info("serving %s; the page is at http://%s:%d", self._cameras, host, port)
            notify("READY=1")
            while True:
                self._tick()
                if self._signals.reload:
                    self._signals.reload = False
                    self._reload()
                while not service.changes.empty():
                    self._take_change(*service.changes.get())
        except _Stopped:
            log.info("stopping")
        finally:
            self._stop()

    def _together(self, jobs: Sequence[Callable[[], None]]) -> None:
        """Run jobs that may each wait for a stalled camera. A signal to stop does not wait for them."""
        pool = ThreadPoolExecutor(max(1, len(jobs)))
        futures = [pool.submit(job) for job in jobs]
        pool.shutdown(wait=False)
        while wait(futures, _TICK_SECONDS).not_done:
            if self._signals.stop:
                raise _Stopped
        for future in futures:
            future.result()

    def _load(self, deployment: Deployment) -> LiveLoop:
        """A loop with the deployment's models loaded. One that is already running goes on meanwhile."""
        running, before = self._service.loop, self._service.deployment
        if running and deployment.models == before.models:
            return running
        with ExitStack() as on_failure:
            loop = LiveLoop(
                deployment.site.detector,
                cameras=MAX_CAMERAS,
                report=partial(log.warning, "camera %s"),
            )
            on_failure.callback(lambda: None if self._signals.stop else loop.close())
            started = extended = time.monotonic()
            notify("STATUS=loading the model", "EXTEND_TIMEOUT_USEC=120000000")
            while not loop.wait_ready(0):
                self._tick()
                if self._ticked - started > _LONGEST_LOAD_SECONDS:
                    raise EdgeMotError("the model has not loaded in an hour: try edge-mot build")
                if self._ticked - extended > 10:  # A first engine build takes minutes.
                    extended = self._ticked
                    notify("EXTEND_TIMEOUT_USEC=120000000")
            on_failure.pop_all()
        log.info("detector: %s", loop.description)
        self._status = ""
        return loop

    def _connect_broker(self, deployment: Deployment) -> None:
        service = self._service
        if deployment.broker == (service.publisher and service.publisher.broker):
            return
        if service.publisher:
            service.publisher.close(2.0)
        service.publisher = publisher = (
            Publisher(
                deployment.broker,
                service.recorder,
                service.retained,
                service.faults.guard,
                service.announcements,
            )
            if deployment.broker
            else None
        )
        service.recorder.on_written = publisher.wake if publisher else lambda: None

    def _reload(self) -> None:
        service = self._service
        before = service.deployment.site
        notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            with ExitStack() as on_failure:
                deployment = prepare_deployment(self._path, self._backend)
                if deployment.site.state_dir != before.state_dir:
                    raise EdgeMotError("state_dir: it cannot change while running; restart the service")
                loop = self._load(deployment)
                if loop is not service.loop:
                    on_failure.callback(loop.close)
                if deployment.site.http.listen != before.http.listen:
                    self._move_web(before.http.listen, deployment.site.http.listen)
                on_failure.pop_all()
        except Exception as error:  # A fault in what is already running comes again at the next tick.
            service.reload_error = f"the old config is still running: {conceal(str(error))}"
            log.error("reload: %s", service.reload_error)
        else:
            self._cameras.apply(deployment, loop)
            self._connect_broker(deployment)
            service.reload_error = None
            log.info("reloaded %s: %s", self._path, self._cameras)
        notify("READY=1")

    def _take_change(self, change: Change, done: Future[Site]) -> None:
        service = self._service
        assert service.loop is not None
        if done.set_running_or_notify_cancel():
            try:
                deployment = change.save(service.deployment, self._path, service.loop.class_names)
            except Exception as error:
                done.set_exception(error)
                return
            self._cameras.apply(deployment, service.loop)
            log.info("camera %s: its shapes have been changed from the page", change.camera)
            done.set_result(deployment.site)

    def _move_web(self, old: tuple[str, int], new: tuple[str, int]) -> None:
        """The old server goes first, since the new address often has the same port."""
        self._web.close()
        self._web.thread.join(2.0)
        try:
            self._web = WebServer(new, self._service, self._metrics)
        except Exception:
            self._web = WebServer(old, self._service, self._metrics)
            raise

    def _tick(self) -> None:
        time.sleep(_TICK_SECONDS)
        if self._signals.stop:
            raise _Stopped
        service, now = self._service, time.monotonic()
        elapsed, self._ticked = now - self._ticked, now
        if not service.recorder.thread.is_alive():
            raise RuntimeError("the recorder's thread has died")
        if not self._web.thread.is_alive():
            with service.faults.guard("http"):
                self._web = WebServer(service.deployment.site.http.listen, service, self._metrics)
        service.clock.look()
        if service.loop is None:
            return
        service.loop.check()
        if service.loop.busy_seconds > _GIVE_UP_SECONDS:  # Under systemd, the watchdog has acted by now.
            raise EdgeMotError(f"the detector has been stuck for {_GIVE_UP_SECONDS:.0f} s")
        tracked = self._cameras.account(elapsed)
        # A dead camera is no reason to restart, and a stuck engine is.
        if now - self._fed > watchdog_period() and not service.is_stuck:
            self._fed = now
            notify("WATCHDOG=1")
        if (status := f"tracking {tracked} of {self._cameras}") != self._status:
            self._status = status
            notify(f"STATUS={status}")

    def _stop(self) -> None:
        service, until = self._service, time.monotonic() + 1.6
        notify("STOPPING=1")
        self._web.close()
        if service.loop:
            service.loop.close()
            self._cameras.finish()
        if not service.recorder.close(until - time.monotonic()):
            log.error("storage: %d events could not be written", service.recorder.waiting)
        if service.publisher:
            service.publisher.close(min(0.5, until - time.monotonic()))
