"""What the daemon's long checks share: the tests' servers, the shared data, and a verdict on each figure."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("EDGE_MOT_SHARED", ROOT.parent / "shared"))
NANO = SHARED / "models/yolox_nano.onnx"
sys.path.append(str(ROOT))

from tests import rtsp  # noqa: E402
from tests.daemon import running  # noqa: E402

__all__ = ["NANO", "ROOT", "SHARED", "Report", "rtsp", "running"]


class Report:
    """Prints each figure with its verdict. `status` is for the shell."""

    def __init__(self) -> None:
        self.status = 0

    def __call__(self, met: bool, figure: str) -> None:
        print(f"{'met   ' if met else 'MISSED'}  {figure}", flush=True)
        self.status |= not met
