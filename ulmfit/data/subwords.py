"""A transformer's own tokenizer, behind the methods of our `Tokenizer` and `Vocabulary`."""

import html
import re
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from ulmfit.data.tables import readable
from ulmfit.data.tokenizer import Tokens
from ulmfit.errors import import_extra

BLOCK = 1000  # The library keeps a large object for each text that it encodes.
LINE_BREAK = re.compile(r"<br ?/?>")


@dataclass(frozen=True, repr=False)
class Subwords:
    """`definition` is the JSON that Hugging Face's `tokenizers` saves. No task adds to its words."""

    definition: str
    pad_id: int
    mask_id: int
    unknown_id: int | None

    backward: ClassVar[bool] = False
    direction: ClassVar[str] = "both ways"

    def __post_init__(self) -> None:
        # It is the key of a cache, and comparing two copies of it would take milliseconds.
        object.__setattr__(self, "definition", sys.intern(self.definition))

    def __len__(self) -> int:
        return len(self.words)

    @property
    def tokenizer(self) -> Self:
        return self

    @property
    def engine(self) -> Any:
        return _parsed(self.definition)[0]

    @property
    def words(self) -> tuple[str, ...]:
        return _parsed(self.definition)[1]

    @property
    def special_ids(self) -> list[int]:
        return [number for number, token in self.engine.get_added_tokens_decoder().items() if token.special]

    def pack(self, texts: Iterable[str]) -> Tokens:
        """Each text between the markers that the model expects, such as [CLS] and [SEP]."""
        cleaned, rows = map(_cleaned, texts), []
        while block := list(islice(cleaned, BLOCK)):
            rows += [np.array(encoding.ids, np.int32) for encoding in self.engine.encode_batch_fast(block)]
        tokens = Tokens.from_rows(self.words, rows)
        if self.unknown_id is not None:  # XLM-R's tokenizer has these among its ordinary pieces too.
            tokens.ids[(tokens.ids == self.pad_id) | (tokens.ids == self.mask_id)] = self.unknown_id
        return tokens

    def encode(self, tokens: Tokens) -> list[np.ndarray]:
        return np.split(tokens.ids, tokens.offsets[1:])[:-1]

    def encode_texts(self, texts: Iterable[str]) -> list[np.ndarray]:
        return self.encode(self.pack(texts))

    def encode_around_mask(self, before: str, after: str) -> list[int]:
        """One text, with the mask token between its two parts. The space before a word belongs to that word."""
        start, end = (self.engine.encode(part).ids for part in (before.rstrip(), after))
        return [*start[:-1], self.mask_id, *end[1:]]

    def coverage(self, tokens: Tokens) -> float:
        return float((tokens.ids != self.unknown_id).sum() / max(1, len(tokens.ids)))

    def extended(self, tokens: Tokens) -> Self:
        return self

    def for_language(self, lang: str) -> Self:
        return self

    def to_json(self) -> dict[str, Any]:
        return {"subwords": asdict(self)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(**saved["subwords"])


def _cleaned(text: str) -> str:
    """Without HTML's leavings, our field markers, and the halves of characters that the library refuses."""
    return " ".join(html.unescape(LINE_BREAK.sub(" ", readable(text))).split()).encode(errors="replace").decode()


@lru_cache(maxsize=2)
def _parsed(definition: str) -> tuple[Any, tuple[str, ...]]:
    engine = import_extra("tokenizers", "transformers").Tokenizer.from_str(definition)
    engine.no_padding()
    engine.no_truncation()
    engine.encode_special_tokens = True  # A text that spells out [PAD] must not be taken for padding.
    by_id = {number: word for word, number in engine.get_vocab().items()}
    return engine, tuple(by_id.get(number, "") for number in range(max(by_id) + 1))
