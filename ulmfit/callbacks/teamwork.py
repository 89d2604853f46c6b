"""Sharing each batch of pretraining between several processes."""

import numpy as np
import torch

from ulmfit.callbacks.base import TrainingCallback
from ulmfit.callbacks.budget import SpendBudget


class ShareBatch(TrainingCallback):
    """Trains on this process's rows of each batch, and steps on the gradient of the whole batch.

    All the processes start from the same weights and take the same steps, so their weights stay the same.
    """

    order = 5

    def __init__(self, budget: SpendBudget, seed: int) -> None:
        self.budget, self.team, self.seed = budget, budget.team, seed

    def before_batch(self) -> None:
        (tokens,), (targets,) = self.learn.xb, self.learn.yb
        rows = self.team.rows(len(tokens))
        self.learn.xb, self.learn.yb = (tokens[rows],), (targets[rows],)
        self.share = len(tokens[rows]) / len(tokens)
        # Each process needs dropout masks of its own, and the same ones again after a restart.
        seeds = np.random.SeedSequence([self.seed, self.budget.spent.steps, self.team.rank])
        torch.manual_seed(seeds.generate_state(1).item())

    def after_backward(self) -> None:
        self.learn.loss = self.learn.loss.detach()
        parts = [self.learn.loss, *(param.grad for param in self.learn.model.parameters())]
        self.team.add_up([part.mul_(self.share) for part in parts])
