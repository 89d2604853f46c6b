"""Running trained networks over texts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from fastai.torch_core import default_device
from torch import Tensor

from ulmfit.data.batches import pad
from ulmfit.models.hardware import reuse_freed_memory
from ulmfit.models.network import Network
from ulmfit.models.text_classifier import TextClassifier

MOST_BATCH_ROWS, MOST_BATCH_TOKENS = 128, 65_536


@contextmanager
def building() -> Iterator[None]:
    """For a model whose initial weights are thrown away, and so should use no one's seed."""
    reuse_freed_memory()
    # Weights made in inference mode keep no count of their changes.
    with torch.inference_mode(False), torch.random.fork_rng(devices=[]):
        yield


def for_prediction(network: Network, classes: Sequence[str], precision: str) -> TextClassifier:
    with building():
        model = network.classifier(classes, precision=precision)
        model.encoder.for_prediction = True
        return model.eval().to(default_device())


@torch.inference_mode()
def mean_probabilities(models: list[TextClassifier], texts: list[str], multi_label: bool) -> np.ndarray:
    tokenizers = {model.encoder.vocabulary.tokenizer for model in models}
    tokens = {tokenizer: tokenizer.pack(texts) for tokenizer in tokenizers}
    total = np.zeros((len(texts), len(models[0].classes)))
    for model in models:
        vocabulary = model.encoder.vocabulary
        for batch, _, (scores, *_) in run_batches(model, model, vocabulary.encode(tokens[vocabulary.tokenizer])):
            scores = scores.cpu().double()
            total[batch] += (scores.sigmoid() if multi_label else scores.softmax(1)).numpy()
    return total / len(models)


def run_batches(model: TextClassifier, part: Any, rows: list[np.ndarray]) -> Iterator[tuple[np.ndarray, Tensor, Any]]:
    """The positions of some of the texts, their ids, and what this `part` of the model makes of them."""
    device = next(model.parameters()).device
    for batch in by_length(rows):
        ids = pad([rows[i] for i in batch], model.encoder.vocabulary.pad_id).to(device)
        with torch.autocast(device.type, enabled=False):  # The model chooses its own number formats.
            output = part(ids)
        yield batch, ids, output


def by_length(rows: list[np.ndarray], most_rows: int = MOST_BATCH_ROWS) -> Iterator[np.ndarray]:
    """The texts' positions, longest first, in batches of bounded size."""
    lengths = np.array([len(row) for row in rows])
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = min(most_rows, max(1, MOST_BATCH_TOKENS // lengths[order[0]]))
        yield order[:size]
        order = order[size:]
