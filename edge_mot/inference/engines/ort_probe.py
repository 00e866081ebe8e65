"""Whether ONNX Runtime can run here, found out without letting it abort this process."""

import functools
import platform
import subprocess
import sys
from importlib import metadata
from pathlib import Path

_CORES = Path("/sys/devices/system/cpu")
_TRIAL = """
import resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
import onnxruntime, onnxruntime.datasets
onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"))
"""


@functools.cache
def why_onnxruntime_aborts() -> str | None:
    """The cause and the fix, if loading ONNX Runtime would kill the process.

    On Arm, its older releases overrun a table of the cores when some are offline, as a Jetson's default
    power mode leaves them. So on such a machine it is first tried in another process.
    """
    if platform.machine() != "aarch64" or not (_CORES / "present").exists():
        return None
    online, present = ((_CORES / name).read_text().strip() for name in ("online", "present"))
    if online == present or _survives_trial():
        return None
    return (
        f"ONNX Runtime {metadata.version('onnxruntime')} aborts while some cores are offline, and of cores "
        f"{present} only {online} are online: choose a power mode that uses them all (on a Jetson, see "
        "/etc/nvpmodel.conf and run sudo nvpmodel -m NUMBER), or use ONNX Runtime 1.32 or later, which "
        "needs a later Python than JetPack 6's"
    )


def _survives_trial() -> bool:
    try:
        trial = subprocess.run([sys.executable, "-c", _TRIAL], capture_output=True, check=False)
    except OSError:
        return False
    # A failure that is no signal is an exception, which this process can meet in safety.
    return trial.returncode >= 0
