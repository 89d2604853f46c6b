"""The shapes of the two kinds of encoder, and the AWD-LSTM's five dropouts."""

import json
from dataclasses import astuple, dataclass, field

from ulmfit.errors import require
from ulmfit.recipes import check_dropout


@dataclass(frozen=True)
class Architecture:
    """An LSTM's sizes, in fastai's words. Texts are read `bptt` tokens at a time, and the last `max_len` are pooled."""

    emb_sz: int
    n_hid: int
    n_layers: int = 3
    head_sz: int = field(default=50, compare=False)  # At 0, the head is one linear layer.
    bptt: int = 72
    max_len: int = 1440
    # A classifier skips the middle of a longer text, after this many tokens. At 0 it reads it all, as in the paper.
    keep_start: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Transformer:
    """`config` is Hugging Face's, as JSON. A text over `max_len` tokens keeps its first `keep_start`, and its end."""

    config: str = field(repr=False)
    width: int
    n_layers: int
    max_len: int
    keep_start: int = field(compare=False)

    @property
    def blocks(self) -> int:
        """Those with weights of their own. ALBERT's layers share theirs."""
        return json.loads(self.config).get("num_hidden_groups", self.n_layers)


def usual_keep_start(max_len: int) -> int:
    """For a transformer: 128 of 512 tokens."""
    return max_len // 4


SIZES = {"mini": Architecture(256, 512), "paper": Architecture(400, 1152)}


def check_keep_start(tokens: int, architecture: Architecture | Transformer) -> None:
    require(
        0 <= tokens < architecture.max_len, f"keep_start must be from 0 to {architecture.max_len - 1}, not {tokens}."
    )


def size_of(architecture: Architecture | Transformer) -> str | None:
    return next((name for name, shape in SIZES.items() if shape == architecture), None)


def architecture_of(size: str) -> Architecture:
    require(size in SIZES, f'There is no size "{size}". Choose {", ".join(SIZES)} or hf:NAME.')
    return SIZES[size]


@dataclass(frozen=True)
class Dropouts:
    """The paper's five probabilities."""

    embed_p: float = 0.05  # Whole words
    input_p: float = 0.4  # Features of the word vectors
    weight_p: float = 0.5  # Hidden-to-hidden weights
    hidden_p: float = 0.3  # Features between layers
    output_p: float = 0.4  # Features that enter the head

    def scaled(self, factor: float, words: float | None = None) -> Dropouts:
        """All five times `factor`, except that `words`, if given, is the dropout of whole words."""
        check_dropout(factor, words)
        embed_p, *others = (p * factor for p in astuple(self))
        return Dropouts(embed_p if words is None else words, *others)
