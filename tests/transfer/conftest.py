import numpy as np
import pandas as pd
import pytest

FILLER = ["the", "film", "was", "a", "plot", "and", "cast", "very", "story", "it"]


@pytest.fixture
def texts_with():
    """Makes `count` distinct texts of filler, each with one word from each of some lists."""
    random = np.random.default_rng(0)

    def make(count, *lists):
        return [
            " ".join(random.permutation([*random.choice(FILLER, 4, replace=False), *map(random.choice, lists)]))
            for _ in range(count)
        ]

    return make


@pytest.fixture
def table():
    def make(*parts):
        rows = [(text, label, split) for texts, label, split in parts for text in texts]
        return pd.DataFrame(rows, columns=["text", "label", "split"])

    return make


@pytest.fixture
def bridged(texts_with, table):
    """The test texts' cues have no labels. They can be learned only from unlabelled texts that have both kinds."""
    cues = {"neg": (["bad"], ["awful"]), "pos": (["good"], ["great"])}
    parts = []
    for label, (known, new) in cues.items():
        parts += [(texts_with(count, known), label, split) for count, split in ((40, "train"), (10, "valid"))]
        parts += [(texts_with(40, known, new), None, "unlabelled"), (texts_with(30, new), label, "test")]
    return table(*parts)
