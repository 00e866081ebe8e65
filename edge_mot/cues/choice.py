"""Which cues run."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from edge_mot.core.errors import EdgeMotError


@dataclass(frozen=True)
class CueChoice:
    """The defaults are the cues that pay for their time."""

    flow: bool = True
    """Move and scale boxes by optical flow."""
    camera: bool = True
    """Estimate the camera's motion from the background."""
    colour: bool = True
    """Describe objects by their colours."""
    features: bool = False
    """Describe objects by the detector's own features."""
    correlation: bool = False
    """Read displacement, presence and surroundings from the detector's correlation layers."""
    embeddings: bool = True
    """Describe objects by the detector's identity embeddings, if it was adapted with them."""

    @classmethod
    def parse(cls, names: str | Iterable[str] | None) -> "CueChoice":
        """From "flow,colour" or a list. "default" stands for the defaults, and "none" for boxes alone."""
        if names is None:
            return cls()
        parts = names.replace(";", ",").split(",") if isinstance(names, str) else names
        chosen = {part.strip().lower().replace("color", "colour") for part in parts} - {"", "none"}
        known = {field.name: field.default for field in fields(cls)}
        for name in sorted(chosen - {*known, "default"}):
            raise EdgeMotError(f"there is no cue {name!r}; give default, none, or some of {', '.join(known)}")
        return cls(
            **{name: name in chosen or ("default" in chosen and on is True) for name, on in known.items()}
        )

    @property
    def needs_pixels(self) -> bool:
        return self.flow or self.camera or self.colour

    @property
    def needs_features(self) -> bool:
        return self.features or self.correlation
