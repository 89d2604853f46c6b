"""Callbacks that watch a fit: they record it, show it, or stop it when it blows up."""

import math
import time
from typing import Self

from ulmfit.callbacks.base import TrainingCallback
from ulmfit.errors import DivergedError
from ulmfit.history import Epoch, Step
from ulmfit.progress import LOG_SECONDS, bar, note, on_screen


class RecordHistory(TrainingCallback):
    """Adds every step and epoch of training to `learn.history`, under the name `learn.stage`."""

    order = 55

    def __init__(self, groups: list[str]) -> None:
        self.groups, self.unfinished = groups, False

    def before_fit(self) -> None:
        self.unfinished = False

    def after_batch(self) -> None:
        if self.sweeping:
            return
        rates = dict(zip(self.groups, self.rates.tolist(), strict=True))
        groups = zip(self.groups, self.learn.opt.param_groups, strict=True)
        frozen = tuple(name for name, group in groups if not any(param.requires_grad for param in group["params"]))
        self.learn.history.steps.append(Step(self.learn.stage, self.learn.epoch, self.learn.loss.item(), rates, frozen))
        self.unfinished = True

    def after_epoch(self) -> None:
        if self.unfinished:
            history = self.learn.history
            history.epochs.append(Epoch(self.learn.stage, self.learn.epoch, len(history.steps), self.epoch_scores()))
            self.unfinished = False


class ShowProgress(TrainingCallback):
    """A bar for each epoch and a line after it, on standard error, which fastai's own bars cannot use.

    A log file shows no bar for a short epoch, so it gets one of the lines a minute even when notes are dropped.
    """

    order = 56

    def __init__(self) -> None:
        self.logged = time.monotonic()

    def before_train(self) -> None:
        self.began = time.monotonic()
        self.title = f"  epoch {self.learn.epoch + 1:{len(str(self.learn.n_epoch))}}/{self.learn.n_epoch}"
        self.meter = bar(total=self.steps_per_epoch, desc=self.title, unit=" batches")

    def after_batch(self) -> None:
        self.meter.set_postfix_str(f"loss {float(self.learn.smooth_loss):.3f}", refresh=False)
        self.meter.update()

    def after_epoch(self) -> None:
        self.close()
        step = self.learn.history.steps[-1]
        live = [group for group in step.rates if group not in step.frozen]
        training = " to ".join(dict.fromkeys([live[0], live[-1]])) if step.frozen else "all layers"
        scores = "  ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in self.epoch_scores().items())
        now = time.monotonic()
        overdue = not on_screen() and now - self.logged >= LOG_SECONDS
        note(f"{self.title}  {scores}  {now - self.began:3.0f} s  ({training})", even_if_quiet=overdue)
        if overdue:
            self.logged = now

    def close(self) -> None:
        if "meter" in vars(self):
            self.meter.close()


class StopIfDiverged(TrainingCallback):
    """Raises `DivergedError` once a loss is not a number, or is far worse than both guessing and the first step.

    The limits are multiples of the worse of those two. `flag` is the setting that the message says to lower.
    """

    order = 57

    def __init__(self, outputs: int, train_limit: float, valid_limit: float, flag: str) -> None:
        self.reference = max(1, math.log(outputs))
        self.train_limit, self.valid_limit, self.flag = train_limit, valid_limit, flag

    @classmethod
    def language_model(cls, words: int, flag: str) -> Self:
        return cls(words, 1.5, 4, flag)

    @classmethod
    def classifier(cls, classes: int) -> Self:
        # Guessing among few classes costs little, and one confident mistake can dominate a small validation set.
        return cls(classes, 4, 50, "--lr")

    def after_batch(self) -> None:
        loss = float(self.learn.smooth_loss)
        if self.step == 0:
            self.reference = max(self.reference, loss)
        self.check(loss, self.train_limit)

    def after_epoch(self) -> None:
        self.check(self.epoch_scores().get("valid_loss", 0), self.valid_limit)

    def check(self, loss: float, limit: float) -> None:
        if not loss < limit * self.reference:
            raise DivergedError(
                f"Training diverged: the loss reached {loss:.3g}, so no model was saved. "
                f"Try again with a lower learning rate ({self.flag})."
            )
