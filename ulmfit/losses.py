"""A classifier's loss."""

import numpy as np
import torch
from fastai.losses import BaseLoss, BCEWithLogitsLossFlat, CrossEntropyLossFlat
from fastai.torch_core import default_device

from ulmfit.data.dataset import TextData
from ulmfit.data.labels import class_counts


def class_weights(data: TextData, balance: float) -> np.ndarray:
    """Each class's rarity to the power `balance`."""
    seen = class_counts(data.training_rows()["label"])
    counts = np.array([max(1, seen[name]) for name in data.classes])
    return (counts.max() / counts) ** balance


def classifier_loss(data: TextData, balance: float) -> BaseLoss:
    """Cross-entropy, or one yes-or-no question for each class."""
    weights = torch.tensor(class_weights(data, balance), dtype=torch.float32, device=default_device())
    if not data.multi_label:
        return CrossEntropyLossFlat(weight=weights if balance else None)
    # The sum over the classes, and not their mean, which AR and TAR would outweigh when there are many.
    return BCEWithLogitsLossFlat(weight=torch.full_like(weights, len(weights)), pos_weight=weights, flatten=False)
