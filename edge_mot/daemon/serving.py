"""The site's main thread: it starts the parts, tends the workers, feeds the watchdog, reloads, and stops."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from edge_mot.analytics.totals import measures_by_place
from edge_mot.config import Site
from edge_mot.config.secrets import conceal
from edge_mot.core.errors import EdgeMotError
from edge_mot.daemon.accounting import Accounting
from edge_mot.daemon.api import CountsApi
from edge_mot.daemon.areas import Areas
from edge_mot.daemon.areas_api import AreasApi
from edge_mot.daemon.cameras import Cameras
from edge_mot.daemon.deployment import Deployment, prepare_deployment
from edge_mot.daemon.editing import PageEdit
from edge_mot.daemon.evidence.part import Evidence
from edge_mot.daemon.headcounts import Headcounts
from edge_mot.daemon.headcounts_api import HeadcountsApi
from edge_mot.daemon.metrics import Metrics
from edge_mot.daemon.notify import notify, watchdog_period
from edge_mot.daemon.parts import Part
from edge_mot.daemon.problem_times import ProblemTimes
from edge_mot.daemon.publishing import Publishing
from edge_mot.daemon.reloading import ReloadRequests
from edge_mot.daemon.service import STUCK_SECONDS, Service
from edge_mot.daemon.shapes_api import ShapesApi
from edge_mot.daemon.signals import Signals
from edge_mot.daemon.web import WebServer
from edge_mot.daemon.webhooks import Webhooks
from edge_mot.outputs.meters import Meters
from edge_mot.outputs.store.batch import Stored
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.store.state import State
from edge_mot.workers.messages import Start
from edge_mot.workers.pool import Plan, Pool
from edge_mot.workers.report import Aside, FrameReport

log = logging.getLogger(__name__)

PARTS: Sequence[Callable[[Service], Part]] = (
    CountsApi,
    ShapesApi,
    AreasApi,
    HeadcountsApi,
    Evidence,
    Metrics,
    Publishing,
    Webhooks,
)

_TICK_SECONDS = 0.1
_ACCOUNTING_SECONDS = 0.25
"""As often as the workers say how their cameras are doing."""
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
        recorder = Recorder(state, deployment.site.retention_days, zone=deployment.site.zone)
        cameras = Cameras(recorder)
        places = cameras, Areas(recorder, cameras.standing), Headcounts(recorder), ProblemTimes(recorder)
        pool = Pool(self._deliver, self._start_camera, self._tick)
        self._service: Service = Service(deployment, recorder, *places, pool, Meters(recorder))
        self._service.parts = [part(self._service) for part in PARTS]
        self._takers = [  # This is done for every frame of every camera, so the others are not called.
            (self._service.faults.guard(part.name), part.take)
            for part in self._service.parts
            if type(part).take is not Part.take
        ]
        recorder.on_stored = self._tell_stored
        self._web = WebServer(deployment.site.http.listen, self._service)
        self._accounting, self._fed_at, self._status = Accounting(self._service), -math.inf, ""
        self._extend_at = math.inf

    def run(self) -> None:
        """Serve until a signal says to stop. Whatever ends it, what has been counted is written first."""
        service, requests = self._service, ReloadRequests()
        try:
            self._configure(service.deployment)
            self._apply(service.deployment, self._prepare(service.deployment))
            host, port = service.deployment.site.http.listen
            host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
            log.info("serving %s; the page is at http://%s:%d", self._describe(), host, port)
            notify("READY=1")
            while True:
                self._tick()
                if requests.take() or self._signals.reload:
                    self._signals.reload = False
                    self._reload()
                    requests.answer(service.reload_error)
                while not service.changes.empty():
                    self._take_change(*service.changes.get())
        except _Stopped:
            log.info("stopping")
        finally:
            requests.close()
            self._stop()

    def _describe(self) -> str:
        plan = self._service.pool.plan
        cameras, workers = (len(plan.places), len(plan.slots)) if plan else (0, 0)
        return f"{cameras} camera{'s' * (cameras != 1)}" + f" in {workers} workers" * (workers > 1)

    def _prepare(self, deployment: Deployment) -> Plan:
        """Workers with the deployment's models loaded. Those that are running go on meanwhile."""
        pool = self._service.pool
        is_new = pool.plan is None or pool.plan.models != deployment.models
        if is_new:
            notify("STATUS=loading the model")
        self._extend_at = -math.inf
        try:
            plan = pool.prepare(deployment.site, deployment.models)
        finally:
            self._extend_at, self._status = math.inf, ""
        if is_new:
            log.info("detector: %s", plan.loaded.description)
        return plan

    def _apply(self, deployment: Deployment, plan: Plan, reopen_ended: bool = True) -> None:
        """Make the cameras what the deployment says. Those that can go on are not disturbed."""
        service, site = self._service, deployment.site
        # A folder that has ended may have grown since.
        ended = [name for name, run in service.cameras.runs.items() if run.has_ended and reopen_ended]
        keys = {camera.name: deployment.opening(camera) for camera in site.camera}
        service.pool.stop_cameras(plan, keys, ended)
        self._accounting.settle()
        for name in service.deployment.sources.keys() - deployment.sources.keys():
            service.cameras.runs.pop(name, None)
        service.class_names = plan.loaded.class_names
        self._configure(deployment)
        service.pool.serve(plan, keys)

    def _configure(self, deployment: Deployment) -> None:
        service, site = self._service, deployment.site
        service.recorder.configure(site)
        service.areas.configure(deployment)
        service.headcounts.configure(deployment)
        service.measures, service.deployment = measures_by_place(site), deployment
        self._each_part(lambda part: part.configure(deployment))

    def _start_camera(self, name: str) -> Start:
        service = self._service
        return service.cameras.start(service.deployment, name, service.areas.start_camera(name))

    def _each_part(self, call: Callable[[Part], None]) -> None:
        for part in self._service.parts:
            with self._service.faults.guard(part.name):
                call(part)

    def _deliver(self, report: FrameReport | Aside) -> None:
        service = self._service
        # First, so that a part has seen an event before it is told that it is stored.
        for guard, take in self._takers:
            with guard:
                take(report)
        with service.camera_faults[report.camera].guard("recording"):
            service.cameras.record(service.deployment.device, report)
        with service.faults.guard("areas"):
            service.areas.take(report)

    def _tell_stored(self, events: Sequence[Stored]) -> None:
        self._each_part(lambda part: part.stored(events))

    def _reload(self) -> None:
        service = self._service
        before = service.deployment.site
        notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            with ExitStack() as on_failure:
                deployment = prepare_deployment(self._path, self._backend)
                if deployment.site.state_dir != before.state_dir:
                    raise EdgeMotError("state_dir: it cannot change while running; restart the service")
                on_failure.callback(service.pool.discard, plan := self._prepare(deployment))
                if deployment.site.http.listen != before.http.listen:
                    self._move_web(before.http.listen, deployment.site.http.listen)
                on_failure.pop_all()
        except Exception as error:  # A fault in what is already running comes again at the next tick.
            service.reload_error = f"the old config is still running: {conceal(str(error))}"
            log.error("reload: %s", service.reload_error)
        else:
            self._apply(deployment, plan)
            service.reload_error = None
            log.info("reloaded %s: %s", self._path, self._describe())
        notify("READY=1")

    def _take_change(self, change: PageEdit, done: Future[Site]) -> None:
        service, plan = self._service, self._service.pool.plan
        assert plan is not None
        if done.set_running_or_notify_cancel():
            try:
                deployment = change.save(service.deployment, self._path, plan.loaded.class_names)
            except Exception as error:
                done.set_exception(error)
                return
            self._apply(deployment, replace(plan, site=deployment.site), reopen_ended=False)
            log.info("%s: its shapes have been changed from the page", change.name)
            done.set_result(deployment.site)

    def _move_web(self, old: tuple[str, int], new: tuple[str, int]) -> None:
        """The old server goes first, since the new address often has the same port."""
        self._web.close()
        self._web.thread.join(2.0)
        try:
            self._web = WebServer(new, self._service)
        except Exception:
            self._web = WebServer(old, self._service)
            raise

    def _tick(self) -> None:
        time.sleep(_TICK_SECONDS)
        if self._signals.stop:
            raise _Stopped
        service, now = self._service, time.monotonic()
        if not service.recorder.thread.is_alive():
            raise RuntimeError("the recorder's thread has died")
        if not self._web.thread.is_alive():
            with service.faults.guard("http"):
                self._web = WebServer(service.deployment.site.http.listen, service)
        service.pool.tend()
        if now >= self._extend_at:  # Building an engine takes minutes, at a start or a reload.
            self._extend_at = now + 10
            notify("EXTEND_TIMEOUT_USEC=120000000")
        if service.pool.plan is None:
            return
        if service.pool.stuck_seconds > _GIVE_UP_SECONDS:  # Under systemd, the watchdog has acted by now.
            raise EdgeMotError(f"a worker has been stuck for {_GIVE_UP_SECONDS:.0f} s, and cannot be killed")
        # A dead camera or a dead worker is no reason to restart, and one that will not die is.
        if now - self._fed_at > watchdog_period() and not service.is_stuck:
            self._fed_at = now
            notify("WATCHDOG=1")
        if now - self._accounting.settled_at >= _ACCOUNTING_SECONDS:
            status = f"tracking {self._accounting.settle()} of {self._describe()}"
            self._each_part(lambda part: part.tick())
            if status != self._status:
                self._status = status
                notify(f"STATUS={status}")

    def _stop(self) -> None:
        service, until = self._service, time.monotonic() + 1.9
        notify("STOPPING=1")
        self._web.close()
        service.pool.close()
        service.areas.close(max(until - time.monotonic() - 0.5, 0.2))
        if not service.recorder.close(until - time.monotonic()):
            log.error("storage: %d events could not be written", service.recorder.waiting)
        self._each_part(lambda part: part.close(max(0.0, min(0.5, until - time.monotonic()))))
