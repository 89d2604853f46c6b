import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ulmfit
from ulmfit.models.network import DECODER_BIAS, Network
from ulmfit.transfer import features

TEXTS = ["the film was good", "bad", "a volcano"]


def test_features_are_the_pooled_states_of_each_token(tiny, tiny_backward):
    for start, last in ((tiny, -1), (tiny_backward, 0)):
        pooled, each = (ulmfit.embed(TEXTS, start, per_token, precision="fp32") for per_token in (False, True))
        assert list(each[2].index) == ["xxbos", "a", "volcano"]
        expected = [np.r_[states.iloc[last], states.max(), states.mean()] for states in each]
        np.testing.assert_allclose(pooled, expected, atol=1e-6)
    np.testing.assert_allclose(ulmfit.embed("bad", start, precision="fp32"), pooled[1], atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_recipe_features_is_a_logistic_regression_on_them(classes, reviews, tiny, monkeypatch):
    reviews.loc[: 20 * (classes - 2) - 1, "label"] = "odd"
    monkeypatch.setattr(features, "STRENGTHS", (0.1,))
    ulmfit.train(reviews, "features", pretrained=tiny, calibrate=False, balance=0, precision="fp32", out="model")
    rows = ulmfit.load(reviews).rows("train")
    theirs = make_pipeline(StandardScaler(), LogisticRegression(alpha=10))
    theirs.fit(ulmfit.embed(rows["text"], tiny, precision="fp32"), list(rows["label"]))
    ours = ulmfit.Classifier.load("model", "fp32").predict_proba(TEXTS)
    np.testing.assert_allclose(ours, theirs.predict_proba(ulmfit.embed(TEXTS, tiny, precision="fp32")), atol=0.01)


def test_features_take_several_labels_and_make_a_row_with_no_epochs(reviews, tiny):
    labels = [[word for word in ("good", "bad", "film") if word in text] for text in reviews["text"]]
    model = ulmfit.train(reviews.assign(label=labels), "features")
    assert "film" in model.predict("the cast and film was very dull")
    ulmfit.compare({"reviews": reviews}, ["features"], 1, pretrained=tiny).save("report.html")
    assert ulmfit.Comparison.load("runs").records[0].history["epochs"] == []


def test_siatl_thaws_the_lstms_together_and_the_embedding_last(reviews, quick):
    steps = ulmfit.train(reviews, "siatl", **quick | {"epochs": 5}).history.to_frame()
    first_epochs = steps[~steps["frozen"]].groupby("group")["epoch"].min().to_dict()
    assert first_epochs == {"head": 0, "lstm 3": 1, "lstm 2": 1, "lstm 1": 1, "embedding": 4}
    assert set(steps["stage"]) == {"classifier"}


def test_the_auxiliary_loss_is_the_language_models_with_a_decaying_weight(reviews, tiny):
    learn = ulmfit.classifier_learner(reviews, tiny, batch_size=8, aux_lm=0.2, dropout=0, precision="fp32")
    (ids, _), lm = learn.dls.one_batch(), ulmfit.lm_learner(reviews, tiny, dropout=0, precision="fp32").model
    ids = ids.as_subclass(torch.Tensor)
    expected = torch.nn.functional.cross_entropy(lm(ids[:, :-1])[0].transpose(1, 2), ids[:, 1:], ignore_index=1)
    learn.xb, learn.rnn.raw_out, learn.n_epoch, learn.iter = (ids,), learn.model(ids)[1], 2, 0
    for learn.epoch, weight in ((0, 0.2), (2, 0.1)):
        learn.loss_grad = 0
        learn.next_words.after_loss()
        assert learn.loss_grad.item() == pytest.approx(weight * expected.item(), rel=1e-4)


def test_the_auxiliary_loss_keeps_the_encoder_a_better_language_model(reviews, tiny):
    def perplexity(weight):
        learn = ulmfit.classifier_learner(reviews, tiny, batch_size=8, aux_lm=weight)
        learn.fit(6, 2e-2)
        network = Network.of(learn.model)
        network.weights[DECODER_BIAS] = torch.zeros(len(network.vocabulary))
        return ulmfit.perplexity(network, pd.DataFrame({"text": reviews["text"]})).perplexity

    assert perplexity(1) < 0.8 * perplexity(None)
