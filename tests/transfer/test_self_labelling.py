import pandas as pd
import pytest
import torch

import ulmfit
from ulmfit.data.tokenizer import SPECIAL_TOKENS
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.models.architecture import Architecture, Dropouts
from ulmfit.models.language_model import LanguageModel
from ulmfit.models.network import EMBEDDING, Network
from ulmfit.transfer import self_labelling
from ulmfit.transfer.self_labelling import accepted, confident


def one_layer(backward):
    """It learns in a few dozen steps."""
    torch.manual_seed(0)
    vocabulary = Vocabulary(
        (*SPECIAL_TOKENS, *["the", "film", "was", "a", "plot", "and", "cast", "very", "story", "it", "good", "bad"]),
        backward=backward,
    )
    network = Network.of(LanguageModel(vocabulary, Architecture(16, 16, n_layers=1), Dropouts()))
    network.weights[EMBEDDING].normal_(std=0.2)
    return network


@pytest.fixture
def settings():
    dropouts = {"word_dropout": 0.5, "dropout": 0, "alpha": 0, "beta": 0}
    rates = {"recipe": "full+stlr", "lm": "none", "epochs": 10, "lr": 0.04, "batch_size": 16}
    return {"pretrained": one_layer(backward=False), "precision": "fp32", **dropouts, **rates}


@pytest.mark.parametrize(("method", "members"), [("self", 1), ("co", 2), ("tri", 3)])
def test_each_method_learns_cues_that_only_unlabelled_texts_have(method, members, bridged, settings):
    backward = one_layer(backward=True) if method == "co" else None
    model = ulmfit.train(bridged, **settings, self_label=method, rounds=1, backward_pretrained=backward, out="model")
    rounds = model.history.pseudo_labels()
    assert list(rounds["model"]) == list(range(1, members + 1)) and rounds["count"].min() > 20
    assert rounds["confidence"].between(0.5, 1).all()
    assert model.report.test.accuracy > 0.7
    assert len(ulmfit.Classifier.load("model").members) == members


def test_without_self_labelling_those_cues_are_not_learned(bridged, settings):
    assert ulmfit.train(bridged, **settings).report.test.accuracy < 0.7


def test_held_out_texts_and_their_copies_get_no_pseudo_labels(bridged, settings, monkeypatch):
    held_out = bridged.query("split in ['valid', 'test']")
    copies = held_out.assign(text=held_out["text"].str.upper(), label=None, split="unlabelled")
    trained_on, tune = [], self_labelling.tune_classifier

    def watched(data, *others):
        trained_on.append(set(data.rows("train")["text"].str.lower()))
        return tune(data, *others)

    monkeypatch.setattr(self_labelling, "tune_classifier", watched)
    ulmfit.train(pd.concat([bridged, copies]), **settings, self_label="self", rounds=1, confidence=0.01)
    added = trained_on[1] - trained_on[0]
    assert added and added.isdisjoint(held_out["text"])


def test_in_co_training_each_model_learns_from_the_other(bridged, settings, tiny_backward, monkeypatch):
    pairs = []

    def guesses(data, rows, members, *_):
        return pd.DataFrame(
            {"label": "pos", "confidence": 1.0, "by": members[0].network.vocabulary.direction}, rows.index
        )

    def retrained(data, offer, start, recipe, seed):
        pairs.append((offer["by"].iloc[0], start.network.vocabulary.direction))
        return self_labelling.tune_classifier(data, start, recipe, seed)

    monkeypatch.setattr(self_labelling, "_guesses", guesses)
    monkeypatch.setattr(self_labelling, "_retrained", retrained)
    ulmfit.train(bridged, **settings | {"epochs": 1}, self_label="co", rounds=1, backward_pretrained=tiny_backward)
    assert pairs == [("backward", "forward"), ("forward", "backward")]


def test_the_most_confident_guesses_are_taken_in_the_labels_proportions():
    guesses = pd.DataFrame({"label": [*"aaabbb"], "confidence": [0.91, 0.99, 0.95, 0.97, 0.5, 0.92]})
    assert sorted(confident(guesses, pd.Series([*"abbb"]), 0.9, times=2).index) == [1, 2, 3, 5]


@pytest.mark.parametrize(
    ("offered", "error", "last_size", "last_error", "taken"),
    [
        (100, 0.2, 50, 0.1, 0),  # The teachers got worse.
        (40, 0.05, 50, 0.1, 0),  # They offer no more than before.
        (90, 0.05, 50, 0.1, 90),  # 4.5 wrong, against 5
        (400, 0.0625, 50, 0.125, 99),  # The most with under 6.25 wrong
        (400, 0.1, 0, 0.5, 400),  # The first round
        (400, float("nan"), 0, 0.5, 0),  # They agree on no labelled text.
    ],
)
def test_tri_training_accepts_labels_by_zhou_and_lis_rule(offered, error, last_size, last_error, taken):
    assert accepted(offered, error, last_size, last_error) == taken
