"""The runs as a verdict, a table, JSON and a plot."""

import dataclasses
import io
import json
import math
from dataclasses import dataclass, field

from edge_mot.bench.measure import Run, Spread
from edge_mot.config.schema import MAX_CAMERAS

FORMAT_VERSION = 1
LEAST_WITHIN_BUDGET, LEAST_PACE = 0.99, 0.97
_IDLE, _TOO_STILL, _MOST_SHED = 0.5, 0.2, 0.05
_ADVICE = {
    "detector": "The detector is the limit: use a smaller --size or model.",
    "stride": "--detect-every is the limit: it leaves longer between detections than --max-age allows.",
    "decoding": "The processor is the limit, mostly by decoding: use sub-streams, or a lower frame rate.",
    "tracking": "The processor is the limit, mostly by tracking: use a lower frame rate, or fewer --cues.",
    "budget": "The budget is the limit: it is too short for one frame's work. Give a greater --budget.",
}


@dataclass
class Report:
    """Runs of different numbers of cameras, fewest first."""

    source: str
    detector: str
    cores: int
    max_age_ms: float
    runs: list[Run] = field(default_factory=list)

    def faults(self, run: Run) -> list[str]:
        """Why the machine does not hold this many cameras."""
        checks = {
            f"under {LEAST_WITHIN_BUDGET:.0%} within budget": run.within_budget < LEAST_WITHIN_BUDGET,
            f"p99 detection age over {self.max_age_ms:g} ms": run.detection_age_ms.p99 > self.max_age_ms,
            "decoding falls behind": run.pace < LEAST_PACE,
        }
        return [fault for fault, found in checks.items() if found]

    def add(self, run: Run) -> None:
        self.runs = sorted([*self.runs, run], key=lambda run: run.cameras)

    def next_count(self, most: int) -> int | None:
        """What to try next, if anything: the number doubles until a run fails, and then the gap is halved."""
        held, failed = self.cameras_held, self._first_failure
        if failed is None:
            return min(max(1, 2 * held), most) if held < most else None
        return (held + failed.cameras) // 2 if failed.cameras > held + 1 else None

    @property
    def _first_failure(self) -> Run | None:
        return next((run for run in self.runs if self.faults(run)), None)

    @property
    def cameras_held(self) -> int:
        limit = self._first_failure.cameras if self._first_failure else math.inf
        return max((run.cameras for run in self.runs if run.cameras < limit), default=0)

    @property
    def limit(self) -> str | None:
        """What ran out in the first run that failed, as a key of `_ADVICE`."""
        if (run := self._first_failure) is None:
            return None
        if run.within_budget >= LEAST_WITHIN_BUDGET and run.pace >= LEAST_PACE:
            return "detector" if run.engine_busy > _IDLE else "stride"
        work = sum(run.stages_ms[stage].p50 for stage in ("scale", "flow", "tracker", "events"))
        if run.budget_ms < 3 * work:
            return "budget"
        return "decoding" if run.stages_ms["decode"].p50 > work else "tracking"

    def verdict(self) -> str:
        still = max(run.still for run in self.runs)
        warning = (
            f"\nNothing moved on {still:.0%} of the frames, which spares the detector: try busier footage."
        )
        return self._capacity() + self._shedding() + warning * (still > _TOO_STILL)

    def _shedding(self) -> str:
        """A machine that is full keeps its deadlines by doing less for each frame."""
        held = [run for run in self.runs if run.cameras <= self.cameras_held]
        if not held or held[-1].shed <= _MOST_SHED * held[-1].frames:
            return ""
        most, roomy = (
            held[-1],
            max((run.cameras for run in held if run.shed <= _MOST_SHED * run.frames), default=0),
        )
        return (
            f"\nWith {most.cameras}, {most.shed / most.frames:.0%} of the frames go without flow, "
            "which loses fast objects sooner." + f" With {roomy}, next to none do." * bool(roomy)
        )

    def _capacity(self) -> str:
        held, failed = self.cameras_held, self._first_failure
        cameras = f"{held} such camera{'s' * (held != 1)}"
        if failed is None:
            more = "; raise --cameras to find its limit" * (held < MAX_CAMERAS)
            return f"This machine holds at least {cameras}{more}."
        faults = ", ".join(self.faults(failed))
        return f"This machine holds {cameras}. With {failed.cameras}: {faults}.\n{_ADVICE[self.limit or '']}"

    def table(self) -> str:
        """A column for one camera, for the most that are held, and for the fewest that are not."""
        runs = [
            run for run in self.runs if run.cameras in (1, self.cameras_held) or run is self._first_failure
        ]
        counts = {
            "cameras": "{0.cameras}",
            "workers": "{0.workers}",
            "budget, ms": "{0.budget_ms:.1f}",
            "frames": "{0.frames}",
            "within budget": "{0.within_budget:.2%}",
            "late": "{0.late}",
            "dropped": "{0.dropped}",
            "without flow": "{0.shed}",
            "events": "{0.events}",
            "pace": "{0.pace:.3f}",
            "detections a second": "{0.detections_per_second:.1f}",
            "still frames": "{0.still:.0%}",
            "engine busy": "{0.engine_busy:.0%}",
            "CPU, % of a core": "{0.cpu_percent:.0f}",
            "  of which decoding": "{0.decoding_percent:.0f}",
            "memory, MB": "{0.memory_mb:.0f}",
        }
        rows = {name: [form.format(run) for run in runs] for name, form in counts.items()}
        rows["ms"] = ["p50   p99   max"] * len(runs)
        rows["frame to result"] = [_cell(run.latency_ms) for run in runs]
        rows["detection age"] = [_cell(run.detection_age_ms) for run in runs]
        for stage in dict.fromkeys(stage for run in runs for stage in run.stages_ms):
            rows[f"  {stage}"] = [_cell(run.stages_ms.get(stage)) for run in runs]
        return "\n".join(f"{name:19}" + "".join(f"{cell:>20}" for cell in row) for name, row in rows.items())

    def to_json(self) -> bytes:
        document = {
            "format": FORMAT_VERSION,
            "cameras_held": self.cameras_held,
            "limit": self.limit,
            "verdict": self.verdict(),
            **dataclasses.asdict(self),
        }
        document["runs"] = [dataclasses.asdict(run) | {"faults": self.faults(run)} for run in self.runs]
        return json.dumps(document, indent=2).encode() + b"\n"

    def plot(self, kind: str) -> bytes:
        """Latency and detection age against the number of cameras, as a "png" or "svg"."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        figure = Figure(figsize=(10, 4), layout="constrained")
        counts = [run.cameras for run in self.runs]
        panels = (
            ("Frame to result", [run.latency_ms for run in self.runs], "budget", self.runs[0].budget_ms),
            ("Detection age", [run.detection_age_ms for run in self.runs], "limit", self.max_age_ms),
        )
        for axes, (title, spreads, limit_name, limit) in zip(figure.subplots(1, 2), panels, strict=True):
            for name in ("max", "p99", "p50"):
                axes.plot(counts, [getattr(spread, name) for spread in spreads], "o-", label=name)
            axes.axhline(limit, color="black", linestyle="--", label=limit_name)
            axes.set(title=title, xlabel="cameras", ylabel="ms", ylim=(0, None))
            axes.axvline(self.cameras_held, color="green", linestyle=":", label="held")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid(alpha=0.3)
            axes.legend()
        figure.suptitle(f"{self.source}\n{self.detector}\n{self.verdict()}", fontsize=8, parse_math=False)
        picture = io.BytesIO()
        figure.savefig(picture, format=kind, dpi=120)
        return picture.getvalue()


def _cell(spread: Spread | None) -> str:
    return "" if spread is None else f"{spread.p50:.1f} {spread.p99:5.1f} {spread.max:5.1f}"
