"""The training loop, which a kill sets back by half a minute at most."""

import io
import itertools
import math
import pickle
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from time import monotonic

import torch
from torch.utils.data import DataLoader

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically
from edge_mot.core.machine import engine_threads
from edge_mot.training.choices import Training
from edge_mot.training.learning.dataset import Dataset
from edge_mot.training.learning.randomise import Randomiser
from edge_mot.training.learning.samples import Batches, TrainingBatch
from edge_mot.training.learning.schedule import Schedule
from edge_mot.training.learning.student import Student

SAVE_SECONDS = 30.0
_CROPS = {"cpu": 8, "cuda": 32}
_LONGEST_GRADIENT = 10.0


def choose_device(name: str | None) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise EdgeMotError("torch finds no NVIDIA GPU here; leave out --device to train on the CPU")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def half_type(device: torch.device) -> torch.dtype | None:
    """The type that mixed precision computes in, where the hardware has one."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None


class Trainer:
    """One student's training. `key` stands for all that it depends on, and so says what may be resumed."""

    def __init__(
        self,
        student: Student,
        dataset: Dataset,
        training: Training,
        randomiser: Randomiser | None,
        device: torch.device,
        checkpoint: Path,
        key: str,
    ) -> None:
        self.student = student
        self.schedule = Schedule(None if training.steps else 60 * training.minutes, training.steps)
        self.history: list[dict[str, float]] = []
        """Each step's losses."""
        self.half = half_type(device) if student.allows_half else None
        self.device, self._checkpoint, self._key = device, checkpoint, key
        self.student.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimiser = _optimiser(self.student)
        self._scaler = torch.GradScaler(device.type, enabled=self.half == torch.float16)
        crops, seed = _CROPS[device.type], training.seed
        self.batches = Batches(dataset, student.sampling, crops, seed, randomiser, training.keep_colours)

    def resume(self) -> bool:
        """Take up the checkpoint, if there is one of this very training."""
        try:
            saved = torch.load(self._checkpoint, "cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return False
        if saved["key"] != self._key:
            return False
        self.student.load_state_dict(saved["student"])
        self._optimiser.load_state_dict(saved["optimiser"])
        if saved["scaler"]:  # Only FP16 has one, and the last run may have been on another GPU.
            self._scaler.load_state_dict(saved["scaler"])
        self.schedule, self.history = Schedule(**saved["schedule"]), saved["history"]
        return True

    def run(self, show: Callable[[Schedule], None]) -> None:
        """Train to the schedule's end. `show` is called after each step."""
        if self.device.type == "cuda":
            torch.backends.cudnn.deterministic = True
        # On a CPU, every core is training already.
        workers = engine_threads(spare_cores=1) if self.device.type == "cuda" else 0
        steps = itertools.count(self.schedule.step)
        batches = iter(DataLoader(self.batches, batch_size=None, sampler=steps, num_workers=workers))
        self.student.train()
        saved = started = monotonic()
        while not self.schedule.over:
            self.history.append(self._step(next(batches).to(self.device)))
            self.schedule.advance((now := monotonic()) - started)
            started = now
            if now - saved >= SAVE_SECONDS or self.schedule.over:
                self._save()
                saved = now
            show(self.schedule)
        self.student.eval()

    def _step(self, batch: TrainingBatch) -> dict[str, float]:
        for group in self._optimiser.param_groups:
            group["lr"] = group["full"] * self.schedule.rate
        total, losses = self.student(batch, self.half)
        if not math.isfinite(total.item()):
            raise EdgeMotError(f"training diverged at step {self.schedule.step + 1}; try another --seed")
        self._optimiser.zero_grad()
        self._scaler.scale(total).backward()
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self.student.parameters(), _LONGEST_GRADIENT)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        return {name: loss.item() for name, loss in losses.items()}

    def _save(self) -> None:
        state = {
            "key": self._key,
            "student": self.student.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "scaler": self._scaler.state_dict(),
            "schedule": asdict(self.schedule),
            "history": self.history,
        }
        torch.save(state, buffer := io.BytesIO())
        write_atomically(self._checkpoint, buffer.getvalue())


def _optimiser(student: Student) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, parameter in student.named_parameters():
        if parameter.requires_grad:
            groups.setdefault(student.rate_and_decay(name, parameter), []).append(parameter)
    settings = [{"params": own, "full": rate, "weight_decay": decay} for (rate, decay), own in groups.items()]
    return torch.optim.AdamW(settings, betas=(0.9, 0.99), fused=True)
