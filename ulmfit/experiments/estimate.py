"""How long a comparison will take, from a few timed steps on each data set."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastai.callback.core import Callback, CancelFitException
from fastai.text.learner import LMLearner
from fastai.torch_core import no_random

from ulmfit import builders
from ulmfit.data.combining import JointData
from ulmfit.data.dataset import TextData
from ulmfit.experiments.jobs import Jobs
from ulmfit.experiments.plan import DOMAIN, Row, Run, Step
from ulmfit.models.network import Network
from ulmfit.recipes import Recipe

WARM_UP_STEPS, MOST_STEPS, MOST_SECONDS = 2, 12, 1.5
FORWARD_SHARE = 1 / 3  # Of a step's work. It is all that validation and a frozen layer need.
# Roughly what a run costs, as a share of one with all its layers training throughout
THAWING_SHARES = {"full": 1, "seq": 0.95, "freez": 0.85, "chain-thaw": 0.8, "last": 0.45}
TELLING_SHARE = 0.1  # Of all the work. The pace of less, such as one quick run, says little about the rest.


class TimeSteps(Callback):
    """Ends a fit after a few steps, having measured the seconds that a token takes."""

    run_valid = False

    def __init__(self) -> None:
        self.ends: list[float] = [time.monotonic()]
        self.tokens: list[int] = []

    def after_batch(self) -> None:
        self.ends.append(time.monotonic())
        self.tokens.append(self.learn.xb[0].numel())
        if len(self.tokens) > WARM_UP_STEPS and (len(self.tokens) == MOST_STEPS or self.seconds > MOST_SECONDS):
            raise CancelFitException

    @property
    def seconds(self) -> float:
        return self.ends[-1] - self.ends[WARM_UP_STEPS]


@dataclass(frozen=True)
class Pace:
    """The seconds for one pass over a stage's training texts, and for one validation."""

    training: float
    validation: float


def measure_pace(build: builders.Builder, data: TextData, start: Network, recipe: Recipe) -> Pace:
    with no_random(0, reproducible=False):
        learn, timer = build(data, start, recipe), TimeSteps()
        with learn.no_logging():
            learn.fit(MOST_STEPS, 0.0, cbs=timer)
        per_token = timer.seconds / sum(timer.tokens[WARM_UP_STEPS:])
        training, validation = (per_token * sum(batch[0].numel() for batch in loader) for loader in learn.dls.loaders)
    # An LSTM's language model is validated with the exact softmax, which costs about what a backward pass does.
    return Pace(training, validation * (1 if isinstance(learn, LMLearner) else FORWARD_SHARE))


class Estimate:
    """The expected seconds of each run that is left. `attempt` calls a function where the runs will be."""

    def __init__(self, jobs: Jobs, attempt: Callable) -> None:
        self.attempt = attempt
        self.paces: dict[tuple, Pace] = {}
        self.seconds: dict[Run, float] = {}
        self.done: list[float] = []  # The seconds that were expected of each completed run
        counted: set[Step] = set()
        for run, lacking in jobs.waiting.items():
            new = {step for steps in lacking for step in steps} - counted
            rest = 0 if jobs.only_scores(run) else self._rest(run.row)
            self.seconds[run] = sum(self._step(run, step) for step in new) + rest
            counted |= new

    def _step(self, run: Run, step: Step) -> float:
        row, recipe, data = run.row, run.row.recipe, run.text_for(step)
        if step.classifies:
            tasks = data.tasks if isinstance(data, JointData) else [data]
            return sum(self._stage(builders.build_classifier, recipe.classifier, task, row) for task in tasks)
        if step.kind == DOMAIN:
            return self._stage(builders.build_domain_model, recipe.adapt, data, row)
        return self._stage(builders.build_language_model, recipe.lm, data, row)

    def _rest(self, row: Row) -> float:
        """A round of self-labelling is taken to cost what the first training does."""
        recipe = row.recipe
        fits = (3 if recipe.self_label == "tri" else len(row.starts)) * (1 + (recipe.rounds or 0)) * (recipe.keep or 1)
        return fits * self._stage(builders.build_classifier, recipe.classifier, row.own(0), row)

    def _stage(self, build: builders.Builder, stage: Any, data: TextData, row: Row) -> float:
        start, recipe = row.starts[0], row.recipe
        kind: tuple = (build, data.name, len(data), start.architecture, stage.batch_size, stage.crop, stage.aux_lm)
        kind += (recipe.labelled_only, recipe.sampled_softmax, recipe.precision)
        kind += (row.labels,) if build is builders.build_classifier or recipe.labelled_only else ()
        if kind not in self.paces:
            pace = self.attempt(partial(measure_pace, build, data, start, recipe))
            self.paces[kind] = pace if isinstance(pace, Pace) else Pace(0, 0)  # The run will report the error.
        pace = self.paces[kind]
        if stage.thawing == "features":
            return pace.training * FORWARD_SHARE + pace.validation
        return len(stage.rates) * stage.epochs * (pace.training * THAWING_SHARES[stage.thawing] + pace.validation)

    def strike(self, run: Run, completed: bool) -> None:
        expected = self.seconds.pop(run)
        if completed:
            self.done.append(expected)

    def left(self, seconds_so_far: float, workers: int) -> float:
        """The seconds still to go. Once enough is done, with a run for each worker, its pace corrects that."""
        rest, done = self.seconds.values(), sum(self.done)
        expected = max(sum(rest) / workers, *rest, 0)
        if len(self.done) < workers or done <= TELLING_SHARE * (done + sum(rest)):
            return expected
        return expected * seconds_so_far * workers / done
