"""A language model's metrics. fastai's weigh a short last batch like a full one."""

import torch
from fastai.learner import AvgLoss, Learner


class TokenLoss(AvgLoss):
    """The mean loss per token."""

    def accumulate(self, learn: Learner) -> None:
        tokens = learn.yb[0].numel()
        self.total += learn.loss.mean().item() * tokens
        self.count += tokens


class Perplexity(TokenLoss):
    name = "perplexity"

    @property
    def value(self) -> float | None:
        return torch.tensor(self.total / self.count).exp().item() if self.count else None
