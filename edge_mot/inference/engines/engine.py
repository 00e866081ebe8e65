"""What both back ends offer: a graph that runs while the caller does something else."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from edge_mot.core.closing import Closing
from edge_mot.inference.graph.editing import Tensor

Tensors = Mapping[str, Tensor]


@dataclass(frozen=True)
class Usage:
    """What an engine needs to know of a graph, beyond its nodes."""

    carried: Mapping[str, str] = field(default_factory=dict)
    """Inputs that take an output of the camera's last run, and start as zeros. The caller sees neither."""
    batch: int = 1
    """The most sets of inputs for a GPU to run at once. A graph that cannot be batched takes one."""
    longest: int = 0
    """The most values in an input that is a vector of open length."""


PLAIN = Usage()


class Engine(Closing):
    """A runner of any ONNX graph. Open it, use it and close it on one thread."""

    description: str
    """The back end, its precision and its device."""
    batch = 1
    """How many sets of inputs one run may have."""
    in_flight = 1
    """How many runs may be under way at once. They are collected in order."""

    @abstractmethod
    def submit(self, items: Sequence[Tensors], camera: int = 0) -> None:
        """Start a run. Leave the arrays unchanged until it has been collected."""

    @abstractmethod
    def collect(self) -> Sequence[Tensors]:
        """Wait for the oldest run's outputs, a set for each item, which the caller then owns."""

    def run(self, inputs: Tensors) -> Tensors:
        """Submit one set of inputs, then collect."""
        self.submit([inputs])
        return self.collect()[0]
