"""The site's workers: it gives them their cameras, and starts again any that ends."""

import logging
import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from edge_mot.config import Site
from edge_mot.core.closing import Closing
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Size
from edge_mot.pipeline.schedules.status import CameraStatus
from edge_mot.workers.messages import (
    AcceptView,
    Answer,
    GetPicture,
    GetStills,
    Launch,
    Loaded,
    Request,
    RunCameras,
    Start,
    StopCameras,
)
from edge_mot.workers.ordering import Ordering
from edge_mot.workers.planning import Machine, place_cameras
from edge_mot.workers.report import Aside, FrameReport
from edge_mot.workers.stills import Still
from edge_mot.workers.worker import Worker

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE, _STEADY_SECONDS = 0.25, 30.0, 60.0
_STOPPING_SECONDS, _ANSWERING_SECONDS = 1.3, 4.0
_ASKING_SECONDS = 2.0
USUAL_FRAME = 1280, 720
"""The network's default size is shaped to suit this, since the daemon loads it before any camera answers."""


@dataclass(eq=False)
class Slot:
    """The place of one worker, and of those that follow it."""

    launch: Launch
    gpu: str | None
    worker: Worker
    cameras: dict[str, object] = field(default_factory=dict)
    """Those that the worker has been told to run, each with its key."""
    restarts: int = 0
    last_failure: str | None = None
    started: float = field(default_factory=time.monotonic)
    pause: float = _FIRST_PAUSE
    restart_at: float | None = None
    """When its worker, which has ended, is to be replaced."""

    @property
    def problem(self) -> str | None:
        if self.worker.is_running:
            return "it does not answer" if self.worker.is_silent else None
        return self.worker.failure or self.last_failure


@dataclass(frozen=True)
class Plan:
    """Workers that have loaded a site's models, and the place of each of its cameras among them."""

    site: Site
    models: object
    slots: Sequence[Slot]
    places: Mapping[str, int]
    loaded: Loaded


