"""Cross-entropy over a large vocabulary, with one tensor the size of the scores where torch makes three."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class CrossEntropy(torch.autograd.Function):
    """Each row's loss, in fp32. Its gradient is the probabilities less 1 at the target, made in their place.

    So the gradient can be taken only once. With bf16 scores, a probability within 0.002 of 1 counts as 1.
    """

    @staticmethod
    def forward(ctx: Any, scores: Tensor, targets: Tensor) -> Tensor:
        probabilities, targets = scores.softmax(1), targets[:, None]
        ctx.save_for_backward(probabilities, targets)
        # The target's probability may round to zero, and the highest one cannot.
        log_total = scores.amax(1).float() - probabilities.amax(1).float().log()
        return log_total - scores.gather(1, targets)[:, 0].float()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_losses: Tensor) -> tuple[Tensor, None]:
        probabilities, targets = ctx.saved_tensors
        d_losses = d_losses.to(probabilities.dtype)[:, None]
        return probabilities.mul_(d_losses).scatter_add_(1, targets, -d_losses), None
