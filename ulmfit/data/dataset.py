"""A task's texts, labels and splits."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pandas as pd

from ulmfit.data.duplicates import text_key
from ulmfit.data.labels import class_counts
from ulmfit.data.tables import COLUMNS, FIELD_MARKER, HELD_OUT, Layout, fields_of, readable
from ulmfit.errors import require
from ulmfit.markup import notebook_html, one_line
lazy from ulmfit.data.subwords import Subwords
lazy from ulmfit.data.tokenizer import Tokenizer, Tokens

LABELLED = ("train", *HELD_OUT)
SPLITS = (*LABELLED, "unlabelled")
MOST_CLASSES_SHOWN = 20

# A dataclass looks up the names in its annotations, which would import torch. An alias is left unread.
type Tokenized = dict[Tokenizer | Subwords, Tokens]


@dataclass(frozen=True, eq=False)
class TextData:
    """What `load` returns. `notes` has a sentence for each thing that was skipped or is worth knowing."""

    name: str
    frame: pd.DataFrame  # `COLUMNS`, the `row` in the source, and the `key` that equal texts share
    notes: list[str]
    layout: Layout
    valid_was_drawn: bool = False
    labelled_only: bool = False  # If set, unlabelled rows are not used at all.
    weights: np.ndarray | None = None  # How much each row counts for a classifier, if not all the same
    added: int = 0  # How many of the last rows came from another source, as unlabelled text or as a target
    _tokens: Tokenized = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        counts = self.frame["split"].value_counts()
        sizes = ", ".join(f"{counts[split]:,} {split}" for split in SPLITS if split in counts)
        return f"{self.name}: {sizes}; {len(self.classes)} classes" + ", several to a text" * self.multi_label

    def _repr_html_(self) -> str:
        counts = pd.DataFrame(
            {split: class_counts(rows["label"]) for split in LABELLED if len(rows := self.rows(split))}
        )
        sizes = counts.fillna(0).astype(int).sort_index().iloc[:MOST_CLASSES_SHOWN].T
        rows = self.to_frame().groupby("split").head(2)
        rows["text"] = [one_line(readable(text), 120) for text in rows["text"]]
        return notebook_html(repr(self), sizes, rows.fillna(""), *self.notes)

    def to_frame(self) -> pd.DataFrame:
        """The columns `text`, `label` and `split`, in the source's order. An unlabelled row's label is None."""
        labels = [list(label) if isinstance(label, tuple) else label for label in self.frame["label"]]
        return self.frame[COLUMNS].assign(label=pd.Series(labels, dtype=object))

    def rows(self, *splits: str) -> pd.DataFrame:
        """The rows of these splits, indexed by their position in the data."""
        return self.frame[self.frame["split"].isin(splits)]

    def training_rows(self) -> pd.DataFrame:
        """Those that a classifier learns from."""
        rows = self.rows("train")
        return rows if self.weights is None else rows[self.weights[rows.index] > 0]

    def class_sizes(self) -> list[int]:
        return list(class_counts(self.rows("train")["label"]).values())

    def held_out(self) -> dict[str, pd.DataFrame]:
        """The validation rows and the test rows, of those that there are."""
        return {split: rows for split in HELD_OUT if len(rows := self.rows(split))}

    @cached_property
    def classes(self) -> list[str]:
        return sorted(class_counts(self.rows("train", "valid")["label"]))

    @cached_property
    def multi_label(self) -> bool:
        return any(isinstance(label, tuple) for label in self.frame["label"])

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any text, label or split, and with their order."""
        digest = blake2b(digest_size=16)
        for row in self.frame[COLUMNS].itertuples(index=False):
            digest.update(json.dumps(row).encode())
        return digest.hexdigest()

    def language_model_rows(self) -> pd.DataFrame:
        """All that a vocabulary or a language model may learn from: no held-out text, and no copy of one."""
        rows = self.rows("train") if self.labelled_only else self.rows("train", "unlabelled")
        return rows[~among(rows, self.held_out_keys)]

    @cached_property
    def held_out_keys(self) -> set[bytes]:
        return set(main_keys(self.rows(*HELD_OUT)))

    def pool(self) -> pd.DataFrame:
        """The distinct unlabelled texts that are no copy of a labelled one."""
        rows = self.rows("unlabelled").drop_duplicates("key")
        return rows[~among(rows, set(main_keys(self.rows(*LABELLED))))]

    def target(self) -> pd.DataFrame:
        """The part of the pool that came from another source or, if none did, all of it."""
        pool = self.pool()
        return pool[pool.index >= len(self) - self.added] if self.added else pool

    def tokens(self, tokenizer: Tokenizer | Subwords, rows: pd.DataFrame) -> Tokens:
        """The tokens of some rows outside the test split. The texts are tokenized once, on the first call."""
        if tokenizer not in self._tokens:
            self._tokens[tokenizer] = tokenizer.pack(self.frame["text"].where(self.frame["split"] != "test", ""))
        return self._tokens[tokenizer].take(rows.index)

    def sample(self, n: int, balanced: bool = True, seed: int = 0) -> TextData:
        """Keep `n` training labels, and make the other training rows unlabelled.

        Balanced, the classes take turns, and one that runs out leaves its turn to the rest.
        """
        train = self.rows("train")
        require(0 < n <= len(train), f"{self.name} has {len(train):,} training labels, so it cannot keep {n:,}.")
        order = train.iloc[np.random.default_rng(seed).permutation(len(train))]
        turns = order.groupby("label").cumcount().sort_values(kind="stable")
        frame = self.frame.copy()
        frame.loc[(turns if balanced else order).index[n:], ["label", "split"]] = [None, "unlabelled"]
        return replace(self, frame=frame, notes=[*self.notes, f"Kept {n:,} of the {len(train):,} training labels."])


def among(rows: pd.DataFrame, keys: set[bytes]) -> np.ndarray:
    return np.array([key in keys for key in main_keys(rows)], bool)


def main_keys(rows: pd.DataFrame) -> list[bytes]:
    pairs = zip(rows["text"], rows["key"], strict=True)
    return [main_key(text) if FIELD_MARKER.match(text) else key for text, key in pairs]


def by_main_key(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows`, with those as their `key`."""
    return rows.assign(key=pd.Series(main_keys(rows), rows.index, object))


def main_key(text: str) -> bytes:
    """A text of several fields is known by its longest, since the same body may come again without its subject."""
    return text_key(max(fields_of(text), key=len))