class Pool(Closing):
    """The workers. One lasting thread drives them, and any may ask about a camera.

    A change goes through `prepare`, `stop_cameras` and `serve`.

    `deliver` gets every report, in the order of capture. `start_of` says how a camera begins, and is called
    when all of its earlier reports have been delivered. `pause` is called throughout a wait, and may raise.
    """

    def __init__(
        self,
        deliver: Callable[[FrameReport | Aside], None],
        start_of: Callable[[str], Start],
        pause: Callable[[], None] = lambda: time.sleep(0.05),
        frame_size: Size = USUAL_FRAME,
    ) -> None:
        self.plan: Plan | None = None
        self._start_of, self._pause, self._frame_size = start_of, pause, frame_size
        self._ordering = Ordering(deliver)
        self._keys: Mapping[str, object] = {}
        self._workers: list[Worker] = []
        """All whose processes may be there."""
        self._last_stop = -math.inf
        self._is_changing = False

    @property
    def stuck_seconds(self) -> float:
        """For how long a worker has outlived its killing, as one that waits for a hung GPU does."""
        killed = [worker.killed_at for worker in self._workers if worker.ended_at is None]
        return time.monotonic() - min(filter(None, killed), default=math.inf) if any(killed) else 0.0

    def prepare(self, site: Site, models: object = None) -> Plan:
        """Start the workers that a site lacks, and wait for them to load. Those that run go on meanwhile.

        `models` is all that the loaded models depend on: if it has changed, every worker is new.
        """
        machine, names, old = Machine.for_detector(site.detector), [c.name for c in site.camera], self.plan
        kept = old if old and old.models == models else None
        before = kept.places if kept and kept.site.workers == site.workers else {}
        count = max([machine.workers_of(site), *(before[name] + 1 for name in names if name in before)])
        slots, launch = (
            list(kept.slots[:count]) if kept else [],
            Launch(site.detector, self._frame_size, count),
        )
        with ExitStack() as on_failure:
            new = []
            for number in range(len(slots), count):
                new.append(worker := self._spawn(launch, gpu := machine.gpu_of(number)))
                on_failure.callback(worker.kill, "it is not needed")
                slots.append(Slot(launch, gpu, worker))
                if (
                    number == 0
                ):  # It may have a model to download and an engine to build, which the rest reuse.
                    self._wait_for_loading(new)
            self._wait_for_loading(new)
            on_failure.pop_all()
        loaded = kept.loaded if kept else new[0].loaded
        assert loaded is not None
        return Plan(site, models, slots, place_cameras(names, count, before), loaded)

    def discard(self, plan: Plan) -> None:
        """End the workers of a plan that the one being served does not have."""
        for slot in plan.slots:
            if not self.plan or slot not in self.plan.slots:
                slot.worker.kill("it is not needed")

    def stop_cameras(self, plan: Plan, keys: Mapping[str, object], also: Collection[str] = ()) -> None:
        """Stop those that the plan lacks or moves, or whose keys have changed, and deliver their reports.

        A key is all that a camera cannot change while it runs. None starts again until `serve`.
        """
        self._is_changing, answers = True, {}
        for slot in self.plan.slots if self.plan else ():
            wanted = {name: keys[name] for name, number in plan.places.items() if plan.slots[number] is slot}
            staying = {
                name: key
                for name, key in slot.cameras.items()
                if (name, key) in wanted.items() and name not in also
            }
            if staying != slot.cameras:
                going = [name for name in slot.cameras if name not in staying]
                answers[slot.worker] = slot.worker.ask(StopCameras(going))
                slot.cameras = staying
        until = time.monotonic() + _ANSWERING_SECONDS
        while late := [worker for worker, answer in answers.items() if not answer.done()]:
            for worker in late if time.monotonic() > until else ():  # The others' cameras wait for it.
                worker.kill("it did not stop its cameras when asked")
            self._pause()
        self._last_stop = time.monotonic() if answers else self._last_stop
        while self._ordering.delivered_until < self._last_stop:
            self._pause()
            self._ordering.release()

    def serve(self, plan: Plan, keys: Mapping[str, object]) -> None:
        """Start the plan's cameras that do not run, and give the others their new settings."""
        old, self.plan, self._keys, self._is_changing = self.plan, plan, keys, False
        if old:
            self.discard(old)
        for number, slot in enumerate(plan.slots):
            self._run(plan, number, slot, has_news=True)

    def tend(self) -> None:
        """Replace the workers that have ended, and start their cameras. Call it several times a second."""
        self._ordering.release()
        self._workers = [worker for worker in self._workers if worker.ended_at is None]
        if self.plan is None or self._is_changing:
            return
        for number, slot in enumerate(self.plan.slots):
            if slot.worker.ended_at is not None:
                self._replace(number, slot, slot.worker.ended_at)
            self._run(self.plan, number, slot)

    def slot_of(self, camera: str) -> Slot | None:
        plan = self.plan
        return plan.slots[plan.places[camera]] if plan and camera in plan.places else None

    def status(self, camera: str) -> CameraStatus | None:
        """As its worker last told, with the time since then. None until it has."""
        slot = self.slot_of(camera)
        vitals = slot.worker.vitals if slot and slot.worker.is_running else None
        if vitals is None or (status := vitals.cameras.get(camera)) is None:
            return None
        idle = status.idle_seconds
        return status if idle is None else replace(status, idle_seconds=idle + time.monotonic() - vitals.time)

    def picture(self, camera: str) -> bytes | None:
        """A camera's picture and tracks as JSON, if its worker can give them."""
        answer = self._ask_about(camera, GetPicture(camera))
        return answer if isinstance(answer, bytes) else None

    def stills(self, request: GetStills) -> list[Still]:
        """Oldest first. There are none if the camera's worker cannot give them."""
        answer = self._ask_about(request.camera, request)
        return answer if isinstance(answer, list) else []

    def accept(self, camera: str) -> bool:
        """Take a camera's present view for the right one. Returns whether its worker has done so."""
        return self._ask_about(camera, AcceptView(camera)) is not None

    def close(self) -> None:
        """End every worker, within a second and a half, and deliver their last reports."""
        until = time.monotonic() + _STOPPING_SECONDS
        for worker in self._workers:
            worker.stop()
        for worker in self._workers:
            worker.join(until - time.monotonic())
            if worker.is_running:
                log.error("a worker did not stop in time, so the events that it was holding are lost")
            worker.kill("the site has stopped")
        for worker in self._workers:
            worker.join(until + 0.1 - time.monotonic())
            self._ordering.forget(worker)

    def _ask_about(self, camera: str, request: Request) -> Answer:
        if self.status(camera) is None or (slot := self.slot_of(camera)) is None:
            return None
        answer = slot.worker.ask(request)
        return answer.result() if wait([answer], _ASKING_SECONDS).done else None

    def _spawn(self, launch: Launch, gpu: str | None) -> Worker:
        self._workers = [*self._workers, worker := Worker(launch, gpu, self._ordering)]
        return worker

    def _wait_for_loading(self, workers: Sequence[Worker]) -> None:
        while not all(worker.loaded for worker in workers):
            for worker in workers:
                if worker.failure:
                    raise EdgeMotError(worker.failure)
            self._pause()

    def _replace(self, number: int, slot: Slot, ended_at: float) -> None:
        if slot.restart_at is None:
            log.error("worker %d: %s; starting it again", number + 1, slot.worker.failure)
            # One that fails by itself, again and again, would keep a core busy with loading.
            fails_often = slot.worker.has_failed_by_itself and ended_at - slot.started < _STEADY_SECONDS
            slot.pause = min(2 * slot.pause, _LONGEST_PAUSE) if fails_often else _FIRST_PAUSE
            slot.cameras, slot.last_failure, slot.restart_at = {}, slot.worker.failure, ended_at + slot.pause
            self._last_stop = max(self._last_stop, ended_at)
        if (now := time.monotonic()) >= slot.restart_at:
            slot.worker = self._spawn(slot.launch, slot.gpu)
            slot.started, slot.restarts, slot.restart_at = now, slot.restarts + 1, None

    def _run(self, plan: Plan, number: int, slot: Slot, has_news: bool = False) -> None:
        """Start those of a slot's cameras that do not run. With `has_news`, the others get their settings."""
        if not slot.worker.is_running:
            return
        own = [camera for camera in plan.site.camera if plan.places[camera.name] == number]
        if self._ordering.delivered_until < self._last_stop:
            own = [camera for camera in own if camera.name in slot.cameras]
        starts = {
            camera.name: self._start_of(camera.name) for camera in own if camera.name not in slot.cameras
        }
        if starts or has_news:
            slot.cameras = {camera.name: self._keys[camera.name] for camera in own}
            slot.worker.ask(RunCameras(plan.site.model_copy(update={"camera": own}), starts))
