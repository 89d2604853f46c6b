"""The machine's matrix-product limit, and the arithmetic that a piece of work cannot do without."""

import time
from typing import Any

import torch
from fastai.torch_core import default_device

from ulmfit.kernels import onednn
from ulmfit.models.hardware import compute_dtype


def matrix_product_peak() -> float:
    """Operations a second, in the best of several large products, in the number format that ulmfit chooses here."""
    device = default_device()
    width = 2048 if device.type == "cpu" else 8192
    matrix = torch.randn(width, width).to(device, compute_dtype("auto", device))
    product = onednn.linear if onednn.handles(matrix) else torch.nn.functional.linear
    times = []
    for _ in range(8):
        began = time.perf_counter()
        product(matrix, matrix)[0, 0].item()
        times.append(time.perf_counter() - began)
    return 2 * width**3 / min(times)


def operations_per_token(model: Any, scores_every_word: bool = False) -> int:
    """For a forward pass. Training takes three times as many."""
    weights = [*model.encoder.rnns.parameters(), *([model.encoder.encoder.weight] if scores_every_word else [])]
    return 2 * sum(weight.numel() for weight in weights)


def epoch_operations(learn: Any, scores_every_word: bool = False) -> int:
    """Real tokens only. Those before a classifier's window are read, but get no gradient."""
    train, valid = ([len(ids) for ids, *_ in texts.items] for texts in (learn.dls.train_ds, learn.dls.valid_ds))
    window = sum(train) if scores_every_word else learn.model.encoder.architecture.max_len
    trained = sum(train) + 2 * sum(min(length, window) for length in train)
    if not scores_every_word:  # The last, partial batch is left out.
        trained = trained * len(learn.dls.train) * learn.dls.train.bs // len(train)
    return (trained + sum(valid)) * operations_per_token(learn.model, scores_every_word)
