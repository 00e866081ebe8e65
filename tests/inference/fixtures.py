"""Fixtures for everything that opens a detector."""

import importlib.util
import os

import pytest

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


def needs(module, package):
    """Skip without a package that CI installs."""
    if importlib.util.find_spec(module) is None:
        if os.environ.get("CI"):
            pytest.fail(f"needs pip install {package}")
        pytest.skip(f"needs pip install {package}", allow_module_level=True)
