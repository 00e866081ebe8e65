"""Which back end runs, and what is said when a GPU cannot be used."""

import dataclasses
import sys

import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference import open_detector
from edge_mot.inference.engines import gpu, nvidia
from edge_mot.inference.engines.backends import choose_backend

WAY_ROUND = ".*--backend onnxruntime"


class Driver:
    """libcuda, as ctypes shows it."""

    def __init__(self, status=0):
        self.cuInit = lambda flags: status
        self.cuDeviceGet = lambda device, number: 0
        self.cuDeviceGetName = lambda name, length, device: self._give(name, b"Orin")
        self.cuDeviceGetAttribute = lambda out, which, device: self._give(out._obj, {75: 8, 76: 7}[which])
        self.cuDriverGetVersion = lambda out: self._give(out._obj, 12060)

    def _give(self, out, value):
        out.value = value
        return 0


@pytest.fixture
def computer(monkeypatch, tmp_path):
    def set_up(*, card=None, jetson=False, driver=None):
        def load():
            if driver is None:
                raise OSError("libcuda.so.1: cannot open shared object file")
            return driver

        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
        monkeypatch.setattr(gpu, "_load_driver", load)
        monkeypatch.setattr(gpu, "_PCI_DEVICES", tmp_path / "pci")
        monkeypatch.setattr(
            "edge_mot.core.machine.JETSON_RELEASE", tmp_path if jetson else tmp_path / "absent"
        )
        if card:
            (slot := tmp_path / "pci" / "0000:01:00.0").mkdir(parents=True)
            (slot / "vendor").write_text(f"{card[0]}\n")
            (slot / "class").write_text(f"{card[1]}\n")

    return set_up


GEFORCE, INTEL_GRAPHICS, NVIDIA_BRIDGE = (
    ("0x10de", "0x030000"),
    ("0x8086", "0x030000"),
    ("0x10de", "0x060400"),
)


@pytest.mark.parametrize(
    "parts",
    [{}, {"card": INTEL_GRAPHICS}, {"card": NVIDIA_BRIDGE}, {"driver": Driver(100)}, {"driver": Driver(34)}],
)
def test_with_no_gpu_the_cpu_runs(computer, parts):
    computer(**parts)
    assert choose_backend(None) == "onnxruntime"
    with pytest.raises(EdgeMotError, match=f"there is none{WAY_ROUND}"):
        choose_backend("tensorrt")


@pytest.mark.parametrize(
    ("parts", "fix"),
    [
        ({"card": GEFORCE}, "not its driver: install it"),
        ({"jetson": True}, "apt install nvidia-jetpack"),
        ({"card": GEFORCE, "driver": Driver(100)}, "nvidia-smi"),
        ({"card": GEFORCE, "driver": Driver(803)}, "reboot"),
        ({"jetson": True, "driver": Driver(801)}, "groups video and render"),
    ],
)
def test_an_unusable_gpu_is_an_error_that_names_the_fix(computer, parts, fix):
    computer(**parts)
    with pytest.raises(EdgeMotError, match=fix + WAY_ROUND):
        choose_backend(None)
    assert choose_backend("onnxruntime") == "onnxruntime"


def test_the_driver_describes_the_gpu_unless_it_is_hidden(computer, monkeypatch):
    computer(jetson=True, driver=Driver())
    assert gpu.find_gpu() == gpu.Gpu("Orin", (8, 7), (12, 6))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert gpu.find_gpu() is None


@pytest.mark.parametrize(
    ("capability", "cuda", "jetson", "fix"),
    [
        ((8, 7), (12, 6), True, "python3-libnvinfer.*--system-site-packages"),
        ((8, 9), (13, 0), False, "pip install tensorrt-rtx;"),
        ((9, 0), (13, 0), False, "pip install 'tensorrt<12';"),
        ((8, 9), (12, 4), False, "pip install 'tensorrt-cu12<12';"),
        ((7, 5), (13, 0), False, "pip install tensorrt-rtx;"),
        ((7, 0), (13, 0), False, r"pip install 'tensorrt-cu12==10\.4\.\*'"),
        ((6, 1), (13, 0), False, "has dropped.*would not help: use a GTX 16"),
        ((7, 2), (11, 4), True, "has dropped.*would not help: use an Orin"),
    ],
)
def test_a_missing_tensorrt_names_the_one_to_install(machine, monkeypatch, capability, cuda, jetson, fix):
    machine.gpu = dataclasses.replace(machine.gpu, capability=capability, cuda_version=cuda)
    monkeypatch.setattr(nvidia, "is_installed", lambda module: False)
    monkeypatch.setattr(nvidia, "is_jetson", lambda: jetson)
    with pytest.raises(EdgeMotError, match=fix + WAY_ROUND):
        choose_backend(None)


def test_an_old_tensorrt_and_a_missing_pycuda(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    with pytest.raises(EdgeMotError, match=f"pip install 'pycuda<2027'{WAY_ROUND}"):
        choose_backend(None)
    machine.tensorrt.__version__ = "8.6.2"
    with pytest.raises(EdgeMotError, match=rf"8\.6\.2 is too old{WAY_ROUND}"):
        choose_backend(None)


def test_an_installed_tensorrt_that_has_dropped_the_card(machine):
    machine.gpu = dataclasses.replace(machine.gpu, name="V100", capability=(7, 0))
    assert choose_backend(None) == "tensorrt"
    machine.tensorrt.__version__ = "10.5.0"
    with pytest.raises(EdgeMotError, match=rf"10\.5\.0 has dropped the V100.*==10\.4{WAY_ROUND}"):
        choose_backend(None)
    machine.gpu = dataclasses.replace(machine.gpu, name="GTX 1080", capability=(6, 1))
    with pytest.raises(EdgeMotError, match=f"has dropped the GTX 1080{WAY_ROUND}"):
        choose_backend(None)


def test_a_missing_dla_library_names_its_package(machine, monkeypatch, tmp_path):
    (tmp_path / "tensorrt.py").write_text(
        "raise ImportError('libnvdla_compiler.so: cannot open shared object')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorrt")
    with pytest.raises(EdgeMotError, match="sudo apt install nvidia-l4t-dla-compiler"):
        choose_backend(None)


@pytest.mark.parametrize("option", [{"backend": "cuda"}, {"precision": "int8"}])
def test_unknown_choices(toy, option):
    with pytest.raises(EdgeMotError, match=r"unknown .*: give"):
        open_detector(toy, frame_size=(64, 64), **option)
