"""The order of a comparison's work: a language model once, and each classifier when its language models are ready."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ulmfit.experiments.language_models import LanguageModels
from ulmfit.experiments.plan import Run
from ulmfit.experiments.records import Record
from ulmfit.experiments.work import classifier_job, language_model_job
from ulmfit.progress import note
from ulmfit.tuning import Tuned

Outcomes = Iterator[tuple[Run, Record | BaseException]]


@dataclass(frozen=True)
class Job:
    purpose: Run | str  # A run, or the key of a language model
    work: Callable[[], Any]


class Jobs:
    """Hands out the jobs of `runs`, and takes in their results. It is true while any run has no outcome."""

    def __init__(self, runs: list[Run], language_models: LanguageModels) -> None:
        self.language_models = language_models
        self.waiting = {run: run.language_models for run in runs}
        self.started: set[Run | str] = set()

    def __bool__(self) -> bool:
        return bool(self.waiting or self.started)

    def take(self) -> Job | None:
        """The first job that can start now."""
        for run, needs in self.waiting.items():
            data, recipe = run.row.task.data, run.row.recipe
            lacking = [key for key in needs if key not in self.language_models]
            if not lacking:
                del self.waiting[run]
                starts = [self.language_models[key] for key in needs] or list(map(Tuned, run.row.starts))
                return self._start(run, partial(classifier_job, data, run.slot, recipe, run.row.setup, *starts))
            for key in lacking:
                if key not in self.started:
                    note(f"Tuning the {needs[key].vocabulary.direction} language model for {run.slot}")
                    return self._start(key, partial(language_model_job, data, run.slot, recipe, needs[key]))
        return None

    def finish(self, purpose: Run | str, result: Any) -> Outcomes:
        """The runs that this result settles. A language model's failure is that of every run that needs it."""
        self.started.remove(purpose)
        if isinstance(purpose, Run):
            yield purpose, result
        elif isinstance(result, Tuned):
            self.language_models[purpose] = result
        else:
            for run in [run for run, needs in self.waiting.items() if purpose in needs]:
                del self.waiting[run]
                yield run, result

    def _start(self, purpose: Run | str, work: Callable[[], Any]) -> Job:
        self.started.add(purpose)
        return Job(purpose, work)
