"""What `train` does for data that is uneven, long, foreign, or has several labels to a text."""

import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch

import ulmfit
from ulmfit import Classifier, UsageError
from ulmfit.callbacks.watching import ShowProgress


@pytest.fixture
def steady(tiny):
    """Settings under which the tiny model learns a one-word cue."""
    return {"pretrained": tiny, "recipe": "full+cos", "lm": "none", "lr": 0.02, "epochs": 10, "dropout": 0}


def test_several_labels_are_learned_saved_and_scored(reviews, steady):
    tags = [";".join([row.label] + ["cast"] * ("cast" in row.text)) for row in reviews.itertuples()]
    table = reviews.assign(label=tags)
    trained = ulmfit.train(table, **steady | {"epochs": 20}, label_sep=";", out="model")
    assert list(trained.report.to_json()["valid"]) == ["accuracy", "micro_f1", "macro_f1", "n"]
    model = Classifier.load("model")
    assert model.predict(["the plot was very good", "the cast was very bad", ""]) == [["pos"], ["cast", "neg"], []]
    scores = model.evaluate(table)
    assert scores.micro_f1 > 0.9
    assert list(scores.confusion) == ["found", "missed", "wrongly given"]
    with pytest.raises(UsageError, match="needs one"):
        ulmfit.compare(ulmfit.load(table, label_sep=";"))


def test_fastais_own_methods_work_with_several_labels(reviews, tiny):
    table = reviews.assign(label=[[label, "any"] for label in reviews["label"]])
    learn = ulmfit.classifier_learner(table, tiny, precision="fp32")
    learn.fit(8, 0.03)
    probabilities, targets = learn.get_preds(dl=learn.dls.test_dl(table, with_labels=True))
    np.testing.assert_allclose(Classifier.from_learner(learn).predict_proba(table), probabilities, atol=1e-5)
    assert targets[0].tolist() == [1, 1, 0]
    assert learn.predict("a good film")[0].startswith("any")


def test_rare_classes_weigh_more_and_a_class_of_one_or_two_rows_trains(reviews, quick):
    rare = pd.DataFrame({"text": ["a volcano", "the volcano", "it it"], "label": ["lava", "lava", "odd"]})
    assert ulmfit.train(reviews, **quick).details["recipe"]["classifier"]["balance"] == 0
    model = ulmfit.train(pd.concat([reviews, rare]), **quick)
    assert (model.classes, model.details["recipe"]["classifier"]["balance"]) == (["lava", "neg", "odd", "pos"], 0.5)
    learn = ulmfit.classifier_learner(pd.concat([reviews, rare]), quick["pretrained"], balance=0.5)
    assert learn.loss_func.func.weight.tolist() == pytest.approx([6, 1, 6, 1])


def test_a_very_long_text_is_read_as_its_start_and_its_end(reviews, quick):
    ulmfit.train(reviews, **quick, out="model", precision="fp32")
    model = Classifier.load("model", "fp32")
    filler = ["the", "film", "was", "a", "plot"]
    texts = [[start, *filler * 200, middle, *filler * 200, end] for start, middle, end in ("aaa", "baa", "aba", "aab")]
    found = model.predict_proba([" ".join(words).replace("b", "good") for words in texts] + ["short"])["pos"]
    assert [abs(other - found[0]) > 1e-7 for other in found[1:4]] == [True, False, True]
    assert model.predict_proba(" ".join(texts[0][:719] + texts[0][-720:]))["pos"][0] == pytest.approx(
        found[0], abs=1e-6
    )


def test_a_blend_rescues_a_network_that_has_learned_nothing(reviews, quick):
    reviews["text"] += [f" account{number}" for number in range(80)]
    reviews["split"] = ["train"] * 50 + ["valid"] * 20 + ["test"] * 10
    reviews.loc[70:, "text"] += " secret"
    reviews.loc[:1, "text"] = list(reviews["text"][70:72])
    alone, blended = (ulmfit.train(reviews, **quick, lr=1e-9, blend=blend, out="model") for blend in (False, True))
    assert "--blend" in alone.report.advice[0]
    assert blended.report.test.accuracy > alone.report.test.accuracy + 0.2
    assert Classifier.load("model").predict_proba(reviews).equals(blended.predict_proba(reviews))
    terms = json.loads(Path("model/model.json").read_text())["blend"]["terms"]
    assert "lovely" in terms
    assert not any("account" in term or "secret" in term for term in terms)


