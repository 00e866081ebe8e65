"""Time what evidence costs on MOT17-04, at 1920×1080, in processor time. Needs the shared data."""

import os
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2

from edge_mot import track
from edge_mot.config.site import validated
from edge_mot.daemon.evidence.archive import open_video
from edge_mot.daemon.evidence.pictures import image_of
from edge_mot.outputs.privacy import PrivacyFilter
from edge_mot.workers.faults import Faults
from edge_mot.workers.stills import ALERT_FPS, Ring, StillMaker

SHARED = Path(os.environ.get("EDGE_MOT_SHARED", Path(__file__).resolve().parents[3] / "shared"))
SEQUENCE, FPS, SECONDS = SHARED / "data/mot17/MOT17-04", 30, 6
CAMERA = {
    "name": "street",
    "line": [{"name": "door", "points": [[0.5, 0], [0.5, 1]]}],
    "alert": [{"name": "entry", "line": "door", "direction": "in"}],
}


class CallersThread(StillMaker):
    """It leaves the making to the benchmark."""

    def start(self):
        pass


def main():
    cv2.setNumThreads(0)
    results = list(islice(track(SEQUENCE, detections=SEQUENCE / "det/det.txt", pixels=True), FPS * SECONDS))
    for pictures in "blurred", "plain":
        site = validated({"camera": [CAMERA], "evidence": {}, "pictures": pictures}, None)
        privacy_filter, offering, making = PrivacyFilter(site, site.camera[0]), 0.0, 0.0
        (ring := Ring(privacy_filter, CallersThread(Faults()))).configure(site, site.camera[0])
        for result in results:
            result.frame.captured = result.time
            privacy_filter.note(result.detected_frame, result.detections)
            started = time.thread_time()
            ring.offer(result)
            offered = time.thread_time()
            ring.make()
            offering, making = offering + offered - started, making + time.thread_time() - offered
        stills = ring.take(-1, SECONDS, None, is_recording=False)
        print(
            f"{pictures}: {1e6 * offering / len(results):.1f} µs a frame on the frame thread; "
            f"{1e3 * making / len(stills):.1f} ms a still, or {making / SECONDS:.1%} of a core; "
            f"{sum(len(still.jpeg) for still in stills) / len(stills) / 1e3:.0f} kB each"
        )
    with tempfile.TemporaryDirectory() as folder:
        started = time.thread_time()
        with open_video(path := Path(folder, "clip.mp4"), (960, 540), ALERT_FPS) as encoder:
            for still in stills:
                encoder.write(image_of(still, still.privacy), still.captured)
        print(f"a clip: {time.thread_time() - started:.2f} s, {path.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    main()
