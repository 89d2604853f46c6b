"""The order of a comparison's work: a shared stage once, and the rest of each run when its shared stages are ready."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ulmfit.experiments.plan import CLASSIFIER, Run, Step
from ulmfit.experiments.records import Record
from ulmfit.experiments.shared_models import SharedModels
from ulmfit.experiments.work import record_job, step_job
from ulmfit.models.network import Network
from ulmfit.progress import note
from ulmfit.tuning import Tuned

Outcomes = Iterator[tuple[Run, Record | BaseException]]


@dataclass(frozen=True)
class Job:
    purpose: Run | Step
    work: Callable[[], Any]


class Jobs:
    """Hands out the jobs of `runs`, and takes in their results. It is true while any run has no outcome."""

    def __init__(self, runs: list[Run], models: SharedModels) -> None:
        self.models = models
        # To keep every classifier would fill the disk. Those of a run in both directions are worth it: each can have
        # a worker of its own, and a run in one direction can take it as it is.
        paired = {step for run in runs if len(run.chains) > 1 for chain in run.chains for step in chain}

        def kept(chain: list[Step]) -> list[Step]:
            return [step for step in chain if step.kind != CLASSIFIER or step in paired or step in models]

        self.chains = {run: list(map(kept, run.chains)) for run in runs}
        self.waiting = {run: list(map(models.lacking, chains)) for run, chains in self.chains.items()}
        self.started: set[Run | Step] = set()

    def __bool__(self) -> bool:
        return bool(self.waiting or self.started)

    def only_scores(self, run: Run) -> bool:
        """Whether its shared stages include its classifiers, so that its own job trains nothing."""
        return any(step.classifies for step in self.chains[run][0])

    def take(self) -> Job | None:
        """The first job that can start now."""
        for run, lacking in self.waiting.items():
            row, seed, chains = run.row, run.slot.seed, self.chains[run]
            if not any(lacking):
                del self.waiting[run]
                starts = [self._after(chain, start) for chain, start in zip(chains, row.starts, strict=True)]
                about = row.own(seed), row.whole(seed), run.slot, row.recipe, row.setup, row.task.measures
                return self._start(run, partial(record_job, *about, starts, self.only_scores(run)))
            for start, chain, steps in zip(row.starts, chains, lacking, strict=True):
                if steps and (step := steps[0]) not in self.started:
                    note(f"Tuning the {'backward ' * start.vocabulary.backward}{step.kind} for {run.slot}")
                    before = self._after(chain[: -len(steps)], start)
                    return self._start(step, partial(step_job, step, run.text_for(step), before, row.recipe, seed))
        return None

    def finish(self, purpose: Run | Step, result: Any) -> Outcomes:
        """The runs that this result settles. A shared stage's failure is that of every run that needs it."""
        self.started.remove(purpose)
        if isinstance(purpose, Run):
            yield purpose, result
            return
        if isinstance(result, Tuned):
            self.models[purpose] = result
        for run, lacking in list(self.waiting.items()):
            if isinstance(result, Tuned):
                self.waiting[run] = [
                    steps[steps.index(purpose) + 1 :] if purpose in steps else steps for steps in lacking
                ]
            elif any(purpose in steps for steps in lacking):
                del self.waiting[run]
                yield run, result

    def _after(self, steps: list[Step], start: Network) -> Tuned:
        return self.models[steps[-1]] if steps else Tuned(start)

    def _start(self, purpose: Run | Step, work: Callable[[], Any]) -> Job:
        self.started.add(purpose)
        return Job(purpose, work)
