"""Dropout for a large matrix. On a CPU, torch takes ten times as long to draw the mask."""

import numpy as np
import torch
from torch import Tensor

LEVELS = 2**16


class WeightMask:
    """One draw of `F.dropout` for matrices like `weight`. It keeps a byte a weight, and can be applied many times."""

    def __init__(self, weight: Tensor, p: float) -> None:
        self.scale = 1 / (1 - p) if p < 1 else 0
        self.kept = _draw(weight, p) if p else None

    def __call__(self, matrix: Tensor) -> Tensor:
        return matrix if self.kept is None else self.kept.to(matrix.dtype).mul_(matrix).mul_(self.scale)


def _draw(weight: Tensor, p: float) -> Tensor:
    """On a CPU, `p` is rounded to one part in 65,536, so that a 64-bit draw serves four weights."""
    if not weight.is_cpu:
        return torch.rand(weight.shape, device=weight.device) >= p
    generator = np.random.SFC64(int(torch.randint(2**62, ())))  # Seeded from torch, whose seed thus fixes the run.
    draws = generator.random_raw(weight.numel() // 4).view(np.uint16).reshape(weight.shape)
    return torch.from_numpy((draws >= round(p * LEVELS)).view(np.uint8))
