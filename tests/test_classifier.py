import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch

import ulmfit
from ulmfit import Classifier, UsageError, storage
from ulmfit.models.network import Network

TEXTS = ["good film bad", "bad film " * 40, "the plot was very dull", "", "a good story " * 600, "good cast " * 75]


@pytest.fixture
def model(learn):
    learn.fit(3, 0.01)
    return Classifier.from_learner(learn)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.01)])
def test_probabilities_do_not_depend_on_the_batch_and_keep_their_order(reviews, precision, tolerance):
    learn = ulmfit.classifier_learner(reviews, batch_size=8, precision="fp32")
    learn.fit(3, 0.01, cbs=ulmfit.GradualUnfreeze())
    Classifier.from_learner(learn).save("model")
    model = Classifier.load("model", precision)
    alone = pd.concat(map(model.predict_proba, TEXTS))
    assert np.ptp(alone["pos"]) > 0.1
    np.testing.assert_allclose(model.predict_proba(TEXTS), alone, atol=tolerance, rtol=0)


def test_it_agrees_with_its_learner_until_that_trains_on(model, learn):
    before = model.predict_proba(TEXTS)
    np.testing.assert_allclose(before, learn.get_preds(dl=learn.dls.test_dl(TEXTS))[0], atol=1e-5)
    learn.fit(1, 0.01)
    assert model.predict_proba(TEXTS).equals(before)


def test_the_answer_has_the_shape_of_the_question(model):
    assert model.predict("good film") == model.predict(["good film"])[0] in model.classes
    assert model.predict([]) == []
    assert model.predict("good \ud83d") == model.predict("good ?")
    assert list(model.predict_proba(pd.Series(["good", None], index=[7, 3])).index) == [7, 3]
    assert model.predict_proba(TEXTS).sum(axis=1).tolist() == pytest.approx([1] * len(TEXTS))


def test_the_training_columns_are_found_again(reviews, tiny):
    table = reviews.rename(columns={"text": "review", "label": "mood"})
    ulmfit.train(table, text="review", label="mood", pretrained=tiny, lm="none", epochs=1, out="model")
    model = Classifier.load("model")
    assert model.predict(table) == model.predict(reviews) == model.predict(list(table["review"]))
    assert model.evaluate(table).n == 80


def test_evaluate_scores_the_sources_own_held_out_rows_or_else_all(model, reviews):
    scores = model.evaluate(reviews)
    assert (scores.n, scores.accuracy) == (80, np.mean(model.predict(reviews) == reviews["label"]))
    assert model.evaluate(reviews.assign(label=reviews["label"].str.upper())).accuracy == scores.accuracy
    marked = reviews.assign(split=["train"] * 50 + ["valid"] * 20 + ["test"] * 10)
    assert [model.evaluate(marked).n, model.evaluate(marked[:70]).n, model.evaluate(marked, split="all").n] == [
        10,
        20,
        80,
    ]
    with pytest.raises(UsageError, match="does not know: 0, 1"):
        model.evaluate(reviews.assign(label=[0, 1] * 40))


def test_scores_on_a_worked_example():
    scores = ulmfit.Scores.of(["a", "a", "a", "$b^$"], ["a", "a", "$b^$", "$b^$"])
    assert scores.to_json() == {"accuracy": 0.75, "macro_f1": pytest.approx((4 / 5 + 2 / 3) / 2), "n": 4}
    assert scores.confusion.loc["a", "$b^$"] == 1
    figure = scores.plot()
    figure.canvas.draw()
    assert [text.get_text() for text in figure.axes[0].texts] == ["1", "0", "1", "2"]


def test_a_saved_model_predicts_the_same_whatever_versions_wrote_it(model):
    model.save("model")
    assert sorted(path.name for path in Path("model").iterdir()) == ["member-0.safetensors", "model.json"]
    manifest = json.loads(Path("model/model.json").read_text())
    Path("model/model.json").write_text(json.dumps(manifest | {"versions": {"fastai": "2.0", "torch": "1.9"}}))
    assert Classifier.load("model", "fp32").predict_proba(TEXTS).equals(model.predict_proba(TEXTS))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_folder_in_each_format_still_predicts_the_same(version):
    folder = Path(__file__).parent / f"format-{version}"
    expected, model = pd.read_csv(folder / "expected.csv"), Classifier.load(folder / "model", "fp32")
    np.testing.assert_allclose(model.predict_proba(expected), expected[model.classes], atol=1e-5)


def test_an_ensemble_averages_its_members(model, reviews):
    backward = Classifier.from_learner(ulmfit.classifier_learner(reviews, "none", backward=True, precision="fp32"))
    members = [Network.of(part.members[0]) for part in (model, backward)]
    Classifier(members, model.classes, model.details).save("both")
    expected = (model.predict_proba(TEXTS) + backward.predict_proba(TEXTS)) / 2
    np.testing.assert_allclose(Classifier.load("both", "fp32").predict_proba(TEXTS), expected, atol=1e-6)


def test_saving_replaces_a_classifier_and_nothing_else(model, tiny):
    model.save("model")
    model.save("model")
    Path("model/notes.txt").write_text("mine")
    Path("theirs").mkdir()
    Path("theirs/model.json").write_text("{}")
    for folder in ("model", "theirs", "model/notes.txt", "model/notes.txt/below", tiny, "."):
        with pytest.raises(UsageError, match="folder"):
            model.save(folder)
    assert Path("model/notes.txt").read_text() == "mine"
    assert storage.load(tiny).kind == "language model"


def test_a_failed_save_leaves_the_earlier_model_whole(model, monkeypatch):
    def full_disk(weights):
        raise OSError(28, "No space left on device")

    model.save("model")
    monkeypatch.setattr(safetensors.torch, "save", full_disk)
    with pytest.raises(UsageError, match="No space left"):
        model.save("model")
    assert [path.name for path in Path().iterdir()] == ["model"]
    assert Classifier.load("model", "fp32").predict_proba(TEXTS).equals(model.predict_proba(TEXTS))


def test_a_folder_that_cannot_be_used_says_why(model, tiny):
    model.save("model")
    Path("model/member-0.safetensors").write_bytes(b"cut short")
    Path("newer").mkdir()
    Path("newer/model.json").write_text('{"ulmfit_format": 99}')
    for folder, message in {
        "model": "damaged",
        "newer": "newer ulmfit",
        "absent": "no model",
        tiny: "cannot label texts",
    }.items():
        with pytest.raises(UsageError, match=message):
            Classifier.load(folder)


def test_int8_rounds_each_weight_by_at_most_half_a_step(tiny):
    stored = storage.load(tiny)
    storage.save(Path("small"), stored, int8=True)
    for name, rounded in storage.load(Path("small")).members[0].weights.items():
        exact = stored.members[0].weights[name]
        torch.testing.assert_close(rounded, exact, atol=float(exact.abs().max()) / 253, rtol=0)
