"""Since when each camera, area and headcount has had a problem, through restarts too."""

from collections.abc import Mapping

from edge_mot.daemon.trust import Problem
from edge_mot.outputs.store.recorder import Recorder


class ProblemTimes:
    """They are kept in running time, so that they move with the rest when the clock is put right."""

    def __init__(self, recorder: Recorder) -> None:
        self._clock, self._started = recorder.clock, recorder.state.meta("running")
        # What was tracked to the end of the last run has not been since.
        self._since: dict[str, float | None] = {
            name: self._started if since is None else since
            for name, since in recorder.state.meta("problems").items()
        }
        recorder.kept["problems"] = lambda: self._since

    def note(self, problems: Mapping[str, Problem | None]) -> None:
        """Take every place's present problem."""
        now = self._clock.running()
        self._since = {
            name: problem and (self._since.get(name) or max(now - problem.seconds, self._started + 1e-3))
            for name, problem in problems.items()
        }

    def since(self, name: str) -> float:
        """The time of day at which its problem began."""
        running = self._since.get(name)
        return self._clock.now() if running is None else self._clock.time_at(running)
