"""Multi-object tracking for edge devices."""

from importlib import import_module
from typing import TYPE_CHECKING

from edge_mot.core.errors import EdgeMotError

if TYPE_CHECKING:
    from edge_mot.pipeline import Result, track
    from edge_mot.tracking import Tracker, Tracks

__all__ = ["EdgeMotError", "Result", "Tracker", "Tracks", "track"]

# Loaded on first use, so that a program with a detector of its own never loads a decoder.
_HOMES = {"Result": "loop", "track": "loop", "Tracker": "tracking", "Tracks": "tracking"}

if not TYPE_CHECKING:  # A type checker would take it to mean that any name exists.

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("edge-mot")
        if name in _HOMES:
            return getattr(import_module(f"edge_mot.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'edge_mot' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
