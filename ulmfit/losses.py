"""A classifier's loss."""

import numpy as np
import torch
from fastai.losses import BaseLoss, BCEWithLogitsLossFlat, CrossEntropyLossFlat
from fastai.torch_core import default_device


def classifier_loss(counts: np.ndarray, balance: float, multi_label: bool) -> BaseLoss:
    """Cross-entropy, or one yes-or-no question for each class. A class weighs its rarity to the power `balance`."""
    weights = torch.tensor((counts.max() / counts) ** balance, dtype=torch.float32, device=default_device())
    if not multi_label:
        return CrossEntropyLossFlat(weight=weights if balance else None)
    # The sum over the classes, and not their mean, which AR and TAR would outweigh when there are many.
    return BCEWithLogitsLossFlat(weight=torch.full_like(weights, len(weights)), pos_weight=weights, flatten=False)
