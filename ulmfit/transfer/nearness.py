"""Favouring the labelled texts that are most like the unlabelled ones, which stand for the target domain."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from ulmfit.baselines import TERMS
from ulmfit.data.dataset import TextData
from ulmfit.errors import require
from ulmfit.recipes import Recipe


def check_pool(data: TextData, recipe: Recipe) -> None:
    flag, rows = ("--nearness", data.target()) if recipe.nearness else ("--self-label", data.pool())
    require(
        len(rows),
        f"{flag} needs unlabelled texts, and {data.name} has none that differ from its labelled ones. "
        "Give some as --unlabelled FILE.",
    )


def nearness(data: TextData) -> pd.Series:
    """For each training row, its mean TF-IDF cosine with the target's texts, less that with the training texts.

    Without the second term, long and ordinary texts would seem near to every domain.
    """
    source, tfidf = data.rows("train"), TfidfVectorizer(sublinear_tf=True, token_pattern=TERMS["token_pattern"])
    vectors = tfidf.fit_transform([*source["text"], *data.target()["text"]])
    own, target = vectors[: len(source)], vectors[len(source) :]
    return pd.Series(own @ np.asarray(target.mean(0) - own.mean(0)).ravel(), index=source.index)


def toward_target(data: TextData, recipe: Recipe, seed: int) -> TextData:
    """`data` with a weight on each training row. They are ranked by class, so the classes keep their shares."""
    if not recipe.nearness:
        return data
    scores = nearness(data)
    if recipe.nearness == "random":
        scores[:] = np.random.default_rng(seed).random(len(scores))
    ranks = scores.groupby(data.rows("train")["label"]).rank(method="first", pct=True)
    weights = np.ones(len(data))
    weights[ranks.index] = 2 * ranks if recipe.nearness == "weight" else ranks > 1 - (recipe.keep or 1) + 1e-9
    return replace(data, weights=weights)
