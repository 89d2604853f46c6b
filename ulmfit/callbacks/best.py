"""Keeping the weights of the best epoch."""

import math

from fastai.callback.core import CancelFitException
from torch import Tensor, nn

from ulmfit.callbacks.base import TrainingCallback
from ulmfit.errors import require


class BestWeights:
    """A copy, in memory, of the weights that scored best, and how many epochs have `waited` for better ones."""

    def __init__(self, model: nn.Module, monitor: str) -> None:
        self.model, self.monitor = model, monitor
        self.sign = -1 if any(word in monitor for word in ("loss", "error", "perplexity")) else 1
        self.best, self.waited = -math.inf, 0
        self.weights: dict[str, Tensor] = {}

    def offer(self, scores: dict[str, float]) -> None:
        require(self.monitor in scores, f'There is no "{self.monitor}" to monitor. Choose from: {", ".join(scores)}.')
        score = self.sign * scores[self.monitor]
        self.waited += 1
        if score > self.best:
            self.best, self.waited = score, 0
            self.weights = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}

    def restore(self) -> None:
        self.waited = 0
        if self.weights:
            self.model.load_state_dict(self.weights)


def check_patience(patience: int | None) -> None:
    require(patience is None or patience >= 1, f"patience is a number of epochs, at least 1, not {patience}.")


class KeepBest(TrainingCallback):
    """Ends a fit on the weights of its best epoch. With `patience`, it stops after that many epochs with no gain.

    Lower is better for a `monitor` with loss, error or perplexity in its name, and higher for any other.
    """

    order = 62
    kept: BestWeights | None = None

    def __init__(self, monitor: str = "valid_loss", patience: int | None = None) -> None:
        check_patience(patience)
        self.monitor, self.patience = monitor, patience

    def before_fit(self) -> None:
        self.kept = None  # Left over if the last fit was interrupted.

    def before_train(self) -> None:
        if self.kept is None and not self.sweeping:
            self.kept = BestWeights(self.learn.model, self.monitor)

    def after_epoch(self) -> None:
        if self.kept:
            self.kept.offer(self.epoch_scores())
            if self.kept.waited == self.patience:
                raise CancelFitException

    def after_fit(self) -> None:
        if self.kept:
            self.kept.restore()
            self.kept = None


class RememberBest(KeepBest):
    """Keeps the best epoch's weights in `kept`, in case of an interrupt, and lets a fit end on its last."""

    def after_fit(self) -> None:
        self.kept = None
