import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import ulmfit


@pytest.fixture
def estimator(tiny):
    return ulmfit.sklearn.ULMFiTClassifier("full+cos", pretrained=tiny, lm="none", lr=0.02, epochs=10, dropout=0)


def test_it_is_cross_validated_inside_a_pipeline(estimator, reviews, capsys):
    pipeline = make_pipeline(FunctionTransformer(lambda table: table[["text"]]), estimator)
    assert cross_val_score(pipeline, reviews, reviews["label"], cv=2, scoring="roc_auc").mean() > 0.8
    assert "Tuning" not in capsys.readouterr().err


def test_a_grid_search_finds_the_rate_that_learns(estimator, reviews):
    search = GridSearchCV(estimator, {"lr": [1e-9, 0.02]}, cv=2, scoring="roc_auc").fit(
        reviews["text"], reviews["label"]
    )
    assert search.best_params_ == {"lr": 0.02}


def test_classes_come_back_in_their_own_type_and_order(estimator, reviews):
    with pytest.raises(NotFittedError):
        estimator.predict(["good"])
    texts, y = list(reviews["text"]), np.array([10, 2] * 40)
    assert estimator.fit(texts, y).classes_.tolist() == [2, 10]
    assert estimator.score(texts, y) > 0.9
    assert (estimator.classes_[estimator.predict_proba(texts).argmax(1)] == estimator.predict(texts)).all()
    marks = np.array([[1, 0, 0], [0, 0, 1]] * 40)
    assert estimator.fit(texts, marks).score(texts, marks) > 0.9
