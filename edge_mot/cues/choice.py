"""The cues that there are, and a choice among them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal, NamedTuple

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.parsing import parse_names
from edge_mot.cues.cue import Cue

if TYPE_CHECKING:
    from edge_mot.cues.reid import Embedder


class Listing(NamedTuple):
    """What is known of a cue before it is imported."""

    home: str
    """Its file in this package, and its class."""
    needs: Literal["pixels", "features", "correlation", "nothing"]
    """The small picture, or layers that are added to the detector."""
    is_default: bool = False


CUES = {
    "flow": Listing("motion:Flow", "pixels", is_default=True),
    "camera": Listing("motion:CameraMotion", "pixels", is_default=True),
    "colour": Listing("colour:Colour", "pixels", is_default=True),
    "embeddings": Listing("learnt:Embeddings", "nothing", is_default=True),
    "features": Listing("learnt:Features", "features"),
    "correlation": Listing("learnt:Correlation", "correlation"),
}


@dataclass(frozen=True)
class CueChoice:
    """Some of `CUES`, and perhaps a re-identification network, which takes the place of `embeddings`."""

    names: tuple[str, ...]
    reid: "Embedder | None" = None

    @classmethod
    def parse(cls, names: str | Iterable[str] | None) -> "CueChoice":
        """From "flow,colour" or a list. None or "default" is the defaults, and "none" is boxes alone."""
        parts = parse_names("default" if names is None else names)
        chosen = {part.lower().replace("color", "colour") for part in parts} - {"none"}
        for name in sorted(chosen - {*CUES, "default"}):
            raise EdgeMotError(f"there is no cue {name!r}; give default, none, or some of {', '.join(CUES)}")
        return cls(
            tuple(n for n, cue in CUES.items() if n in chosen or ("default" in chosen and cue.is_default))
        )

    @property
    def needs_pixels(self) -> bool:
        return self._needs("pixels")

    @property
    def layers(self) -> dict[str, bool]:
        """The layers to add to the detector, as keywords of `open_detector`."""
        return {"features": self._needs("features"), "correlation": self._needs("correlation")}

    def make(self) -> list[Cue]:
        """One camera's cues."""
        names = (name for name in self.names if not (self.reid and name == "embeddings"))
        cues: list[Cue] = [resolve_name(f"edge_mot.cues.{CUES[name].home}")() for name in names]
        return [*cues, resolve_name("edge_mot.cues.reid:Reidentification")(self.reid)] if self.reid else cues

    def _needs(self, what: str) -> bool:
        return any(CUES[name].needs == what for name in self.names)
