"""Measuring forgetting by how far the weights move."""

import math

import torch
from torch import Tensor, nn

from ulmfit.callbacks.base import EpochNote
from ulmfit.history import Epoch


class TrackDrift(EpochNote):
    """Adds to `learn.history` how far each of the encoder's groups has moved since this callback first saw it.

    A group's drift is |w - w0| / |w0| over all its weights. The head is new, so it has nothing to forget.
    """

    def __init__(self) -> None:
        self.origins: dict[str, list[tuple[nn.Parameter, Tensor]]] = {}
        self.watched: nn.Module | None = None

    def before_train(self) -> None:
        if self.watched is not self.learn.model:
            self.watched, self.origins = self.learn.model, {}
            encoder = set(self.learn.model.encoder.parameters())
            for name, group in self.learn.model.layer_groups().items():
                if pairs := [(param, param.detach().clone()) for param in group if param in encoder]:
                    self.origins[name] = pairs

    def annotate(self, epoch: Epoch) -> None:
        epoch.drift.update(self.drift())

    @torch.no_grad()
    def drift(self) -> dict[str, float]:
        """Each group's drift as the weights are now."""
        return {
            name: math.hypot(*(param.dist(origin) for param, origin in pairs))
            / math.hypot(*(origin.norm() for _, origin in pairs))
            for name, pairs in self.origins.items()
        }
