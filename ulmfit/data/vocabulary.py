"""Tokens to ids."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from fastai.text.core import BOS, PAD

from ulmfit.data.tokenizer import SPECIAL_TOKENS, Tokenizer, Tokens, piece_splitter

UNKNOWN_ID, PAD_ID = 0, 1
MOST_TASK_WORDS = 60_000


@dataclass(frozen=True)
class Vocabulary:
    """All that turns a text into a model's input. It is saved with the weights, so the two cannot be mismatched."""

    words: tuple[str, ...] = field(default=SPECIAL_TOKENS, repr=False)
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    backward: bool = False

    pad_id: ClassVar[int] = PAD_ID

    def __len__(self) -> int:
        return len(self.words)

    @property
    def direction(self) -> str:
        return "backward" if self.backward else "forward"

    @property
    def boundary_id(self) -> int:
        """That of the token between one text and the next."""
        return self.index[BOS]

    @cached_property
    def index(self) -> dict[str, int]:
        # A text that spells out the padding token must not be taken for padding.
        return {word: position for position, word in enumerate(self.words)} | {PAD: UNKNOWN_ID}

    def for_language(self, lang: str) -> Vocabulary:
        """The same words, with that language's tokenizer."""
        piece_splitter(lang)  # Refuses one that spaCy lacks
        return replace(self, tokenizer=Tokenizer(lang))

    def lookup(self, words: Iterable[str]) -> np.ndarray:
        """The id of each word."""
        return np.array([self.index.get(word, UNKNOWN_ID) for word in words], dtype=np.int32)

    def encode(self, tokens: Tokens) -> list[np.ndarray]:
        """The ids of each text, in the order in which the model reads them."""
        ids = self.lookup(tokens.words)[tokens.ids]
        rows = [ids[start:stop] for start, stop in pairwise(tokens.offsets.tolist())]
        return [row[::-1] for row in rows] if self.backward else rows

    def encode_texts(self, texts: Iterable[str]) -> list[np.ndarray]:
        """Tokenize, then encode."""
        return self.encode(self.tokenizer.pack(texts))

    def encode_starts(self, texts: Iterable[str]) -> list[np.ndarray]:
        """As a language model meets them after another text. Read backward, `xxbos` is what ended that one."""
        return [np.roll(row, 1) if self.backward else row for row in self.encode_texts(texts)]

    def coverage(self, tokens: Tokens) -> float:
        """The share of running words that have an id of their own. Markers such as `xxmaj` do not count."""
        counts = tokens.counts() * np.array([word not in SPECIAL_TOKENS for word in tokens.words])
        return float(counts[self.lookup(tokens.words) != UNKNOWN_ID].sum() / max(1, counts.sum()))

    def extended(self, tokens: Tokens) -> Vocabulary:
        """These words, then the most common new ones.

        A new word must occur in two different texts. That keeps an account number, say, out of a saved model.
        """
        distinct = [np.unique(row) for row in np.split(tokens.ids, tokens.offsets[1:-1])]
        text_counts = np.bincount(np.concatenate(distinct), minlength=len(tokens.words))
        ranked = sorted((-count, word) for word, count in zip(tokens.words, text_counts.tolist(), strict=True))
        new = [word for minus_count, word in ranked[:MOST_TASK_WORDS] if minus_count <= -2 and word not in self.index]
        return replace(self, words=(*self.words, *new))

    def to_json(self) -> dict[str, Any]:
        return {"direction": self.direction, "tokenizer": asdict(self.tokenizer), "vocabulary": list(self.words)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Vocabulary:
        return cls(tuple(saved["vocabulary"]), Tokenizer(**saved["tokenizer"]), saved["direction"] == "backward")


@dataclass(frozen=True)
class Coverage:
    """The share of a task's running words that have an id, before and after the task's own words are added."""

    pretrained: float
    extended: float
    kept: int
    added: int

    def __str__(self) -> str:
        more = f" With {self.added:,} new words, they cover {self.extended:.1%}." if self.added else ""
        return f"Vocabulary: the {self.kept:,} starting words cover {self.pretrained:.1%} of the training text.{more}"
