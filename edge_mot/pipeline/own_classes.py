"""The names of the classes in a program's own boxes, which may have only numbers."""

from typing import Any

from edge_mot.config import Site
from edge_mot.core.classes import plain
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.parsing import parse_names
from edge_mot.inference.detectors.function import DetectorFunction, FunctionDetector


def own_detector(function: DetectorFunction, site: Site, given: Any) -> FunctionDetector:
    """With the given class names. Without them, a config that names classes means its own model's."""
    if given is not None:
        try:  # By number, which suits a list, an array, and the dict that Ultralytics keeps.
            names = (
                parse_names(given) if isinstance(given, str) else [str(given[n]) for n in range(len(given))]
            )
        except (TypeError, KeyError):
            raise EdgeMotError('class_names must be a list of names, such as ["person", "car"]') from None
        return FunctionDetector(function, names)
    if all(name.isdigit() for _, name in site.named_classes()):
        return FunctionDetector(function)
    from edge_mot.inference.models.loading import describe_model

    names = list(describe_model(site.detector.model)[0])
    if (mistake := next(site.class_mistakes(names), None)) is None:
        return FunctionDetector(function, names)
    others = dict.fromkeys(
        name for _, name in site.named_classes(names) if plain(name) not in map(plain, names)
    )
    doubt = f"{mistake}; if the classes are your own detector's, give their class_names"
    return FunctionDetector(function, [*names, *others], doubt)
