import math
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import stock
import torch
from fastai.interpret import ClassificationInterpretation
from fastai.learner import load_learner
from fastai.losses import CrossEntropyLossFlat
from fastai.metrics import F1Score, accuracy
from fastai.text.learner import LMLearner, TextLearner
from fastai.text.models.awdlstm import AWD_LSTM

import ulmfit
from ulmfit import UsageError


def vector(learn, word):
    encoder = learn.model.encoder
    return encoder.encoder.weight[encoder.vocabulary.words.index(word)]


def test_learners_are_fastais_with_named_groups_all_unfrozen(lm, learn):
    assert isinstance(lm, LMLearner) and isinstance(lm.model[0], AWD_LSTM)
    assert isinstance(learn, TextLearner) and isinstance(learn.model[0].module, AWD_LSTM)
    assert lm.groups == ["lstm 1", "lstm 2", "lstm 3", "embedding"]
    assert learn.groups == ["embedding", "lstm 1", "lstm 2", "lstm 3", "head"]
    for learner in (lm, learn):
        grouped = [param for group in learner.splitter(learner.model) for param in group]
        assert sorted(map(id, grouped)) == sorted(map(id, learner.model.parameters()))
        assert all(param.requires_grad for param in grouped)


def test_fastais_walkthrough(reviews, tiny):
    lm = ulmfit.lm_learner(reviews, tiny, metrics=accuracy)
    lm.fit_one_cycle(1, 2e-2)
    lm.save("1epoch")
    lm.load("1epoch").unfreeze()
    lm.fit_one_cycle(2, 2e-3)
    lm.save_encoder("finetuned")
    assert lm.predict("The film", 5, temperature=0.75, min_p=0.01).startswith("The film")

    learn = ulmfit.classifier_learner(reviews, tiny, dropout=0, metrics=[accuracy, F1Score()]).load_encoder("finetuned")
    assert torch.equal(vector(learn, "lovely"), vector(lm, "lovely"))
    learn.fit_one_cycle(1, 2e-2)
    assert len(learn.history.steps[-1].frozen) == 4
    learn.freeze_to(-2)
    learn.fit_one_cycle(1, slice(1e-2 / 2.6**4, 1e-2))
    learn.unfreeze()
    learn.fit_one_cycle(25, slice(1e-2, 2e-2))

    probabilities, targets = learn.get_preds()
    valid = ulmfit.load(reviews).rows("valid")
    assert [learn.dls.vocab[1][target] for target in targets] == list(valid["label"])
    assert accuracy(probabilities, targets) == learn.validate()[1] >= 0.75
    torch.testing.assert_close(learn.get_preds(dl=learn.dls.test_dl(valid["text"]))[0], probabilities)
    assert torch.equal(learn.get_preds(dl=learn.dls.test_dl(valid, with_labels=True))[1], targets)
    surest = int(probabilities[:, 1].argmax())
    label, number, chances = learn.predict(valid["text"].iloc[surest])
    assert (label, number) == ("pos", 1)
    assert chances.tolist() == pytest.approx(probabilities[surest].tolist(), abs=0.01)


def test_a_language_model_in_bf16_takes_fastais_own_losses(reviews, tiny):
    lm = ulmfit.lm_learner(reviews, tiny, precision="bf16", loss_func=CrossEntropyLossFlat())
    lm.fit(3, 1e-2)
    assert lm.history.steps[-1].loss < lm.history.steps[0].loss


def test_the_language_models_loss_is_the_log_of_its_perplexity(reviews, tiny):
    lm = ulmfit.lm_learner(reviews.assign(is_valid=[True] * 70 + [False] * 10), tiny)
    assert len({targets.size(1) for _, targets in lm.dls.valid}) > 1
    loss, perplexity = lm.validate()
    assert math.exp(loss) == pytest.approx(perplexity)


def test_batches_results_and_losses_can_be_shown(lm, learn, monkeypatch, capsys):
    tables = []
    for module in ("fastai.text.data", "fastai.text.learner", "ulmfit.data.batches"):
        monkeypatch.setattr(f"{module}.display_df", tables.append)
    for learner in (lm, learn):
        learner.dls.show_batch(max_n=2)
        learner.show_results(max_n=2)
    interpretation = ClassificationInterpretation.from_learner(learn)
    interpretation.plot_top_losses(2)
    assert interpretation.confusion_matrix().sum() == 8
    assert "xxbos" in capsys.readouterr().out  # fastai prints a language model's batch, and tabulates the rest.
    assert len(tables) == 4
    for table in tables:
        assert table.iloc[0, 0].startswith("xxbos")
        assert "xxpad" not in table.iloc[:, :2].to_csv()
    assert set(tables[1]["category"]) <= {"neg", "pos"}


