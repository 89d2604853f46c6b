"""Measuring forgetting by how far the weights move."""

import math

import torch
from torch import Tensor, nn

from ulmfit.callbacks.base import TrainingCallback


class TrackDrift(TrainingCallback):
    """Adds to `learn.history` how far each of the encoder's groups has moved since this callback first saw it.

    A group's drift is |w - w0| / |w0| over all its weights. The head is new, so it has nothing to forget.
    """

    order = 58

    def __init__(self) -> None:
        self.origins: dict[str, list[tuple[nn.Parameter, Tensor]]] = {}
        self.watched: nn.Module | None = None
        self.trained = False

    def before_train(self) -> None:
        if self.watched is not self.learn.model:
            self.watched, self.origins = self.learn.model, {}
            encoder = set(self.learn.model.encoder.parameters())
            for name, group in self.learn.model.layer_groups().items():
                if pairs := [(param, param.detach().clone()) for param in group if param in encoder]:
                    self.origins[name] = pairs

    def after_train(self) -> None:
        self.trained = not self.sweeping

    def after_epoch(self) -> None:
        if self.trained:  # `validate` fires this event too.
            self.learn.history.epochs[-1].drift.update(self.drift())
            self.trained = False

    @torch.no_grad()
    def drift(self) -> dict[str, float]:
        """Each group's drift as the weights are now."""
        return {
            name: math.hypot(*(param.dist(origin) for param, origin in pairs))
            / math.hypot(*(origin.norm() for _, origin in pairs))
            for name, pairs in self.origins.items()
        }
