"""Running trained networks over texts."""

from collections.abc import Iterator

import numpy as np
import torch
from fastai.torch_core import default_device

from ulmfit.data.batches import pad
from ulmfit.models.architecture import Dropouts
from ulmfit.models.hardware import reuse_freed_memory
from ulmfit.models.network import Network
from ulmfit.models.text_classifier import TextClassifier

MOST_BATCH_ROWS, MOST_BATCH_TOKENS = 128, 65_536


@torch.inference_mode(False)  # Weights made in that mode keep no count of their changes.
def for_prediction(network: Network, classes: int, precision: str) -> TextClassifier:
    reuse_freed_memory()
    with torch.random.fork_rng(devices=[]):  # The initial weights are thrown away, so they should use no one's seed.
        model = TextClassifier(network.vocabulary, classes, network.architecture, Dropouts(), precision)
    network.load_into(model, head=True)
    model.encoder.for_prediction = True
    return model.eval().to(default_device())


@torch.inference_mode()
def mean_probabilities(models: list[TextClassifier], texts: list[str], multi_label: bool) -> np.ndarray:
    tokenizers = {model.encoder.vocabulary.tokenizer for model in models}
    tokens = {tokenizer: tokenizer.pack(texts) for tokenizer in tokenizers}
    total = np.zeros((len(texts), models[0].classes))
    for model in models:
        vocabulary, device = model.encoder.vocabulary, model.encoder.encoder.weight.device
        rows = vocabulary.encode(tokens[vocabulary.tokenizer])
        for batch in _batches(np.array([len(row) for row in rows])):
            with torch.autocast(device.type, enabled=False):  # The model chooses its own number formats.
                scores = model(pad([rows[i] for i in batch]).to(device))[0].cpu().double()
            total[batch] += (scores.sigmoid() if multi_label else scores.softmax(1)).numpy()
    return total / len(models)


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """The texts' positions, longest first, in batches of bounded size."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = min(MOST_BATCH_ROWS, max(1, MOST_BATCH_TOKENS // lengths[order[0]]))
        yield order[:size]
        order = order[size:]
