"""The names of the classes in a program's own boxes, which have only numbers."""

from collections.abc import Sequence
from typing import Any

from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.parsing import parse_names


def own_class_names(site: Site, given: Any) -> Sequence[str]:
    """Those that are given. Without them, a config that names classes means those of its own model."""
    if given is not None:
        try:  # By number, which suits a list, an array, and the dict that Ultralytics keeps.
            return (
                parse_names(given) if isinstance(given, str) else [str(given[n]) for n in range(len(given))]
            )
        except (TypeError, KeyError):
            raise EdgeMotError('class_names must be a list of names, such as ["person", "car"]') from None
    if all(name.isdigit() for _, name in site.named_classes()):
        return ()
    from edge_mot.inference.models.loading import describe_model

    names = describe_model(site.detector.model)[0]
    for mistake in site.class_mistakes(names):
        raise EdgeMotError(f"{mistake}; if the classes are your own detector's, give their class_names")
    return names
