"""Simple classifiers, whose scores say whether the network was worth its time."""

from collections.abc import Sequence

from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

WORD_OR_SYMBOL = r"\w+|[^\w\s]"


def fit_baselines(texts: Sequence[str], labels: Sequence[str]) -> dict[str, BaseEstimator]:
    """A linear SVM on the TF-IDF of words and word pairs, and a guess of the most common class."""
    tfidf = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=WORD_OR_SYMBOL)
    return {
        "tf-idf": make_pipeline(tfidf, LinearSVC(random_state=0)).fit(texts, labels),
        "majority class": DummyClassifier(strategy="most_frequent").fit(texts, labels),
    }
