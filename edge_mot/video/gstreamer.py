"""GStreamer pipelines, through an OpenCV that was built with them, as a Jetson's is."""

import re
from pathlib import Path

from edge_mot.errors import EdgeMotError
from edge_mot.video import stream
from edge_mot.video.camera import CaptureSource
from edge_mot.video.url import escape_password, public_name

# nvvidconv brings the picture out of the decoder's memory; it cannot make three channels itself.
JETSON_DECODER = "nvv4l2decoder enable-max-performance=1 ! nvvidconv ! video/x-raw,format=BGRx"
_TO_OPENCV = "videoconvert ! video/x-raw,format=BGR ! appsink max-buffers=4"
_FILE = re.compile(r"""\s*filesrc\s[^!]*?\blocation\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s!]+))""")


def is_pipeline(text: str) -> bool:
    return re.match(r"\s*\w+(\s+[\w-]+\s*=.*)?\s*!\s*\w", text, re.DOTALL) is not None


def pipeline_name(pipeline: str) -> str:
    """The first element's name. Any property may be a password."""
    return f"{re.split(r'[ !]', ' '.join(pipeline.split()))[0]} pipeline"


def has_gstreamer() -> bool:
    import cv2

    return cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER)


def has_jetson_decoder() -> bool:
    return Path("/etc/nv_tegra_release").exists() and has_gstreamer()


def open_pipeline(pipeline: str, *, fps: float | None = None) -> CaptureSource:
    """A pipeline that ends in an `appsink`, or in decoded video, to which one is added.

    One that starts with `filesrc` is a file: every frame is read, once.
    """
    file = _FILE.match(pipeline)
    if "appsink" not in pipeline:
        pipeline += f" ! {_TO_OPENCV} {'sync=false' if file else 'drop=true'}"
    source = _open(pipeline, None, fps, live=file is None)
    source.files = [Path(file[1] or file[2] or file[3])] if file else []
    return source


def open_rtsp_on_jetson(url: str, *, fps: float | None = None) -> CaptureSource:
    """An H.264 or H.265 camera, through the hardware decoder."""
    location = re.sub(r'(["\\])', r"\\\1", escape_password(url))
    timeout = round(stream.TIMEOUT_SECONDS * 1e6)
    # Over TCP nothing arrives out of order, so there is no reason to hold frames back.
    camera = f'rtspsrc location="{location}" protocols=tcp latency=0 tcp-timeout={timeout}'
    video = "application/x-rtp,media=video ! parsebin"
    return _open(
        f"{camera} ! {video} ! {JETSON_DECODER} ! {_TO_OPENCV} drop=true sync=false", public_name(url), fps
    )


def _open(pipeline: str, name: str | None, fps: float | None, live: bool = True) -> CaptureSource:
    import cv2

    if not has_gstreamer():
        raise EdgeMotError(
            f"OpenCV {cv2.__version__} was built without GStreamer, as pip's always is; "
            "use the system's (python3-opencv, or JetPack's) and uninstall pip's"
        )
    # Its warnings quote the pipeline, password and all.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    limit = round(stream.TIMEOUT_SECONDS * 1000)
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, limit, cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit]
    if tuple(map(int, cv2.__version__.split(".")[:2])) < (4, 7):  # Debian 12's refuses them.
        limits = []
    decoder = re.search(r"!\s*(\w*dec\w*)", pipeline)
    return CaptureSource(
        cv2.VideoCapture(pipeline, cv2.CAP_GSTREAMER, limits),
        name or pipeline_name(pipeline),
        "GStreamer" + (f" {decoder[1]}" if decoder else ""),
        "check the camera and its login, and try the pipeline in gst-launch-1.0",
        fps=fps,
        stamped=True,
        live=live,
    )
