"""GStreamer pipelines as sources."""

import re
from collections.abc import Iterator, Mapping
from ctypes import byref, c_uint
from itertools import count
from pathlib import Path
from time import monotonic

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.url import hide_passwords
from edge_mot.video import libgst, stream
from edge_mot.video.appsink import DecodedPicture, GstPipeline, PipelineError
from edge_mot.video.source import Source
from edge_mot.video.timing import StreamClock

_VALUE = r"""\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s!]+))"""
_FILE = re.compile(r"\s*filesrc\s[^!]*?\blocation" + _VALUE)
_SECRET = re.compile(r"\b[\w-]*(?:pw|pass|secret|token|key)[\w-]*" + _VALUE)


def version() -> str | None:
    """Such as 1.20.3, or None where GStreamer is not installed."""
    try:
        gst = libgst.load()
    except libgst.NoGStreamerError:
        return None
    parts = [c_uint() for _ in range(4)]
    gst.gst_version(*map(byref, parts))
    return ".".join(str(part.value) for part in parts[:3])


def has_element(name: str) -> bool:
    gst = libgst.load()
    if factory := gst.gst_element_factory_find(name.encode()):
        gst.gst_object_unref(factory)
    return bool(factory)


def is_pipeline(text: str) -> bool:
    return re.match(r"\s*\w+(\s+[\w-]+\s*=.*)?\s*!\s*\w", text, re.DOTALL) is not None


def pipeline_name(pipeline: str) -> str:
    """The first element's name. Any property may be a password."""
    return f"{re.split(r'[ !]', ' '.join(pipeline.split()))[0]} pipeline"


def open_pipeline(pipeline: str, *, fps: float | None = None) -> Source:
    """A pipeline that ends in an `appsink`, or in decoded video, to which one is added.

    One that starts with `filesrc` is a file: every frame is read, once.
    """
    file, name = _FILE.match(pipeline), pipeline_name(pipeline)
    if not re.search(r"!\s*appsink\b", pipeline):
        pipeline += " ! videoconvert ! appsink" + ("" if file else " drop=true")
    try:
        source = PipelineSource(pipeline, name, fps=fps, live=file is None)
    except PipelineError as error:
        raise EdgeMotError(f"cannot read {name}: {error}; try it in gst-launch-1.0") from None
    if decoder := re.search(r"!\s*(\w*dec\w*)", pipeline):
        source.decoder += f" {decoder[1]}"
    source.files = [Path(file[1] or file[2] or file[3])] if file else []
    return source


class PipelineSource(Source):
    """Each frame has its own buffer's time. Opening raises `PipelineError`, with no password in it.

    Once a camera's video has reached the element named `inlet`, opening waits for its next keyframe.
    """

    decoder = "GStreamer"

    def __init__(
        self,
        description: str,
        name: str,
        *,
        fps: float | None,
        live: bool,
        properties: Mapping[str, Mapping[str, str]] | None = None,
        origin: str | None = None,
        inlet: str | None = None,
    ) -> None:
        self._secrets = [value for values in _SECRET.findall(description) for value in values if value]
        try:
            self._pipeline = GstPipeline(description, properties or {}, paced=live, origin=origin)
            try:
                if (first := self._first_sample(inlet if live else None)) is None:
                    raise PipelineError("it ends before its first picture")
            except BaseException:
                self._pipeline.close()
                raise
        except PipelineError as error:
            raise PipelineError(self._public(error)) from None
        super().__init__(name, first.size, fps or first.fps)
        self.held.callback(self._pipeline.close)
        self.live = live
        self._even_times = not live and fps is not None
        # A camera's first frame is not used: building an engine may take minutes.
        self._first = None if live else first

    def _first_sample(self, inlet: str | None) -> DecodedPicture | None:
        try:
            return self._pipeline.read(stream.TIMEOUT_SECONDS)
        except PipelineError:
            if not (inlet and self._pipeline.has_reached(inlet)):
                raise
        return self._pipeline.read(stream.KEYFRAME_SECONDS)  # An element's failure is raised again at once.

    def _frames(self) -> Iterator[Frame]:
        timeline = StreamClock(self.fps)
        for index in count():
            try:
                sample, self._first = self._first or self._pipeline.read(stream.TIMEOUT_SECONDS), None
                if sample is None and self.live:
                    raise PipelineError("the stream has ended")
            except PipelineError as error:
                cause = self._public(error)
                raise EdgeMotError(f"{self.name} stopped after {index} frames: {cause}") from None
            if sample is None:
                return
            stamp = monotonic() if sample.seconds is None and self.live else sample.seconds
            time = index / self.fps if self._even_times else timeline.place(stamp)
            yield Frame(index, time, sample.size, sample.picture)

    def _public(self, error: PipelineError) -> str:
        message = hide_passwords(str(error))
        for secret in self._secrets:
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "…", message)
        return message
