"""Tokens back to text."""

import re
from collections.abc import Iterable, Iterator

from fastai.text.core import FLD, TK_MAJ, TK_REP, TK_UP, TK_WREP, UNK

from ulmfit.data.tokenizer import SPECIAL_TOKENS

MOST_REPEATS = 20  # A model may well write a year after `xxrep`.
CASES = {TK_MAJ: str.capitalize, TK_UP: str.upper}
JOINS_LEFT = re.compile(r"[.,;:!?%)\]}…/-]+|n['\u2019]t|['\u2019](s|m|d|re|ve|ll)|\s+", re.IGNORECASE)
# The tokenizer cuts a repeat out of its word, as in 2,000 or sooo. This is the end of a text, a bar, and the next word.
CUT_WORD = re.compile(r"(\d[,.]?\|(\d)\2{2,}|[^\W\d]\|([aeou])\3{2,})$")
JOINS_RIGHT = re.compile(r"[(\[{$£€#/-]|\s+")


def unmarked(tokens: Iterable[str]) -> Iterator[str]:
    """The words, with markers turned back into capitals and repeats. A marker with nothing to act on is dropped."""
    case, counted, count = None, None, None
    for token in tokens:
        if token in CASES:
            case = CASES[token]
        elif token in SPECIAL_TOKENS and token != UNK:
            counted, count = token if token in (TK_REP, TK_WREP, FLD) else None, None
        elif counted and count is None and token.isdecimal():
            counted, count = (None, None) if counted == FLD else (counted, min(int(token[:9]), MOST_REPEATS))
            yield from ["\n"] * (counted is None)
        else:
            word = token.replace("▁", " ") * (count if counted == TK_REP and count else 1)
            yield from [case(word) if case else word] * (count if counted == TK_WREP and count else 1)
            case, counted, count = None, None, None


def joined(words: Iterable[str], before: str = "", after: str = "") -> str:
    """With a space between words, except where English has none. `before` and `after` are texts to keep as they are."""
    parts, glued, quoting = [""], True, False
    for word in filter(None, [before, *_with_lone_capitals(words, before), after]):
        closes, opens = word == '"' and quoting, word == '"' and not quoting
        glued = glued or closes or word[0].isspace() or bool(CUT_WORD.search(f"{''.join(parts[-2:])[-2:]}|{word}"))
        parts.append(word if glued or JOINS_LEFT.fullmatch(word) else f" {word}")
        glued = opens or word[-1].isspace() or bool(JOINS_RIGHT.fullmatch(word))
        quoting ^= word.count('"') % 2 == 1
    return "".join(parts)


def _with_lone_capitals(words: Iterable[str], last: str) -> Iterator[str]:
    """The tokenizer puts no marker before a word of one letter."""
    for word in words:
        opening = last.rstrip(" ")[-1:] in ".!?\n"
        yield word.upper() if word == "i" or (len(word) == 1 and opening) else word
        last = word
