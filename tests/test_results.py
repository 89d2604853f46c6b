import numpy as np
import pytest
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import ulmfit
from ulmfit import Scores
from ulmfit.baselines import TERMS, baseline_predictions


def test_the_figures_for_several_labels_are_scikit_learns():
    truth, predicted = np.random.default_rng(0).random((2, 200, 4)) < [0.1, 0.3, 0.5, 0.9]
    scores = Scores.of(*([list(np.array(list("abcd"))[row]) for row in marks] for marks in (truth, predicted)))
    assert scores.accuracy == metrics.accuracy_score(truth, predicted)
    assert scores.micro_f1 == pytest.approx(metrics.f1_score(truth, predicted, average="micro"))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    np.testing.assert_allclose(
        scores.per_class.T, metrics.precision_recall_fscore_support(truth, predicted, average=None)
    )
    assert [label.get_text() for label in scores.plot().axes[0].get_xticklabels()] == list(scores.confusion)


def test_the_baseline_is_scikit_learns_linear_svm():
    data = ulmfit.load("trec6")
    rows, pipeline = data.rows("train"), make_pipeline(TfidfVectorizer(sublinear_tf=True, **TERMS), LinearSVC())
    expected = pipeline.fit(rows["text"], rows["label"]).predict(data.rows("valid")["text"])
    assert baseline_predictions(data)["tf-idf"]["valid"] == list(expected)
