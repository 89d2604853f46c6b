"""Dropout for a large matrix. On a CPU, torch takes ten times as long to draw the mask."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

LEVELS = 2**16


def drop_weights(weight: Tensor, p: float) -> Tensor:
    """`F.dropout`, with `p` rounded to one part in 65,536 so that a 64-bit draw serves four weights."""
    if not weight.is_cpu or p == 1:
        return F.dropout(weight, p)
    generator = np.random.SFC64(int(torch.randint(2**62, ())))  # Seeded from torch, whose seed thus fixes the run.
    draws = generator.random_raw(weight.numel() // 4).view(np.uint16).reshape(weight.shape)
    kept = torch.from_numpy((draws >= round(p * LEVELS)).view(np.uint8))
    return weight * kept.to(weight.dtype).div_(1 - p)
