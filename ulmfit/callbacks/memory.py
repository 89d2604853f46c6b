"""Callbacks that keep the heap from growing over a long fit."""

import time

from ulmfit.callbacks.base import TrainingCallback
from ulmfit.models.hardware import return_freed_memory


class PlainLosses(TrainingCallback):
    """Has fastai's recorder keep each step's loss as a float.

    A small tensor that outlives its step splits the freed memory around it, and the heap grows by megabytes a step.
    """

    order = 51

    def after_batch(self) -> None:
        losses = self.learn.recorder.losses
        losses[-1] = float(losses[-1])


class ReturnFreedMemory(TrainingCallback):
    """Gives unused pages back to the system between epochs.

    Batches of many shapes leave holes in the heap, and more with each epoch. Taking the pages again costs up to a
    second, so it is done at most once in `seconds`.
    """

    seconds = 30

    def before_fit(self) -> None:
        self.returned_at = time.monotonic()

    def after_epoch(self) -> None:
        if time.monotonic() - self.returned_at >= self.seconds:
            return_freed_memory()
            self.returned_at = time.monotonic()
