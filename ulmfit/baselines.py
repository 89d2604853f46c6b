"""Simple classifiers, whose scores say whether the network was worth its time. One can also be blended with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.svm import LinearSVC

from ulmfit.data.dataset import TextData
from ulmfit.data.labels import Label, indicators
from ulmfit.decision import Decision
from ulmfit.errors import UsageError

TERMS: dict[str, Any] = {"ngram_range": (1, 2), "token_pattern": r"\w+|[^\w\s]"}
MOST_SAVED_TERMS, MOST_SAVED_WEIGHTS = 200_000, 20_000_000
TF_IDF, MAJORITY = "tf-idf", "majority class"


@dataclass(frozen=True, eq=False)
class WordModel:
    """A linear SVM for each class, on the TF-IDF of words and word pairs. It is plain arrays, so it needs no pickle."""

    terms: list[str]
    idf: np.ndarray
    weights: np.ndarray  # (terms, classes)
    bias: np.ndarray

    @classmethod
    def fit(cls, data: TextData, terms: list[str] | None = None) -> WordModel:
        rows, tfidf = data.rows("train"), TfidfVectorizer(vocabulary=terms, sublinear_tf=True, **TERMS)
        features = tfidf.fit_transform(rows["text"])
        weights, bias = np.zeros((features.shape[1], len(data.classes)), np.float32), np.zeros(len(data.classes))
        for column, has in enumerate(indicators(list(rows["label"]), data.classes).T):
            if has.all() or not has.any():
                bias[column] = 1 if has.any() else -1
            else:
                svm = LinearSVC(random_state=0).fit(features, has)
                weights[:, column], bias[column] = svm.coef_[0], svm.intercept_[0]
        return cls(list(tfidf.get_feature_names_out()), tfidf.idf_, weights, bias)

    @classmethod
    def fit_to_save(cls, data: TextData) -> WordModel:
        """As with the networks' vocabulary, a term must occur in two different texts that are not held out."""
        rows = data.language_model_rows().query("split == 'train'").drop_duplicates("key")
        most = min(MOST_SAVED_TERMS, MOST_SAVED_WEIGHTS // len(data.classes))
        try:
            terms = CountVectorizer(min_df=2, max_features=most, **TERMS).fit(rows["text"]).get_feature_names_out()
        except ValueError as error:
            raise UsageError(f"No word of {data.name} is in two training texts, so there is none to blend.") from error
        return cls.fit(data, list(terms))

    @cached_property
    def tfidf(self) -> TfidfVectorizer:
        tfidf = TfidfVectorizer(vocabulary=self.terms, sublinear_tf=True, dtype=np.float32, **TERMS)
        tfidf.idf_ = self.idf
        return tfidf

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        return self.tfidf.transform(texts) @ self.weights + self.bias if texts else np.zeros((0, len(self.bias)))


def decision_for(labels: Iterable[Label]) -> Decision:
    """The uncalibrated rule for data with these training labels."""
    several = [label for label in labels if not isinstance(label, str)]
    return Decision(multi_label=bool(several), may_have_none=not all(several))


def baseline_predictions(data: TextData) -> dict[str, dict[str, list[Label]]]:
    """What TF-IDF, and a guess of the most common label, predict for each held-out split."""
    labels = data.rows("train")["label"]
    words, decision, commonest = WordModel.fit(data), decision_for(labels), min(labels.mode())
    texts = {split: list(rows["text"]) for split, rows in data.held_out().items()}
    chances = {split: decision.probabilities(words.scores(texts[split])[None]) for split in texts}
    return {
        TF_IDF: {split: decision.labels(chances[split], data.classes) for split in texts},
        MAJORITY: {split: [commonest] * len(texts[split]) for split in texts},
    }
