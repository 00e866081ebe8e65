"""What `adapt` refuses before it loads torch."""

import subprocess
import sys

import pytest

from edge_mot.cli.main import main


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.mp4", "-o", "."], "give an .onnx file"),
        ([], "give the FOOTAGE"),
        (["a.mp4", "--minutes", "1", "--steps", "5"], "not both"),
        (["a.mp4", "--backbone", "vgg"], "resnet18, resnet34"),
        (["--labels", "folder", "--label-only"], "needs a --teacher"),
    ],
)
def test_a_wrong_choice_is_named(capsys, arguments, message):
    assert main(["adapt", "-o", "site.onnx", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_without_the_extra_it_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    assert main(["adapt", "a.mp4", "-o", "site.onnx"]) == 1
    assert "pip install '.[train]'" in capsys.readouterr().err


def test_nothing_outside_training_imports_torch():
    program = """
import importlib, pkgutil, sys, edge_mot
for module in pkgutil.walk_packages(edge_mot.__path__, "edge_mot."):
    if not module.name.startswith(("edge_mot.training.", "edge_mot.__main__")):
        importlib.import_module(module.name)
assert "edge_mot.cli.adapt" in sys.modules and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
