"""Fixtures for everything that opens a detector."""

import importlib.util
import os
import sys

import pytest

from edge_mot.inference.engines import ort_probe
from tests.inference import standin, toys


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, on a machine with no GPU unless the test brings one."""
    monkeypatch.setenv("EDGE_MOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return tmp_path / "cache"


@pytest.fixture
def toy(tmp_path):
    """The recipe of a model that finds red and blue squares."""
    return toys.recipe(toys.yolox(tmp_path / "toy.onnx"))


@pytest.fixture
def machine(monkeypatch):
    """A pretend GPU, which must be left as it was found."""
    machine = standin.install(monkeypatch)
    yield machine
    assert machine.faults == []
    assert machine.leaks() == []


@pytest.fixture
def cores_offline(monkeypatch, tmp_path):
    """An Orin in its default power mode, where ONNX Runtime aborts: here, importing it is an error."""
    (cores := tmp_path / "cpu").mkdir()
    (cores / "present").write_text("0-11\n")
    (cores / "online").write_text("0-7\n")
    monkeypatch.setattr(ort_probe, "_CORES", cores)
    monkeypatch.setattr(ort_probe, "_TRIAL", ort_probe._TRIAL + "import os; os.abort()")
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    for module in ("onnxruntime", "edge_mot.inference.engines.ort_engine"):
        monkeypatch.setitem(sys.modules, module, None)
    ort_probe.why_onnxruntime_aborts.cache_clear()
    yield cores
    ort_probe.why_onnxruntime_aborts.cache_clear()


def needs(module, package):
    """Skip without a package that CI installs."""
    if importlib.util.find_spec(module) is None:
        if os.environ.get("CI"):
            pytest.fail(f"needs pip install {package}")
        pytest.skip(f"needs pip install {package}", allow_module_level=True)
