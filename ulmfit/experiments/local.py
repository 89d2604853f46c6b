"""Running a comparison in this process, one job after another."""

from collections.abc import Callable
from typing import Any

from ulmfit.experiments.jobs import Jobs, Outcomes

# How a job can fail for reasons of its own, such as divergence (a `ValueError`) or a full device (a `RuntimeError`)
JOB_ERRORS = (ArithmeticError, LookupError, MemoryError, OSError, RuntimeError, ValueError)


class Local:
    workers = 1

    def attempt(self, work: Callable[[], Any]) -> Any:
        """What `work` returns, or the error that stopped it."""
        try:
            return work()
        except JOB_ERRORS as error:
            return error.with_traceback(None)  # The traceback would keep the model alive.

    def outcomes(self, jobs: Jobs) -> Outcomes:
        while job := jobs.take():
            yield from jobs.finish(job.purpose, self.attempt(job.work))

    def close(self) -> None:
        """Nothing is held open."""
