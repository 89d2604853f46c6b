"""The LR finder's trial run."""

import math
from collections.abc import Iterator
from itertools import chain, islice, repeat

import numpy as np
from fastai.callback.core import CancelFitException, CancelValidException
from fastai.optimizer import set_hyper

from ulmfit.callbacks.base import TrainingCallback
from ulmfit.progress import bar

DIVERGED = 4  # Times the lowest loss so far, as in fastai


class Stretch:
    """The next `length` batches of an endless supply, to stand in for an epoch's loader."""

    def __init__(self, batches: Iterator, length: int) -> None:
        self.batches, self.length = batches, length

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator:
        return islice(self.batches, self.length)


class RaiseRate(TrainingCallback):
    """Trains one batch at each of the `sweep`'s rates, which the fit's epochs share equally, until the loss blows up.

    It keeps the smoothed training loss after each batch and, with `validate`, the scores after each epoch.
    """

    order = 59
    name = "lr_finder"  # fastai's trackers stand down for a callback of this name.

    def __init__(self, sweep: np.ndarray, validate: bool) -> None:
        self.sweep, self.validates = sweep, validate
        self.losses: list[float] = []
        self.scores: list[dict[str, float]] = []
        self.meter = bar(total=len(sweep), desc="Sweeping", unit=" batches")

    def before_fit(self) -> None:
        self.batches = chain.from_iterable(repeat(self.learn.dls.train))

    def before_train(self) -> None:
        self.learn.dl = Stretch(self.batches, len(self.sweep) // self.learn.n_epoch)

    def before_batch(self) -> None:
        set_hyper(self.learn.opt, "lr", float(self.sweep[len(self.losses)]))

    def after_batch(self) -> None:
        loss = float(self.learn.smooth_loss)
        if not loss < DIVERGED * min(self.losses, default=math.inf):
            raise CancelFitException
        self.losses.append(loss)
        self.meter.update()

    def before_validate(self) -> None:
        if not self.validates:
            raise CancelValidException

    def after_epoch(self) -> None:
        if self.validates:
            self.scores.append({"lr": self.sweep[len(self.losses) - 1], **self.epoch_scores()})
