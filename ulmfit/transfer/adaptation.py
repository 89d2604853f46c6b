"""The text of a domain, for a language model to read before its task's (Gururangan et al. 2020)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ulmfit.data.dataset import TextData, main_key
from ulmfit.data.duplicates import text_key
from ulmfit.data.sources import Sources, corpus_sources, passages_of, read_texts
from ulmfit.data.tables import HELD_OUT
from ulmfit.errors import require
from ulmfit.progress import note, some
from ulmfit.recipes import Recipe
from ulmfit.transfer.neighbours import nearest

MOST_CHARACTERS = 500_000_000  # All that is adapted on is held in memory.


@dataclass(frozen=True)
class Passages:
    """A corpus in passages, which can be read many times. It has no copy of a `forbidden` text."""

    sources: Sources
    forbidden: set[bytes]

    def __iter__(self) -> Iterator[str]:
        for text in read_texts(self.sources):
            if main_key(text) not in self.forbidden:
                pieces = passages_of(text)
                yield from (piece for piece in pieces if len(pieces) == 1 or text_key(piece) not in self.forbidden)


def domain_text(task: TextData, recipe: Recipe, seed: int) -> TextData:
    """The passages of `recipe.adapt_on` as unlabelled rows, beside the task's held-out rows, which score the fit."""
    sources = corpus_sources(recipe.adapt_on, keep_held_out=False)
    corpus, chosen = Passages(sources, task.held_out_keys), None
    if recipe.select:
        queries = list(task.language_model_rows()["text"])
        positions, total = nearest(queries, corpus, recipe.k or 1)
        if recipe.select == "random":  # The control has as many passages as the neighbours came to.
            positions = np.random.default_rng(seed).choice(total, len(positions), replace=False)
        chosen = set(positions.tolist())
        note(f"Selected {len(chosen):,} of the corpus's {total:,} passages ({recipe.select}).")

    passages, size = {}, 0
    for position, passage in enumerate(corpus):
        if chosen is None or position in chosen:
            passages[text_key(passage)] = passage
            size += len(passage)
            require(
                size <= MOST_CHARACTERS,
                f"--adapt-on takes up to {MOST_CHARACTERS:,} characters. Choose fewer with --select knn, or stream "
                "them all through `ulmfit pretrain --pretrained mini` and give its folder as --pretrained.",
            )
    require(passages, f"{some(sources)} has no text to adapt on, once the held-out texts are left out.")
    rows = {"text": list(passages.values()), "label": None, "split": "unlabelled", "row": None, "key": list(passages)}
    frame = pd.concat([task.rows(*HELD_OUT), pd.DataFrame(rows, dtype=object)], ignore_index=True)
    return TextData(some(sources, 3), frame, [], task.layout)
