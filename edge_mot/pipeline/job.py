"""One source tracked from start to end: what `edge-mot track` and `edge_mot.track` share."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from os import PathLike
from typing import Any

from edge_mot.config import Site, load_site, with_options
from edge_mot.core.detections import DROPPED_ROWS
from edge_mot.core.detector import Detector
from edge_mot.core.errors import EdgeMotError, say
from edge_mot.core.types import UNKNOWN_SIZE, Image
from edge_mot.cues import CueChoice
from edge_mot.inference.detectors.function import DetectorFunction
from edge_mot.inference.detectors.recorded import RecordedDetector
from edge_mot.pipeline.analysis import Analysis
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models, open_models
from edge_mot.pipeline.own_classes import own_detector
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.every_frame import track_every_frame, track_in_step
from edge_mot.pipeline.schedules.following import Follower
from edge_mot.pipeline.schedules.freshness import MOST_STALE, Freshness
from edge_mot.pipeline.schedules.live import LiveLoop
from edge_mot.pipeline.schedules.simulated import simulate
from edge_mot.video import CameraOptions, Source, open_source
from edge_mot.video.arrays import ArraySource
from edge_mot.video.opening import Location, NoPixelsError, in_hardware, unusable_options
from edge_mot.video.source import BlankSource

AnyDetector = str | PathLike[str] | Detector | DetectorFunction

_MOST_DELAY_MS = 60_000


class Job:
    """An open source, and the description of how to track it. The arguments are those of `track`.

    Making one is quick, and checks the source and the files. The model is loaded only by `results`, so a
    caller can check its outputs before a download or an engine build. `spell` names an option in a message.
    A caller that reads no `Result.frame` turns `keep_detail` off, so that a hardware decoder may scale.
    """

    def __init__(
        self,
        source: Location | Iterable[Image] | None = None,
        model: AnyDetector | None = None,
        *,
        config: str | PathLike[str] | Site | None = None,
        camera: str | None = None,
        detections: str | PathLike[str] | None = None,
        class_names: Sequence[str] | None = None,
        pixels: bool = False,
        keep_detail: bool = True,
        live: bool | None = None,
        simulate_delay_ms: float | None = None,
        report: Callable[[str], None] = say,
        spell: Callable[[str], str] = str,
        **options: Any,
    ) -> None:
        if camera is not None and config is None:
            raise EdgeMotError(f"{spell('camera')} names a camera in the file that {spell('config')} gives")
        site = config if isinstance(config, Site) else Site() if config is None else load_site(config)
        location = source if isinstance(source, str | int | PathLike) else ""
        # The source may be a recording from the config's camera, which is not opened as the camera is. A file
        # of detections replaces the model, and numbers its own classes.
        replaced = ("model", "size", "reid", "classes") if detections is not None else ()
        without = [*unusable_options(location), *replaced]
        model = options.pop("detector", model)  # As `Pipeline` calls it.
        is_own = isinstance(model, Detector) or callable(model)
        options = {**options, "model": None if is_own else model}
        self.site = with_options(site, site.choose_camera(camera, location), options, spell, without)
        self.camera, self._report, self._delay_ms = self.site.camera[0], report, simulate_delay_ms

        self._cues, self._spell, self._dropped_rows = CueChoice(self.site.detector.cues), spell, 0
        self._damaged = 0
        if not isinstance(detections, str | PathLike | None):
            raise EdgeMotError("detections must be a file; rows of your own go to Pipeline.push")
        self._recorded = None if detections is None else RecordedDetector(detections)
        self._detector = self._recorded or (model if isinstance(model, Detector) else None)
        if self._detector is None and callable(model):
            self._detector = own_detector(model, self.site, class_names)
        if self._recorded is not None:
            self._recorded.check_classes(self.site.classes(self.camera))
            if model or options.get("size") or options.get("backend"):
                report("--detections replaces the detector, so no model is loaded")
        if self._detector is not None and not isinstance(model, Detector) and any(self._cues.layers.values()):
            report("the cues that read a model's layers are left out, as there is no model")

        self._keep_detail = keep_detail or pixels
        self.source = self._open(source, pixels or bool(self.site.detector.reid), bool(live))
        self.live = self.source.live if live is None else live
        """Whether frames are answered against the real clock."""
        if simulate_delay_ms is not None:
            in_range = isinstance(simulate_delay_ms, int | float) and 0 <= simulate_delay_ms <= _MOST_DELAY_MS
            if not in_range or self.live or self.source.live:
                self.close()
                fix = "it replays a file, so it goes with neither a camera nor --live"
                fix = fix if in_range else f"it must be from 0 to {_MOST_DELAY_MS} milliseconds"
                raise EdgeMotError(f"{spell('simulate_delay_ms')}: {fix}")
        if not site.camera:
            self.camera = self.camera.model_copy(update={"name": self.source.name})
        models = self.site.detector.model, self.site.detector.reid
        config_file = None if isinstance(config, Site) else config
        self.inputs = [*self.source.files, *models, self.camera.ca_file, detections, config_file]
        """Every file that the job reads."""
        self.analysis = Analysis.of(self.site, self.camera)

    def results(self, backlog: int = 4) -> Generator[Result, None, None]:
        """Track the source. Use the generator, and close it, on one thread.

        When live, up to `backlog` results wait for a slow caller, and older ones are dropped.
        """
        source, report = self.source, self._report
        if not source.states_fps:
            report(f"{source.name} states no frame rate: assuming {source.fps:g} (see {self._spell('fps')})")
        count, saturated, tracked, best = 0, False, False, 0.0
        problem: str | None = None
        freshness, max_age_ms = Freshness(), self.camera.max_age_ms
        with closing(self._live_results(backlog) if self.live else self._file_results()) as results:
            for result in results:
                if not count and result.time_is_assumed and self.camera.ground:
                    report(f"there are no speeds without the true frame rate: give {self._spell('fps')}")
                if (notice := result.picture_notice(problem)) and self.camera.shape_tables():
                    report(notice)
                count, problem = result.index + 1, result.problem
                freshness.note(result, 1 / source.fps, max_age_ms / 1000)
                tracked = tracked or bool(result.tracks)
                if not tracked and result.detections is not None:
                    best = max(best, result.detections.rows[:, 4].max(initial=0))
                if result.detections is not None and result.detections.saturated and not saturated:
                    saturated = True
                    report(
                        f"frame {count} has more candidates than the detector keeps, so objects may be "
                        "missed; choose fewer with --classes"
                    )
                yield result
        if freshness.stale_seconds > MOST_STALE * freshness.seconds and self.camera.shape_tables():
            report(
                f"not keeping up: detections were over {max_age_ms:g} ms old for "
                f"{freshness.stale_seconds / freshness.seconds:.0%} of the time, so the counts miss objects"
            )
        if damaged := self._damaged or self.source.damaged_frames:
            report(f"damaged frames in {source.name}: {damaged}")
        if self._dropped_rows:
            report(f"{DROPPED_ROWS}: {self._dropped_rows}")
        elif best and not tracked:
            report(
                f"nothing was tracked, and the best score was {best:.2f}; if those are real objects, "
                "set a lower high_score under [tracker] in the config"
            )
        if self._recorded is not None and self._recorded.last_frame > count:
            report(
                f"the detections go on to frame {self._recorded.last_frame}, but {source.name} ends at "
                f"frame {count}; do they belong together?"
            )

    def close(self) -> None:
        self.source.close()

    def _file_results(self) -> Generator[Result, None, None]:
        is_users = isinstance(self.source, ArraySource)
        # Between sparse detections, decoding and flow keep the other cores busy.
        in_flight = 2 if self.camera.detect_every == 1 and not is_users else 1
        with open_models(self.site.detector, self._detector, self.source.size, in_flight=in_flight) as models:
            detector, source = models.detector, self._in_hardware(models)
            if notice := source.fallback_notice:
                self._report(notice)
            camera = build_camera(self.site, self.camera, models, source.fps, analysis=self.analysis)
            self._report(detector.description)
            if (delay := self._delay_ms) is not None:
                results = simulate(source, camera, detector, lambda _: delay / 1000, 1 / source.fps)
            elif is_users:
                results = track_in_step(source, camera, detector)
            else:
                results = track_every_frame(source, camera, detector, in_batches=not source.live)
            with closing(results):
                analysed, config = map(camera.analyse, results), self.camera
                has_shapes = config.line or config.zone
                has_late_events = config.ground or config.movements or (has_shapes and not is_users)
                yield from self._with_the_last_events(analysed) if has_late_events else analysed
        if source.fallback_notice and not notice:
            self._report(source.fallback_notice)
        if unmet := camera.names_notice():
            self._report(unmet)
        self._dropped_rows = camera.tracker.dropped_rows

    def _with_the_last_events(self, results: Iterator[Result]) -> Iterator[Result]:
        """One frame behind, so that the last result can have the events that were waiting for more."""
        last, failure = None, None
        try:
            for result in results:
                if last is not None:
                    yield last
                last = result
        except EdgeMotError as error:
            failure = error
        if last is not None:
            last.events += self.analysis.finish()
            yield last
        if failure:
            raise failure

    def _in_hardware(self, models: Models) -> Source:
        decoding = models.decoding(self.camera, self._keep_detail)
        self.source = in_hardware(self.source, decoding, self.camera.fps, CameraOptions.of(self.camera))
        return self.source

    def _live_results(self, backlog: int) -> Generator[Result, None, None]:
        with LiveLoop(self.site.detector, self._detector, self.source.size, report=self._report) as loop:
            self._report(loop.models.detector.description)
            follower = Follower(backlog)
            camera = loop.add(
                self.site,
                self.camera,
                self.source,
                follower.put,
                analysis=self.analysis,
                keep_detail=self._keep_detail,
            )
            yield from follower.results(loop)
            if error := camera.status().error:
                raise EdgeMotError(error)
        self._dropped_rows, self._damaged = camera.dropped_rows, camera.status().damaged

    def _open(self, source: Location | Iterable[Image] | None, pixels: bool, live: bool) -> Source:
        fps, options = self.camera.fps, CameraOptions.of(self.camera)
        if source is None:
            if self._recorded is None:
                raise EdgeMotError(
                    "give a SOURCE to track (a video, a folder, a camera or a URL), or --detections"
                )
            if pixels:
                raise EdgeMotError("a video output or --reid needs a SOURCE, as well as --detections")
            return BlankSource(self._recorded.name, UNKNOWN_SIZE, fps, self._recorded.last_frame)
        if not isinstance(source, str | int | PathLike):
            return ArraySource(source, fps)
        if pixels or self._recorded is None:
            return open_source(source, fps=fps, live=live, options=options, report=self._report)
        if self._cues.needs_pixels:
            with suppress(NoPixelsError):
                return open_source(source, fps=fps, live=live, options=options, report=self._report)
        return open_source(source, fps=fps, pixels=False, options=options)


def track(
    source: Location | Iterable[Image] | None = None, model: AnyDetector | None = None, **keywords: Any
) -> Generator[Result, None, None]:
    """Track a source, and yield a `Result` for every frame. Nothing is opened until the first is asked for.

    Args:
        source: A video file, an image folder, a MOTChallenge folder, a camera number, a URL, a GStreamer
            pipeline, or any iterable of BGR arrays. It may be left out when `detections` is given.
        model: A model's name, an ONNX file, a recipe, "motion", a function from a BGR image to its boxes,
            or a detector that is already open, and stays so. The default is "yolox-s".
        config: A site's TOML file. Its lines and zones give `Result.events`.
        camera: Which of the config's cameras the source shows.
        detections: A MOTChallenge file of boxes, which replaces the model.
        class_names: The names of a function's classes, by their numbers.
        pixels: Decode pictures for `Result.frame` even when no detector or cue needs them.
        live: Answer each frame within a budget, however slow the detector; a file plays at its own pace.
            It is the default for a camera. Frames may then be dropped, and `Result.dropped` counts them.
        simulate_delay_ms: Replay a file as if live, on a simulated clock, with a detector this slow.
        report: Takes each line meant for the user, such as which back end runs. The default prints to stderr.
        **keywords: Any key of the config's [[camera]], [detector] or [tracker], such as `classes`, `size`,
            `fps`, `budget_ms`, `cues` or `lost_seconds`. They win over `config`.

    Raises:
        EdgeMotError: For bad input. A video that is cut short raises after its last good frame.
    """
    with closing(Job(source, model, **keywords)) as job:
        result = None
        with closing(job.results()) as results:
            for result in results:
                yield result
        if job.live and result is not None and (events := job.analysis.finish()):
            yield replace(result, events=events, ended=())
