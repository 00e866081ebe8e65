"""A Jetson's decoding path, with software elements in place of NVIDIA's."""

from itertools import islice

from edge_mot import EdgeMotError
from edge_mot.video import gstreamer, jetson
from edge_mot.video.gstreamer import PipelineSource
from tests.rtsp import missing

# What nvv4l2decoder's sink pad takes of these two, by gstv4l2videodec.c in NVIDIA's gst-nvvideo4linux2.
DECODER_TAKES = ";".join(f"video/x-{c},stream-format=byte-stream,alignment=au" for c in ("h264", "h265"))


def require_gstreamer():
    if not gstreamer.version() or not all(map(gstreamer.has_element, ["rtspsrc", "h264parse", "avdec_h264"])):
        missing("GStreamer, with its base, good, bad and libav plug-ins")


def pretend_jetson(monkeypatch, decoder="avdec_h264"):
    require_gstreamer()
    monkeypatch.setattr(jetson, "is_jetson", lambda: True)
    monkeypatch.setattr(jetson, "DECODER", decoder)
    monkeypatch.setattr(jetson, "CONVERTER", "videoconvert ! videoscale")
    source = gstreamer.PipelineSource

    def with_nvidias_caps(pipeline, *arguments, **keys):
        strict = f'capsfilter name=inlet caps="{DECODER_TAKES}" ! {jetson.DECODER} name=decoder'
        pipeline = pipeline.replace("! decoder.", "! inlet.").replace(
            f"{jetson.DECODER} name=decoder", strict
        )
        return source(pipeline, *arguments, **keys)

    monkeypatch.setattr(gstreamer, "PipelineSource", with_nvidias_caps)
    present = gstreamer.has_element
    monkeypatch.setattr(gstreamer, "has_element", lambda name: present(name.split()[0]))


def give_up(monkeypatch):
    """The decoder fails after five pictures."""
    real = PipelineSource._frames

    def frames(source):
        yield from islice(real(source), 5)
        raise EdgeMotError("it has failed")

    monkeypatch.setattr(PipelineSource, "_frames", frames)
