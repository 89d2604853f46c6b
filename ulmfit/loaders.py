"""A task's rows as the loaders of each kind of learner."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import torch
from fastai.data.core import DataLoaders
from fastai.torch_core import default_device

from ulmfit import defaults
from ulmfit.data.batches import ClassifierLoader, EncodedTexts, LanguageModelLoader, TextLoaders, targets_of
from ulmfit.data.dataset import TextData
from ulmfit.data.streams import VALID_BATCH_SIZE
from ulmfit.data.subwords import Subwords
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.errors import require

# The exact perplexity scores every word at every position. On all of a large validation set it would rival training.
MOST_VALID_TOKENS = 20_000
LEAST_VALID_ROWS = 64  # With no gradient to keep, a model is validated in larger batches.
PIECE = 128  # A masked language model reads a longer text in pieces, as BERT did for most of its pretraining.


def stream_loaders(data: TextData, vocabulary: Vocabulary, bptt: int, batch_size: int | None) -> TextLoaders:
    """For an LSTM's language model."""
    train, valid = _language_model_ids(data, vocabulary, batch_size)
    valid = [np.concatenate(valid)[:MOST_VALID_TOKENS]] if valid else []
    batch_size = batch_size or defaults.lm_batch_size(sum(map(len, train)))
    return TextLoaders(
        LanguageModelLoader(_unlabelled(vocabulary, train), bptt, bs=batch_size, shuffle=True),
        LanguageModelLoader(_unlabelled(vocabulary, valid), bptt, bs=VALID_BATCH_SIZE),
        device=default_device(),
    )


def piece_loaders(data: TextData, vocabulary: Subwords, max_len: int, batch_size: int | None) -> TextLoaders:
    """For a transformer's masked language model. Each piece has the text's first and last marker."""
    width = min(PIECE, max_len) - 2
    train, valid = (
        [np.r_[ids[:1], piece, ids[-1:]] for ids in rows for piece in _cut(ids[1:-1], width)]
        for rows in _language_model_ids(data, vocabulary, batch_size)
    )
    valid = valid[: np.searchsorted(np.cumsum([len(ids) for ids in valid]), MOST_VALID_TOKENS)]
    batch_size = min(batch_size or defaults.MASKED_BATCH_SIZE, len(train))
    return TextLoaders(
        ClassifierLoader(_unlabelled(vocabulary, train), bs=batch_size, shuffle=True, drop_last=True),
        ClassifierLoader(_unlabelled(vocabulary, valid), bs=LEAST_VALID_ROWS),
        device=default_device(),
    )


def labelled_loaders(data: TextData, vocabulary: Vocabulary | Subwords, batch_size: int, crop: int) -> TextLoaders:
    """For a classifier."""

    def encoded(rows: pd.DataFrame, weights: np.ndarray | None) -> EncodedTexts:
        ids = vocabulary.encode(data.tokens(vocabulary.tokenizer, rows))
        targets = targets_of(list(rows["label"]), data.classes, data.multi_label)
        return EncodedTexts(vocabulary, list(zip(ids, targets, strict=True)), data.classes, data.multi_label, weights)

    rows = data.training_rows()
    train = encoded(rows, None if data.weights is None else data.weights[rows.index])
    return TextLoaders(
        ClassifierLoader(train, crop, bs=min(batch_size, len(train)), shuffle=True, drop_last=True),
        ClassifierLoader(encoded(data.rows("valid"), None), bs=max(batch_size, LEAST_VALID_ROWS)),
        layout=data.layout,
        device=default_device(),
    )


def plain_loaders(train: Any, valid: Any, device: torch.device | None = None) -> DataLoaders:
    """From any two sized iterables of batches."""
    dls = DataLoaders(train, valid)
    dls._device = device or default_device()  # The public setter expects fastai's own loaders.
    return dls


def word_counts(texts: EncodedTexts) -> np.ndarray:
    return np.bincount(np.concatenate([item[0] for item in texts.items]), minlength=len(texts.vocabulary))


def _language_model_ids(
    data: TextData, vocabulary: Vocabulary | Subwords, batch_size: int | None
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    require(batch_size is None or batch_size >= 1, f"The batch size must be at least 1, not {batch_size}.")
    train, valid = (
        vocabulary.encode(data.tokens(vocabulary.tokenizer, rows))
        for rows in (data.language_model_rows(), data.rows("valid").sample(frac=1, random_state=0))
    )
    require(train, f"{data.name} has no text for a language model: every training text is also a held-out one.")
    return train, valid


def _unlabelled(vocabulary: Vocabulary | Subwords, rows: Iterable[np.ndarray]) -> EncodedTexts:
    return EncodedTexts(vocabulary, [(ids,) for ids in rows])


def _cut(ids: np.ndarray, most: int) -> list[np.ndarray]:
    return np.array_split(ids, max(1, -(-len(ids) // most)))
