"""Metrics. For a language model, fastai's weigh a short last batch like a full one."""

import torch
from fastai.learner import AvgLoss, Learner
from torch import Tensor


class TokenLoss(AvgLoss):
    """The mean loss per token."""

    def accumulate(self, learn: Learner) -> None:
        tokens = learn.yb[0].numel()
        self.total += learn.loss.mean().item() * tokens
        self.count += tokens


def accuracy(scores: Tensor, targets: Tensor) -> Tensor:
    """The share of texts that get the right class or, if they can have several, all the right ones."""
    scores, targets = scores.as_subclass(Tensor), targets.as_subclass(Tensor)
    right = scores.argmax(1) == targets if targets.dim() == 1 else ((scores > 0) == targets.bool()).all(1)
    return right.float().mean()


class Perplexity(TokenLoss):
    name = "perplexity"

    @property
    def value(self) -> float | None:
        return torch.tensor(self.total / self.count).exp().item() if self.count else None
