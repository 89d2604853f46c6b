"""How long a comparison will take, from a few timed steps on each data set."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from fastai.callback.core import Callback, CancelFitException
from fastai.torch_core import no_random

from ulmfit import tuning
from ulmfit.data.dataset import TextData
from ulmfit.experiments.language_models import LanguageModels
from ulmfit.experiments.plan import Row, Run
from ulmfit.models.network import Network
from ulmfit.recipes import Recipe, Stage

WARM_UP_STEPS, MOST_STEPS, MOST_SECONDS = 2, 12, 1.5
FORWARD_SHARE = 1 / 3  # Of a step's work. It is all that validation and a frozen layer need.
# Roughly what a run costs, as a share of one with all its layers training throughout
THAWING_SHARES = {"full": 1, "freez": 0.85, "chain-thaw": 0.8, "last": 0.45}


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


def measure_pace(build: tuning.Builder, data: TextData, start: Network, recipe: Recipe) -> Pace:
    with no_random(0, reproducible=False):
        learn, timer = build(data, start, recipe), TimeSteps()
        with learn.no_logging():
            learn.fit(MOST_STEPS, 0.0, cbs=timer)
        per_token = timer.seconds / sum(timer.tokens[WARM_UP_STEPS:])
        training, validation = (per_token * sum(batch[0].numel() for batch in loader) for loader in learn.dls.loaders)
    # A language model is validated with the exact softmax, which costs about what a backward pass does.
    return Pace(training, validation * (1 if build is tuning.build_language_model else FORWARD_SHARE))


class Estimate:
    """The expected seconds of each run that is left. `attempt` calls a function where the runs will be."""

    def __init__(self, runs: list[Run], tuned: LanguageModels, attempt: Callable) -> None:
        self.attempt = attempt
        self.paces: dict[tuple, Pace] = {}
        self.seconds: dict[Run, float] = {}
        self.done = 0.0  # The seconds that were expected of the completed runs
        counted: set[str] = set()
        for run in runs:
            row = run.row
            self.seconds[run] = len(row.starts) * self._stage(tuning.build_classifier, row.recipe.classifier, row)
            new = [key for key in run.language_models if key not in counted and key not in tuned]
            if new and row.recipe.lm:
                self.seconds[run] += len(new) * self._stage(tuning.build_language_model, row.recipe.lm, row)
                counted.update(new)

    def _stage(self, build: tuning.Builder, stage: Stage, row: Row) -> float:
        data, start, recipe = row.task.data, row.starts[0], row.recipe
        kind: tuple = (build, row.task, start.architecture, stage.batch_size, stage.crop)
        kind += (recipe.labelled_only, recipe.sampled_softmax, recipe.precision)
        if kind not in self.paces:
            pace = self.attempt(partial(measure_pace, build, data, start, recipe))
            self.paces[kind] = pace if isinstance(pace, Pace) else Pace(0, 0)  # The run will report the error.
        pace = self.paces[kind]
        sampled = row.labels and (build is tuning.build_classifier or recipe.labelled_only)
        share = THAWING_SHARES[stage.thawing] * ((row.labels or 0) / len(data.rows("train")) if sampled else 1)
        return len(stage.rates) * (stage.epochs or 0) * (pace.training * share + pace.validation)

    def strike(self, run: Run, completed: bool) -> None:
        self.done += self.seconds.pop(run) * completed

    def left(self, seconds_so_far: float, workers: int) -> float:
        """The seconds still to go. With one worker, that is corrected by how far off the estimate has been."""
        rest = self.seconds.values()
        if self.done and workers == 1:
            return sum(rest) * seconds_so_far / self.done
        return max(sum(rest) / workers, *rest, 0)
