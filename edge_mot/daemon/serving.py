"""The daemon's main thread: it starts the parts, feeds the watchdog, reloads, and stops."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from edge_mot.analytics import Event
from edge_mot.config.schema import CameraTable
from edge_mot.config.secrets import conceal
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Size
from edge_mot.daemon.clock import ClockWatch
from edge_mot.daemon.metrics import Metrics
from edge_mot.daemon.notify import notify, watchdog_period
from edge_mot.daemon.plan import Plan, make_plan
from edge_mot.daemon.service import STUCK_SECONDS, Site
from edge_mot.daemon.signals import Signals
from edge_mot.daemon.station import Station
from edge_mot.daemon.web import WebServer
from edge_mot.inference import class_indices
from edge_mot.outputs.mqtt import Publisher
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.state import State
from edge_mot.pipeline import Camera, LiveLoop, Result
from edge_mot.tracking import Tracker

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_LONGEST_LOAD_SECONDS = 3600.0
_GIVE_UP_SECONDS = 4 * STUCK_SECONDS


class _Stopped(BaseException):
    """SIGTERM or Ctrl-C has come."""


class Daemon:
    """Making one checks the config, and takes the state and the port."""

    def __init__(self, path: Path, backend: str | None, signals: Signals) -> None:
        self._path, self._backend, self._signals = path, backend, signals
        plan = make_plan(path, backend)
        state = State(plan.config.state_dir)
        self._visits = state.visits()
        self._site = Site(
            plan, Recorder(state, plan.config.retention_days), ClockWatch(state.meta("written"))
        )
        self._metrics = Metrics(self._site)
        self._web = WebServer(plan.config.http.listen, self._site, self._metrics)
        self._running: dict[str, object] = {}  # For each camera, all that it cannot change without a restart.
        self._ticked, self._fed, self._status = time.monotonic(), 0.0, ""

    def run(self) -> None:
        """Serve until a signal says to stop. Whatever ends it, what has been counted is written first."""
        site = self._site
        try:
            self._connect_broker(site.plan)
            self._apply(site.plan, self._load(site.plan))
            host, port = site.plan.config.http.listen
            host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
            log.info("serving %s; the page is at http://%s:%d", self._cameras, host, port)
            notify("READY=1")
            while True:
                self._tick()
                if self._signals.reload:
                    self._signals.reload = False
                    self._reload()
        except _Stopped:
            log.info("stopping")
        finally:
            self._stop()

    @property
    def _cameras(self) -> str:
        return f"{len(self._running)} camera{'s' * (len(self._running) != 1)}"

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

    def _load(self, plan: Plan) -> LiveLoop:
        """A loop with the plan's models loaded. One that is already running goes on meanwhile."""
        running, before = self._site.loop, self._site.plan
        if running and (plan.models, plan.model_contents) == (before.models, before.model_contents):
            return running
        with ExitStack() as on_failure:
            loop = LiveLoop(plan.models, report=partial(log.warning, "camera %s"))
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

    def _apply(self, plan: Plan, loop: LiveLoop) -> None:
        """Make the cameras what the plan says. New lines and zones alone do not interrupt one."""
        site, config = self._site, plan.config
        if site.loop is not loop and site.loop is not None:
            self._together([site.loop.close])
            self._running = {}
        wanted = {
            camera.name: (
                plan.sources[camera.name],
                config.classes(camera),
                plan.tracker,
                camera.model_dump(exclude={"line", "zone", "anchor"}),
            )
            for camera in config.camera
        }
        changed = [name for name in self._running if self._running[name] != wanted.get(name)]
        self._together([partial(loop.remove, name) for name in changed])
        for name in changed:
            del self._running[name]
        for name in site.plan.sources.keys() - wanted.keys():
            self._metrics.forget(name)
            site.stations[name].latest = None
        site.plan, site.recorder.retention_days = plan, config.retention_days
        for camera in config.camera:
            if camera.name not in site.stations:
                site.stations[camera.name] = Station(self._visits.pop(camera.name, []), self._pass_on)
            starting = camera.name not in self._running
            site.stations[camera.name].count(config.shapes(camera), restart=starting)
            if starting:
                loop.add(self._camera(camera, loop))
                self._running[camera.name] = wanted[camera.name]
        site.loop = loop

    def _camera(self, table: CameraTable, loop: LiveLoop) -> Camera:
        site = self._site
        config = site.plan.config
        classes, settings = config.classes(table), site.plan.tracker

        def tracker(fps: float, size: Size) -> Tracker:
            return Tracker(fps, size, first_id=site.recorder.first_id(table.name), **settings)

        return Camera(
            table.name,
            site.plan.sources[table.name],
            site.stations[table.name].on_result,
            tracker,
            budget=table.budget_ms and table.budget_ms / 1000,
            classes=None if classes is None else class_indices(classes, loop.class_names),
            region=config.region(table),
            detect_every=table.detect_every,
            fps=table.fps,
            options=config.camera_options(table),
        )

    def _pass_on(self, result: Result, events: list[Event]) -> None:
        site = self._site
        site.recorder.record(
            site.plan.config.device, result.camera, events, int(result.tracks.ids.max(initial=0))
        )
        self._metrics.observe(result)
        if publisher := site.publisher:
            publisher.offer(result)

    def _connect_broker(self, plan: Plan) -> None:
        site = self._site
        if plan.broker == (site.publisher and site.publisher.broker):
            return
        if site.publisher:
            site.publisher.close(2.0)
        site.publisher = publisher = (
            Publisher(plan.broker, site.recorder, site.retained) if plan.broker else None
        )
        site.recorder.on_written = publisher.wake if publisher else lambda: None

    def _reload(self) -> None:
        site = self._site
        before = site.plan.config
        notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            with ExitStack() as on_failure:
                plan = make_plan(self._path, self._backend)
                if plan.config.state_dir != before.state_dir:
                    raise EdgeMotError("state_dir: it cannot change while running; restart the service")
                loop = self._load(plan)
                if loop is not site.loop:
                    on_failure.callback(loop.close)
                if plan.config.http.listen != before.http.listen:
                    self._move_web(before.http.listen, plan.config.http.listen)
                on_failure.pop_all()
        except Exception as error:  # A fault in what is already running comes again at the next tick.
            site.reload_error = f"the old config is still running: {conceal(str(error))}"
            log.error("reload: %s", site.reload_error)
        else:
            self._apply(plan, loop)
            self._connect_broker(plan)
            site.reload_error = None
            log.info("reloaded %s: %s", self._path, self._cameras)
        notify("READY=1")

    def _move_web(self, old: tuple[str, int], new: tuple[str, int]) -> None:
        """The old server goes first, since the new address often has the same port."""
        self._web.close()
        self._web.thread.join(2.0)
        try:
            self._web = WebServer(new, self._site, self._metrics)
        except Exception:
            self._web = WebServer(old, self._site, self._metrics)
            raise

    def _tick(self) -> None:
        time.sleep(_TICK_SECONDS)
        if self._signals.stop:
            raise _Stopped
        site, now = self._site, time.monotonic()
        elapsed, self._ticked = now - self._ticked, now
        for part in (site.recorder, site.publisher, self._web):
            if part is not None and not part.thread.is_alive():
                raise RuntimeError(f"the {part.thread.name} thread has died")
        site.clock.look()
        if site.loop is None:
            return
        site.loop.check()
        if site.loop.busy_seconds > _GIVE_UP_SECONDS:  # Under systemd, the watchdog has acted by now.
            raise EdgeMotError(f"the detector has been stuck for {_GIVE_UP_SECONDS:.0f} s")
        tracked = site.tracked()
        for name in self._running:
            site.recorder.tracked(name, site.stations[name].shapes, elapsed if name in tracked else 0.0)
        # A dead camera is no reason to restart, and a stuck engine is.
        if now - self._fed > watchdog_period() and not site.is_stuck:
            self._fed = now
            notify("WATCHDOG=1")
        if (status := f"tracking {len(tracked)} of {self._cameras}") != self._status:
            self._status = status
            notify(f"STATUS={status}")

    def _stop(self) -> None:
        site, until = self._site, time.monotonic() + 1.6
        notify("STOPPING=1")
        self._web.close()
        if site.loop:
            site.loop.close()
        if not site.recorder.close(until - time.monotonic()):
            log.error("storage: %d events could not be written", site.recorder.waiting)
        if site.publisher:
            site.publisher.close(min(0.5, until - time.monotonic()))