@pytest.mark.filterwarnings("ignore:load_learner")
def test_an_exported_learner_predicts_the_same(learn):
    learn.fit(1)
    learn.export("export.pkl")
    torch.testing.assert_close(load_learner("export.pkl").predict("good film")[2], learn.predict("good film")[2])


def test_the_finder_works_after_a_fit_and_writes_nothing_in_the_working_folder(learn):
    learn.fit_one_cycle(1)
    weights = {name: tensor.clone() for name, tensor in learn.model.state_dict().items()}
    learn.path = Path("a file")  # Nothing can be written under it, even by root.
    learn.path.touch()
    assert 1e-7 < learn.lr_find(num_it=40, show_plot=False).valley < 10
    torch.testing.assert_close(learn.model.state_dict(), weights)
    assert len(learn.history.steps) == 9
    with pytest.raises(UsageError, match="too short"):
        learn.lr_find(num_it=5)


def test_an_encoder_is_matched_by_word_to_another_vocabulary_of_the_same_size(lm, reviews, tiny):
    lm.fit(1, 0.1)
    lm.save_encoder("encoder")
    learn = ulmfit.classifier_learner(
        reviews.replace({"lovely": "aaa1", "awful": "zzz1"}, regex=True).replace(
            {"aaa1": "able", "zzz1": "zany"}, regex=True
        ),
        tiny,
    )
    assert len(learn.dls.vocab[0]) == len(lm.dls.vocab)
    learn.load_encoder("encoder")
    for word in ("dull", "great", "volcano"):
        assert torch.equal(vector(learn, word), vector(lm, word))
    torch.testing.assert_close(vector(learn, "zany"), lm.model.encoder.encoder.weight.mean(0))


def test_a_checkpoint_for_another_vocabulary_is_refused(lm, reviews, tiny):
    lm.save("lm")
    with pytest.raises(UsageError, match="another vocabulary"):
        ulmfit.lm_learner(reviews.replace({"lovely": "able"}, regex=True), tiny).load("lm")


def test_encoder_files_open_in_stock_fastai_but_one_without_words_is_refused(lm, learn):
    lm.save_encoder("ours")
    theirs = stock.twin(learn.model, classes=2)[0].module
    theirs.load_state_dict(torch.load("models/ours.pth"))
    torch.save(theirs.state_dict(), "models/theirs.pth")
    with pytest.raises(UsageError, match="no vocabulary"):
        learn.load_encoder("theirs")


def test_the_direction_cannot_be_mismatched(reviews, learn, tiny):
    backward = ulmfit.lm_learner(reviews, "none", backward=True)
    backward.save_encoder("backward")
    with pytest.raises(UsageError, match="reads backward"):
        learn.load_encoder("backward")
    with pytest.raises(UsageError, match="tiny reads forward"):
        ulmfit.classifier_learner(reviews, tiny, backward=True)
    assert backward.predict("good film", 3).lower().endswith("good film")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": "paper"}, 'not size "paper"'),
        ({"pretrained": "none", "size": "huge"}, 'no size "huge"'),
        ({"pretrained": "maxi"}, "Cannot start from 'maxi'"),
        ({"pretrained": "."}, "not a model folder"),
        ({"precision": "fp8"}, 'no precision "fp8"'),
        ({"batch_size": 1}, "at least 2"),
    ],
)
def test_nothing_stands_in_for_a_setting_that_cannot_be_met(reviews, options, message):
    with pytest.raises(UsageError, match=message):
        ulmfit.classifier_learner(reviews, **options)


def test_the_classifier_starts_from_a_copy_of_the_language_model_and_its_history(lm, reviews):
    lm.fit(1, 0.01)
    learn = ulmfit.classifier_learner(reviews, lm, batch_size=8)
    assert torch.equal(vector(learn, "good"), vector(lm, "good"))
    learn.fit(2, 0.01, cbs=ulmfit.GradualUnfreeze(every=0.2))
    assert not torch.equal(vector(learn, "good"), vector(lm, "good"))
    steps = learn.history.to_frame().groupby("stage", sort=False)["step"].nunique()
    assert steps.to_dict() == {"language model": len(lm.history.steps), "classifier": 18}
    figure = learn.history.plot()
    assert [axis.get_title() for axis in figure.axes[:2]] == ["Language model", "Classifier"]
    assert figure.axes[1].get_legend_handles_labels()[1] == [*reversed(learn.groups), "frozen"]
    plt.close(figure)


def test_the_bundled_model_knows_some_english(reviews):
    lm = ulmfit.lm_learner(reviews)
    assert lm.next_words("He was elected President of the United", 2).index[0] == "xxmaj"
    assert lm.next_words("It is the largest city in the world, as well", 1).index[0] == "as"
