"""The shape of an AWD-LSTM, and its five dropouts."""

from dataclasses import astuple, dataclass, field

from ulmfit.errors import require
from ulmfit.recipes import check_dropout


@dataclass(frozen=True)
class Architecture:
    """Sizes, under fastai's names. Texts are read `bptt` tokens at a time, and the last `max_len` are pooled."""

    emb_sz: int
    n_hid: int
    n_layers: int = 3
    head_sz: int = 50
    bptt: int = 72
    max_len: int = 1440
    # A classifier skips the middle of a longer text, after this many tokens. At 0 it reads it all, as in the paper.
    keep_start: int = field(default=0, compare=False)


SIZES = {"mini": Architecture(256, 512), "paper": Architecture(400, 1152)}


def check_keep_start(tokens: int, architecture: Architecture) -> None:
    require(
        0 <= tokens < architecture.max_len, f"keep_start must be from 0 to {architecture.max_len - 1}, not {tokens}."
    )


def size_of(architecture: Architecture) -> str | None:
    return next((name for name, shape in SIZES.items() if shape == architecture), None)


def architecture_of(size: str) -> Architecture:
    require(size in SIZES, f'There is no size "{size}". Choose {" or ".join(SIZES)}.')
    return SIZES[size]


@dataclass(frozen=True)
class Dropouts:
    """The paper's five probabilities."""

    embed_p: float = 0.05  # Whole words
    input_p: float = 0.4  # Features of the word vectors
    weight_p: float = 0.5  # Hidden-to-hidden weights
    hidden_p: float = 0.3  # Features between layers
    output_p: float = 0.4  # Features that enter the head

    def scaled(self, factor: float, words: float | None = None) -> "Dropouts":
        """All five times `factor`, except that `words`, if given, is the dropout of whole words."""
        check_dropout(factor, words)
        embed_p, *others = (p * factor for p in astuple(self))
        return Dropouts(embed_p if words is None else words, *others)