def test_calibration_changes_the_confidence_and_not_the_labels(reviews, steady):
    reviews["split"] = ["train"] * 50 + ["valid"] * 30
    reviews.loc[50:59, "label"] = ["pos", "neg"] * 5  # A third of the validation labels cannot be got right.
    raw, calibrated = (ulmfit.train(reviews, **steady, calibrate=calibrate) for calibrate in (False, True))
    assert raw.predict(reviews) == calibrated.predict(reviews)
    gaps = [model.answers(reviews[50:]).confidences.mean() - model.report.valid.accuracy for model in (raw, calibrated)]
    assert abs(gaps[1]) < 0.08 < gaps[0]


@pytest.fixture
def interrupt(monkeypatch):
    """Ctrl-C in the classifier's epoch with this number. The weights before each epoch are collected."""

    def interrupt(epoch):
        def before_train(self):
            original(self)
            weights.append(self.learn.model[1].layers[-1][-1].weight.detach().clone())
            if self.learn.epoch == epoch:
                raise KeyboardInterrupt

        monkeypatch.setattr(ShowProgress, "before_train", before_train)
        return weights

    weights, original = [], ShowProgress.before_train
    return interrupt


def test_an_interrupt_keeps_the_best_epoch_and_spares_an_earlier_model(reviews, steady, interrupt):
    weights = interrupt(9)
    model = ulmfit.train(reviews, **steady, out="model")
    best = model.history.scores()["accuracy"].idxmax()
    assert (model.report.interrupted, model.report.folder, best < 8) == (True, Path("model"), True)
    assert torch.equal(Classifier.load("model").members[0][1].layers[-1][-1].weight, weights[best + 1])
    before = Path("model/member-0.safetensors").read_bytes()
    assert ulmfit.train(reviews, **steady, seed=1, out="model").report.folder.name == "model-interrupted-1"
    assert Path("model/member-0.safetensors").read_bytes() == before


def test_an_interrupt_during_calibration_still_saves(reviews, quick, monkeypatch):
    monkeypatch.setattr("ulmfit.training.calibrate", Mock(side_effect=KeyboardInterrupt))
    assert ulmfit.train(reviews, **quick, blend=True, out="model").report.interrupted
    assert Classifier.load("model").predict("a good film") == "pos"


def test_an_interrupt_with_nothing_to_keep_is_passed_on(reviews, steady, interrupt):
    interrupt(0)
    with pytest.raises(KeyboardInterrupt):
        ulmfit.train(reviews, **steady, out="model")
    assert not Path("model").exists()


def test_text_that_the_english_model_does_not_know_is_refused_with_the_ways_that_work():
    texts = [f"این فیلم {word} بود {'و' * number}" for number in range(3) for word in ("خوب", "بد")]
    table = pd.DataFrame({"text": texts, "label": ["pos", "neg"] * 3})
    with pytest.raises(UsageError, match=r"--pretrained none.*ulmfit pretrain.*--lang"):
        ulmfit.train(table)
    assert "--pretrained none" in ulmfit.check(table).notes[-1]
    ulmfit.train(table, pretrained="none", lang="fa", lm="none", epochs=1, out="model")
    assert Classifier.load("model").members[0].encoder.vocabulary.tokenizer == ulmfit.Tokenizer("fa")


def test_holding_back_random_layers_is_advised_against(reviews):
    model = ulmfit.train(reviews, pretrained="none", lm="none", epochs=1, lr=1e-9)
    assert "--recipe scratch" in model.report.advice[0]


def test_a_language_has_its_own_tokenizer():
    assert ulmfit.Tokenizer("fr")("L'eau") == ["xxbos", "xxmaj", "l'", "eau"]
    assert ulmfit.Tokenizer("zh")("好看") == ["xxbos", "好", "看"]
    with pytest.raises(UsageError, match="--lang xx"):
        ulmfit.Tokenizer("qq")("text")


def test_a_model_of_two_columns_finds_them_again_and_takes_a_plain_text_as_the_last(reviews, quick):
    table = reviews.rename(columns={"text": "body"}).assign(subject=[f"case {row}" for row in range(80)])
    model = ulmfit.train(table, **quick, text=["subject", "body"])
    blank = table.assign(subject="")
    assert model.predict_proba(blank).equals(model.predict_proba(blank["body"]))
    assert not model.predict_proba(table).equals(model.predict_proba(blank))
    assert model.evaluate(table).mistakes["text"].str.fullmatch(r"case \d+ \| [a-z ]+").all()
    assert model.explain("a good film").pieces == ["a ", "good ", "film"]
    assert model.predict_proba(table[["body"]]).equals(model.predict_proba(blank))
    with pytest.raises(UsageError, match='reads "subject" and "body"'):
        model.predict(table[["subject"]])
