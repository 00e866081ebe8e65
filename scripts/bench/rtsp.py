"""`edge-mot bench` on RTSP: PETS09 at 640×360 and 15 fps, served on loopback by mediamtx and ffmpeg.

Further arguments go to the bench, such as `--seconds 60`.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline import SHARED

from edge_mot.cli.main import main

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from tests.rtsp import RtspServer, camera_clip

    with TemporaryDirectory() as scratch, RtspServer(scratch) as server:
        clip = camera_clip(Path(scratch, "a.mp4"), SHARED / "data/mot15/PETS09-S2L1/video.mp4", seconds=20)
        model = [
            "--model",
            str(SHARED / "models/yolox_nano.onnx"),
            "--size",
            "640x384",
            "--classes",
            "person",
        ]
        sys.exit(main(["bench", server.publish("street", clip), *model, *sys.argv[1:]]))
