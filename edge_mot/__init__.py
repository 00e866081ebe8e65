"""Multi-object tracking for edge devices."""

from importlib import import_module
from typing import TYPE_CHECKING

from edge_mot.core.errors import EdgeMotError

if TYPE_CHECKING:
    from edge_mot.core.event import Event
    from edge_mot.core.observation import Observation
    from edge_mot.pipeline import Pipeline, Result, track
    from edge_mot.tracking import Tracker, Tracks

__all__ = ["EdgeMotError", "Event", "Observation", "Pipeline", "Result", "Tracker", "Tracks", "track"]

# Loaded on first use, so that a program with a detector of its own never loads a decoder.
_HOMES = {
    "Event": "core.event",
    "Observation": "core.observation",
    "Tracker": "tracking",
    "Tracks": "tracking",
}
_HOMES |= dict.fromkeys(["Pipeline", "Result", "track"], "pipeline")

if not TYPE_CHECKING:  # A type checker would take it to mean that any name exists.

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("edge_mot.core.version").VERSION
        if name in _HOMES:
            return getattr(import_module(f"edge_mot.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'edge_mot' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
