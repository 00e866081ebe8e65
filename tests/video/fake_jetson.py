"""A Jetson's decoding path, with software elements in place of NVIDIA's."""

from edge_mot.video import gstreamer, jetson
from tests.rtsp import missing


def require_gstreamer():
    if not gstreamer.version() or not all(map(gstreamer.has_element, ["rtspsrc", "h264parse", "avdec_h264"])):
        missing("GStreamer, with its base, good, bad and libav plug-ins")


def pretend_jetson(monkeypatch, decoder="avdec_h264"):
    require_gstreamer()
    monkeypatch.setattr(jetson, "is_jetson", lambda: True)
    monkeypatch.setattr(jetson, "DECODER", decoder)
    monkeypatch.setattr(jetson, "CONVERTER", "videoconvert ! videoscale")
    present = gstreamer.has_element
    monkeypatch.setattr(gstreamer, "has_element", lambda name: present(name.split()[0]))
