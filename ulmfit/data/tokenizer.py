"""Text to tokens: fastai's rules around spaCy's tokenizer, with the work done once per distinct word."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, count
from typing import Any

import numpy as np
import spacy
from fastai.text import core as rules

SPECIAL_TOKENS = tuple(rules.defaults.text_spec_tok)

# spaCy and the capitals rule take quadratic time in a word's length, so no word may be longer than this.
LONGEST_WORD = 200
# As in spaCy, one space only separates words, and any further white space is a token.
PIECE = re.compile(rf" ?(\S{{1,{LONGEST_WORD}}}|\s+)")


@dataclass(frozen=True)
class Tokens:
    """Tokenized texts, stored flat: text `i` is `ids[offsets[i]:offsets[i + 1]]`, and an id indexes `words`."""

    words: list[str]
    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_rows(cls, words: list[str], rows: list[np.ndarray]) -> "Tokens":
        return cls(words, np.concatenate([np.empty(0, np.int32), *rows]), np.cumsum([0, *map(len, rows)]))

    def take(self, texts: Iterable[int]) -> "Tokens":
        """Only the texts at these positions."""
        return self.from_rows(self.words, [self.ids[self.offsets[i] : self.offsets[i + 1]] for i in texts])

    def counts(self) -> np.ndarray:
        """How often each word occurs."""
        return np.bincount(self.ids, minlength=len(self.words))


@dataclass(frozen=True)
class Tokenizer:
    """The one route from text to tokens, in pretraining, training and prediction alike."""

    lang: str = "en"

    def __call__(self, text: str) -> list[str]:
        text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
        text = rules.replace_wrep(rules.replace_rep(rules.fix_html(text)))
        text = rules.rm_useless_spaces(rules.spec_add_spaces(text)).strip()
        return [rules.BOS, *chain.from_iterable(map(piece_splitter(self.lang), PIECE.findall(text)))]

    def pack(self, texts: Iterable[str]) -> Tokens:
        """Tokenize many texts, keeping four bytes a token."""
        index: dict[str, int] = defaultdict(count().__next__)
        rows = [np.fromiter(map(index.__getitem__, self(text)), np.int32) for text in texts]
        return Tokens.from_rows(list(index), rows)


@cache
def piece_splitter(lang: str) -> Callable[[str], tuple[str, ...]]:
    """A function from a word, with any punctuation that clings to it, to its tokens."""
    nlp: Any = spacy.blank(lang)
    nlp.vocab.lex_attr_getters = {}  # Shapes, stop words and the like: unused here, and most of spaCy's time.
    for token in SPECIAL_TOKENS:
        nlp.tokenizer.add_special_case(token, [{"ORTH": token}])

    @lru_cache(maxsize=2**19)
    def split(piece: str) -> tuple[str, ...]:
        piece = rules.replace_maj(rules.replace_all_caps(piece)).lower()
        with nlp.memory_zone():  # Otherwise spaCy keeps every string that it has ever seen.
            return tuple(rules.replace_space(token.text) for token in nlp.tokenizer(piece))

    return split
