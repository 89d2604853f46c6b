"""From a text's states to a score for each class."""

from collections.abc import Callable
from typing import Any

import torch
from fastai.text.models.core import PoolingLinearClassifier
from torch import Tensor, nn

from ulmfit.kernels.pooling import masked_max
from ulmfit.models.architecture import Architecture, Dropouts

SECOND_BLOCK_DROPOUT = 0.1

# From the states, and a mask that is true at padding, to one vector for each text
Pooling = Callable[[Tensor, Tensor], Tensor]


def mean_pool(states: Tensor, padding: Tensor) -> Tensor:
    return _mean(states, *_lengths_and_mask(states, padding))


def concat_pool(states: Tensor, padding: Tensor) -> Tensor:
    """[last state, maximum over time, mean over time] (Howard and Ruder 2018, eq. 4)."""
    lengths, real = _lengths_and_mask(states, padding)
    last = states[torch.arange(len(states), device=states.device), lengths - 1]
    return torch.cat([last, masked_max(states, real), _mean(states, lengths, real)], dim=1)


def _lengths_and_mask(states: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
    real = ~padding
    return real.sum(1), real[..., None].to(states.dtype)


def _mean(states: Tensor, lengths: Tensor, real: Tensor) -> Tensor:
    return (states * real).sum(1).float() / lengths[:, None]


class Pooled(nn.Module):
    """Pooling, then `layers`. As in fastai, it also passes the states on twice, for AR and TAR."""

    pool: Pooling
    layers: Any

    def forward(self, encoded: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        states, self.padding = encoded  # AR and TAR need the mask too.
        return self.layers(self.pool(states, self.padding)), states, states

    @property
    def output(self) -> nn.Linear:
        """The last layer, which has a row for each class."""
        return [module for module in self.modules() if isinstance(module, nn.Linear)][-1]


class Head(Pooled, PoolingLinearClassifier):
    """The paper's: concat pooling, then two blocks of batch norm, dropout and a linear layer."""

    def __init__(self, architecture: Architecture, classes: int, output_p: float) -> None:
        sizes = [3 * architecture.emb_sz, architecture.head_sz, classes]
        # fastai leaves out a dropout of zero, which would change the names of the weights after it.
        PoolingLinearClassifier.__init__(self, sizes, [Dropouts.output_p, SECOND_BLOCK_DROPOUT], architecture.bptt)
        self.pool = concat_pool
        self.layers[0][1].p = output_p
        self.layers[1][1].p = SECOND_BLOCK_DROPOUT if output_p else 0


class LinearHead(Pooled):
    def __init__(self, pool: Pooling, features: int, classes: int, output_p: float) -> None:
        super().__init__()
        self.pool, self.layers = pool, nn.Sequential(nn.Dropout(output_p), nn.Linear(features, classes))
