"""`perplexity`: how well a language model predicts some texts."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from ulmfit.data.batches import pad
from ulmfit.data.columns import Names
from ulmfit.data.corpus import blocks
from ulmfit.data.dataset import SPLITS
from ulmfit.data.files import file_format
from ulmfit.data.formats import TABLE_FORMATS
from ulmfit.data.loading import Source, load
from ulmfit.data.sources import FileTexts, read_texts
from ulmfit.data.vocabulary import PAD_ID, UNKNOWN_ID
from ulmfit.decoding import Reader
from ulmfit.errors import is_count, require
from ulmfit.evaluation import rows_to_score
from ulmfit.generation import next_word_model
from ulmfit.models.inference import by_length
from ulmfit.progress import bar
from ulmfit.starting_points import Pretrained

TOKENS_AT_ONCE = 1024  # Each has a score for every word.


@dataclass(frozen=True, repr=False)
class Likelihood:
    """Over the `tokens` of `n` texts, of which the share `unknown` is not in the model's vocabulary."""

    perplexity: float
    loss: float
    tokens: int
    n: int
    unknown: float

    def __repr__(self) -> str:
        sizes = f"{self.tokens:,} tokens of {self.n:,} texts"
        return f"perplexity {self.perplexity:.2f}, on {sizes}; {self.unknown:.1%} of them are the unknown token"


def perplexity(
    model: Pretrained,
    data: Source,
    text: Names | None = None,
    split: str | None = None,
    *,
    label: Names | None = None,
    batch_size: int = 32,
    backward: bool | None = None,
) -> Likelihood:
    """Score a file's lines, or the rows of anything else that `Classifier.evaluate` would, unlabelled ones included.

    Each text is read from a fresh state and every token counts once, so `batch_size` changes only the speed.
    """
    require(is_count(batch_size), f"batch_size must be 1 or more, not {batch_size!r}.")
    # bf16 would round the state wherever a batch is cut into steps.
    texts, reader = _texts(data, text, label, split), Reader(next_word_model(model, backward, "fp32"))
    loss, tokens, count, unknown = 0.0, 0, 0, 0
    with bar(desc="Scoring", unit=" tokens", unit_scale=True) as progress:
        for block in blocks(texts):
            rows = reader.encoder.vocabulary.encode_starts(block)
            for batch in by_length(rows, batch_size):
                ids = pad([rows[i] for i in batch])
                loss += _total_loss(reader, ids)
                progress.update(int((ids[:, 1:] != PAD_ID).sum()))
            tokens, count = tokens + sum(len(row) - 1 for row in rows), count + len(rows)
            unknown += int(np.sum(np.concatenate(rows) == UNKNOWN_ID))
    require(tokens, "There is no text to score.")
    return Likelihood(math.exp(loss / tokens), loss / tokens, tokens, count, unknown / tokens)


def _texts(data: Source, text: Names | None, label: Names | None, split: str | None) -> Iterable[str]:
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if path and path.is_file() and file_format(path) not in TABLE_FORMATS:
        return read_texts([FileTexts(path)])
    return rows_to_score(load(data, text, label), split, SPLITS)["text"]


@torch.inference_mode()
def _total_loss(reader: Reader, ids: torch.Tensor) -> float:
    reader.state, total, width = [], 0.0, max(1, TOKENS_AT_ONCE // len(ids))
    for start in range(0, ids.size(1) - 1, width):
        targets = ids[:, start + 1 : start + 1 + width]
        states, real = reader.read(ids[:, start : start + targets.size(1)]), targets != PAD_ID
        total += F.nll_loss(reader.after(states[real]), targets[real].to(states.device), reduction="sum").item()
    return total
