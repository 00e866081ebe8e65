"""From an engine's feature outputs to the read-out that goes with a frame's detections."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from edge_mot.inference.detectors.readout import Cells, Readout, Volume
from edge_mot.inference.graph.editing import Tensor
from edge_mot.inference.models.joint import RADIUS
from edge_mot.inference.models.letterbox import Placement, Prepared
from edge_mot.inference.surgery.layers import LOOKS, SPATIAL, TEMPORAL, UNIT, FeatureLayers


@dataclass(frozen=True)
class _Seen:
    placement: Placement
    time: float
    unit: list[Tensor]
    """Empty where the engine keeps them."""


class FeatureReader:
    """A maker of read-outs. It remembers each camera's last features, for correlation."""

    def __init__(self, layers: FeatureLayers, cameras: int) -> None:
        self._last: list[_Seen | None] = [None] * cameras
        if UNIT[0] in layers.outputs and not layers.carried:
            # Now, so that the first frame does not compile it.
            from edge_mot.inference.detectors.correlation import correlate

            self._correlate = partial(correlate, radius=RADIUS)

    def read(self, outputs: Mapping[str, Tensor], prepared: Prepared, camera: int) -> Readout | None:
        """The read-out of a camera's next frame, if the graph gives features."""
        if LOOKS not in outputs:
            return None
        placement = prepared.placement
        unit = [outputs[name] for name in UNIT if name in outputs]
        last, self._last[camera] = self._last[camera], _Seen(placement, prepared.time, unit)
        spatial = self._volumes(outputs, SPATIAL, unit, unit)
        if last is None or last.placement != placement or last.time > prepared.time or not spatial:
            return Readout(placement, outputs[LOOKS], spatial)
        temporal = self._volumes(outputs, TEMPORAL, last.unit, unit)
        return Readout(placement, outputs[LOOKS], spatial, temporal, last.time)

    def _volumes(
        self, outputs: Mapping[str, Tensor], names: list[str], queries: list[Tensor], references: list[Tensor]
    ) -> tuple[Volume, ...]:
        if names[0] in outputs:
            return tuple(partial(_look_up, outputs[name]) for name in names)
        return tuple(partial(self._correlate, *maps) for maps in zip(queries, references, strict=True))


def _look_up(volume: Tensor, ys: Cells, xs: Cells) -> Tensor:
    return volume[ys, xs]
