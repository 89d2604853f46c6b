"""Text to tokens: fastai's rules around spaCy's tokenizer, with the work done once per distinct word."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, count
from operator import eq
from typing import Any

import numpy as np
import spacy
from fastai.text import core as rules

from ulmfit.errors import UsageError, require

SPECIAL_TOKENS = tuple(rules.defaults.text_spec_tok)

# spaCy and the capitals rule take quadratic time in a word's length, so no word may be longer than this.
LONGEST_WORD = 200
# As in spaCy, one space only separates words, and any further white space is a token.
PIECE = re.compile(rf" ?(\S{{1,{LONGEST_WORD}}}|\s+)")
# Most English pieces. Unless spaCy lists one as an exception, it cuts off the two marks and nothing else.
PLAIN_WORD = re.compile(r"""([("]?)([a-z]+)([,.!?;:")]?)""")


@dataclass(frozen=True)
class Tokens:
    """Tokenized texts, stored flat: text `i` is `ids[offsets[i]:offsets[i + 1]]`, and an id indexes `words`."""

    words: Sequence[str]
    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_rows(cls, words: Sequence[str], rows: list[np.ndarray]) -> Tokens:
        return cls(words, np.concatenate([np.empty(0, np.int32), *rows]), np.cumsum([0, *map(len, rows)]))

    def take(self, texts: Iterable[int]) -> Tokens:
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
        return list(chain.from_iterable(map(piece_splitter(self.lang), pieces(text))))

    def pack(self, texts: Iterable[str]) -> Tokens:
        """Tokenize many texts, keeping four bytes a token."""
        encoded = EncodedPieces(piece_splitter(self.lang))
        rows = [b"".join(map(encoded.__getitem__, pieces(text))) for text in texts]
        offsets = np.cumsum([0, *map(len, rows)]) // 4
        return Tokens(list(encoded.index), np.frombuffer(b"".join(rows), np.int32), offsets)


class EncodedPieces(dict[str, bytes]):
    """Each piece's token ids as bytes, which join without a step of Python for each token."""

    def __init__(self, split: Callable[[str], tuple[str, ...]]) -> None:
        self.split, self.index = split, defaultdict[str, int](count().__next__)

    def __missing__(self, piece: str) -> bytes:
        self[piece] = ids = array("i", map(self.index.__getitem__, self.split(piece))).tobytes()
        return ids


def pieces(text: str) -> list[str]:
    """Apply the rules that look at the whole text, and cut it into words that still have their punctuation."""
    text = rules.replace_rep(rules.fix_html(unicodedata.normalize("NFC", text).replace("\r\n", "\n")))
    words = text.split()
    if any(
        map(eq, words, words[1:], strict=False)
    ):  # The slowest rule by far, and it has work only where a word comes twice.
        text = rules.replace_wrep(text)
    return [rules.BOS, *PIECE.findall(rules.rm_useless_spaces(rules.spec_add_spaces(text)).strip())]


def _blank_pipeline(lang: str) -> Any:
    require(re.fullmatch("[a-z]{2,3}", lang), f'lang must be a language\'s code, such as en, de or fa, not "{lang}".')
    try:
        return spacy.blank(lang)
    except ImportError as error:
        raise UsageError(
            f'spaCy cannot tokenize "{lang}". --lang xx suits any language with spaces. {error}'
        ) from error


@cache
def piece_splitter(lang: str) -> Callable[[str], tuple[str, ...]]:
    """A function from a piece to its tokens."""
    nlp = _blank_pipeline(lang)
    nlp.vocab.lex_attr_getters = {}  # Shapes, stop words and the like: unused here, and most of spaCy's time.
    exceptions = set()
    if hasattr(nlp.tokenizer, "rules"):  # Those for Chinese, Japanese and the like have none.
        for token in SPECIAL_TOKENS:
            nlp.tokenizer.add_special_case(token, [{"ORTH": token}])
        exceptions = set(nlp.tokenizer.rules)

    @lru_cache(maxsize=2**19)
    def split_lower_case(word: str) -> tuple[str, ...]:
        if word in SPECIAL_TOKENS:
            return (word,)
        if lang == "en" and (plain := PLAIN_WORD.fullmatch(word)):
            before, letters, after = plain.groups()
            if exceptions.isdisjoint((word, letters, before + letters, letters + after)):
                return tuple(filter(None, (before, letters, after)))
        with nlp.vocab.memory_zone():  # Otherwise spaCy keeps every string that it has ever seen.
            return tuple(rules.replace_space(token.text) for token in nlp.tokenizer(word))

    def split(piece: str) -> tuple[str, ...]:
        if piece.islower() or piece.isspace():
            return split_lower_case(piece.lower())
        marked = rules.replace_maj(rules.replace_all_caps(piece)).lower()
        return tuple(chain.from_iterable(map(split_lower_case, marked.split(" "))))

    return split
