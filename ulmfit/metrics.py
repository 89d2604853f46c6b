"""Metrics for learners."""

import torch
from fastai.learner import Learner, Metric


class Perplexity(Metric):
    """The exponential of the mean loss per token. fastai's weights a short last batch like a full one."""

    def reset(self) -> None:
        self.loss, self.tokens = 0.0, 0

    def accumulate(self, learn: Learner) -> None:
        tokens = learn.yb[0].numel()
        self.loss += learn.loss.mean().item() * tokens
        self.tokens += tokens

    @property
    def value(self) -> float | None:
        return torch.tensor(self.loss / self.tokens).exp().item() if self.tokens else None
