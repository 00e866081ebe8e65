"""What orin.sh runs under qemu. The argument says whether some cores are `offline`, or all `online`."""

import os
import platform
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from edge_mot import track
from edge_mot.cli.main import main
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.folders import cache_folder
from edge_mot.inference import open_detector
from tests.inference import standin, toys

SHARED = Path(os.environ["EDGE_MOT_SHARED"])
VIDEO, MODEL = SHARED / "data/mot15/PETS09-S2L1/video.mp4", SHARED / "models/yolox_nano.onnx"


def people(**options: object) -> int:
    """How many YOLOX-Nano tracks on the video's first frame, which shows three."""
    with closing(
        track(VIDEO, model=MODEL, size=(416, 320), classes="person", cues="none", **options)
    ) as results:
        return len(next(results).tracks)


def with_cores_offline() -> None:
    trial = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); import onnxruntime"
    status = subprocess.run([sys.executable, "-c", trial], capture_output=True, check=False).returncode
    assert status == -signal.SIGABRT, f"ONNX Runtime ended with {status}, so this is no test of its abort"
    print("ONNX Runtime aborts here")

    with pytest.raises(EdgeMotError, match="nvpmodel") as refusal:
        people(backend="onnxruntime")
    print(f"The CPU back end says: {refusal.value}")

    with pytest.MonkeyPatch.context() as patch:
        machine = standin.install(patch)
        assert people() >= 2
        assert len(machine.built) == 2 and list(cache_folder("engines").glob("*.checked"))
        print("YOLOX-Nano reached the builder, passed the first-frame check, and tracked")

        hot = toys.recipe(toys.yolox(Path("hot.onnx"), gain=1000))
        with (
            pytest.raises(EdgeMotError, match="disagrees with TensorRT") as refusal,
            open_detector(hot, frame_size=(128, 64), size=(128, 64)) as detector,
        ):
            toys.detect(detector, toys.scene())
        print(f"An overflow is caught: {refusal.value}")

        assert main(["doctor"]) == 0
        assert not machine.faults, machine.faults
    assert "onnxruntime" not in sys.modules


def with_all_online() -> None:
    assert people() >= 2
    print("YOLOX-Nano tracks on the CPU")


if __name__ == "__main__":
    assert (platform.machine(), sys.version_info[:2]) == ("aarch64", (3, 10))
    {"offline": with_cores_offline, "online": with_all_online}[sys.argv[1]]()
