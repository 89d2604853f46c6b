"""The text of a domain, for a language model to read before its task's (Gururangan et al. 2020)."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO

import numpy as np
import pandas as pd

from ulmfit.data.dataset import TextData, main_key
from ulmfit.data.duplicates import text_key
from ulmfit.data.sources import Sources, corpus_sources, lines_of, passages_of, read_texts
from ulmfit.data.tables import HELD_OUT, fields_of
from ulmfit.errors import require
from ulmfit.progress import note, some
from ulmfit.recipes import Recipe
from ulmfit.transfer.neighbours import nearest

MOST_CHARACTERS = 500_000_000  # All that is adapted on is held in memory.


@dataclass(frozen=True)
class Passages:
    """A corpus in distinct passages, which can be read many times. It has no copy of a `forbidden` text."""

    sources: Sources
    forbidden: set[bytes]

    def __iter__(self) -> Iterator[str]:
        return (passage for _, passage in self.numbered())

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Each passage, after the number of the text that it is from."""
        seen = set(self.forbidden)
        for number, text in enumerate(read_texts(self.sources)):
            cells = filter(str.strip, text.split("\t")) if "\t" in text else ()  # A line may be a text and its label.
            if self.forbidden.isdisjoint(map(main_key, [text, *cells])):
                for passage in passages_of(text):
                    if (key := text_key(passage)) not in seen:
                        seen.add(key)
                        yield number, passage


def domain_text(task: TextData, recipe: Recipe, seed: int) -> TextData:
    """The texts of `recipe.adapt_on` as unlabelled rows, beside the task's held-out rows, which score the fit."""
    sources = corpus_sources(recipe.adapt_on, keep_held_out=False)
    # A plain file is read a line at a time, so a held-out text may turn up in it as its lines.
    lines = (
        line for text in task.rows(*HELD_OUT)["text"] for field in fields_of(text) for line in lines_of(StringIO(field))
    )
    corpus, chosen = Passages(sources, task.held_out_keys | set(map(text_key, lines))), None
    if recipe.select:
        positions, total = nearest(list(task.language_model_rows()["text"]), corpus, recipe.k or 1)
        if recipe.select == "random":  # The control has as many passages as the neighbours came to.
            positions = np.random.default_rng(seed).choice(total, len(positions), replace=False)
        chosen = set(positions.tolist())
        note(f"Selected {len(chosen):,} of the corpus's {total:,} passages ({recipe.select}).")

    passages, size = defaultdict(list), 0
    for position, (number, passage) in enumerate(corpus.numbered()):
        if chosen is None or position in chosen:
            passages[number].append(passage)
            size += len(passage)
            require(
                size <= MOST_CHARACTERS,
                f"--adapt-on takes up to {MOST_CHARACTERS:,} characters. Choose fewer with --select knn, or stream "
                "them all through `ulmfit pretrain --pretrained mini` and give its folder as --pretrained.",
            )
    require(passages, f"{some(sources)} has no text to adapt on, once the held-out texts are left out.")
    texts = list(map(" ".join, passages.values()))  # Whole again, since a new word must occur in two texts
    rows = {"text": texts, "label": None, "split": "unlabelled", "row": None, "key": list(map(text_key, texts))}
    frame = pd.concat([task.rows(*HELD_OUT), pd.DataFrame(rows, dtype=object)], ignore_index=True)
    return TextData(some(sources, 3), frame, [], task.layout)
