"""What the callbacks share.

Their orders, among fastai's: Recorder 50, those that watch 51 to 58, fastai's scheduler 60, rates and thawing 61,
best weights 62. They set up in `before_train`, because `get_preds` and `validate` fire `before_fit` too.
"""

from typing import Any

import numpy as np
from fastai.callback.core import Callback
from fastai.optimizer import set_hyper

from ulmfit.errors import UsageError, require
from ulmfit.history import Epoch


class TrainingCallback(Callback):
    """A callback whose batch events are for training only, and which can tell where in the fit it is."""

    run_valid = False

    def __call__(self, event_name: str) -> Any:
        if event_name != "after_fit" and not hasattr(type(self), event_name):
            return None  # fastai would search the learner and the model for it too, which a GPU has to wait for.
        try:
            return super().__call__(event_name)
        except UsageError as error:
            error.args = (str(error).split("\n\t", 1)[-1],)  # fastai puts a line about its event loop in front.
            raise

    @property
    def steps_per_epoch(self) -> int:
        return len(self.learn.dls.train)

    @property
    def step(self) -> int:
        return self.learn.epoch * self.steps_per_epoch + self.learn.iter

    @property
    def steps(self) -> int:
        return self.learn.n_epoch * self.steps_per_epoch

    @property
    def rates(self) -> np.ndarray:
        return np.array([group["lr"] for group in self.learn.opt.param_groups], dtype=float)

    @property
    def sweeping(self) -> bool:
        """Whether this fit is only the LR finder's trial run."""
        return hasattr(self.learn, "lr_finder")

    def epoch_scores(self) -> dict[str, float]:
        """The losses and metrics of the epoch that has just ended."""
        scores = zip(self.learn.recorder.metric_names[1:], self.learn.final_record, strict=False)
        return {name: value for name, value in scores if value is not None}


class EpochNote(TrainingCallback):
    """Adds something to each epoch of `learn.history`, once that has been recorded."""

    order = 58
    trained = False

    def annotate(self, epoch: Epoch) -> None:
        raise NotImplementedError

    def after_train(self) -> None:
        self.trained = not self.sweeping

    def after_epoch(self) -> None:
        if self.trained:  # `validate` fires this event too.
            self.annotate(self.learn.history.epochs[-1])
            self.trained = False


class Steering(TrainingCallback):
    """Multiplies each group's rate by `scale()` for the length of a batch.

    The first such callback on a learner does so for all of them, and puts the rates back. So their order is free.
    """

    order = 61
    job = ""  # A learner may have one callback for each job.
    unscaled: np.ndarray | None = None

    def scale(self) -> float | np.ndarray:
        return 1

    @property
    def team(self) -> list[Steering]:
        return [callback for callback in self.learn.cbs if isinstance(callback, Steering)]

    def before_train(self) -> None:
        rivals = [type(callback).__name__ for callback in self.team if callback.job == self.job]
        require(len(rivals) == 1, f"{' and '.join(rivals)} each set {self.job}. Pass only one of them.")

    def before_batch(self) -> None:
        if self is self.team[0]:
            rates = self.unscaled = self.rates
            for callback in self.team:
                rates = rates * callback.scale()
            set_hyper(self.learn.opt, "lr", rates.tolist())

    def after_batch(self) -> None:
        if self.unscaled is not None:
            set_hyper(self.learn.opt, "lr", self.unscaled.tolist())
            self.unscaled = None
