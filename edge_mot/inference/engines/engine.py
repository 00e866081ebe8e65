"""What both back ends offer: a graph of fixed shapes that runs while the caller does something else."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from edge_mot.core.closing import Closing
from edge_mot.inference.graph.editing import Tensor


@dataclass(frozen=True)
class Memory:
    """Outputs that stay with the engine, to be inputs of the same camera's next run. They start as zeros."""

    carried: Mapping[str, str] = field(default_factory=dict)
    """Each such input's name, and its output's. The caller sees neither."""
    cameras: int = 1


NO_MEMORY = Memory()


class Engine(Closing):
    """A runner of any ONNX graph whose shapes are fixed. Open it, use it and close it on one thread."""

    description: str
    """The back end, its precision and its device."""
    in_flight = 1
    """How many runs may be under way at once. They are collected in order."""

    @abstractmethod
    def submit(self, inputs: Mapping[str, Tensor], camera: int = 0) -> None:
        """Start a run. Leave the arrays unchanged until it has been collected."""

    @abstractmethod
    def collect(self) -> dict[str, Tensor]:
        """Wait for the run's outputs, which the caller then owns."""

    def run(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Submit, then collect."""
        self.submit(inputs)
        return self.collect()
