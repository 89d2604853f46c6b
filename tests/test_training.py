import random
import subprocess
import sys
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
import torch
from fastai.torch_core import set_seed

import ulmfit
from ulmfit.recipes import SCHEDULES, THAWINGS

NAMES = ["+".join(filter(None, parts)) for parts in product(THAWINGS, ["", "discr"], ["", *SCHEDULES])]
FROZEN_BY_EPOCH = {"full": [0] * 6, "last": [4] * 6, "freez": [4, 3, 2, 1, 0, 0], "chain-thaw": [4] * 5 + [0]}
FROZEN_BY_EPOCH["seq"] = [4, 1, 1, 1, 0, 0]


@pytest.mark.parametrize("name", NAMES)
def test_every_recipe_does_what_its_name_says(reviews, tiny, name):
    model = ulmfit.train(reviews, name, pretrained=tiny, lm="none", epochs=6, batch_size=32, lr=0.01)
    steps, words = model.history.steps, name.split("+")
    assert [len(step.frozen) for step in steps[::2]] == FROZEN_BY_EPOCH[words[0]]
    assert steps[3].rates["head"] / steps[3].rates["lstm 3"] == pytest.approx(2.6 if "discr" in words else 1)
    top = [step.rates["head"] for step in steps]
    first = {"stlr": 1 / 32, "clr": 1 / 4, "one-cycle": 1 / 25}.get(words[-1], 1)
    assert (top[0], max(top)) == pytest.approx((0.01 * first, 0.01))
    assert (len(set(top)) > 1) == (words[-1] in SCHEDULES)


@pytest.mark.parametrize("lm", ["last+cos", "freez+discr+one-cycle", "chain-thaw+clr"])
def test_the_language_model_takes_recipes_too(reviews, tiny, lm):
    model = ulmfit.train(reviews, pretrained=tiny, lm=lm, epochs=1)
    assert model.history.steps[0].frozen == ("lstm 1", "lstm 2", "lstm 3")
    assert model.details["recipe"]["lm"]["thawing"] == lm.split("+")[0]


def test_twenty_rows_are_learned_with_the_defaults(reviews, capsys):
    model = ulmfit.train(reviews[:20])
    assert model.evaluate(reviews[20:]).accuracy > 0.7
    assert list(model.history.scores()["stage"].unique()) == ["language model", "classifier"]
    assert model.report.test is None
    assert model.report.to_json()["baselines"]["majority class"]["valid"]["accuracy"] == 0.5
    printed = capsys.readouterr()
    assert printed.out == ""
    assert all(words in printed.err for words in ("cover", "perplexity", "tf-idf", "majority class", "macro-F1"))


def test_scratch_knows_only_the_tasks_words(reviews):
    model = ulmfit.train(reviews, "scratch", epochs=1)
    assert len(model.members[0].encoder.vocabulary) == 9 + 16
    assert {step.stage for step in model.history.steps} == {"classifier"}


def test_a_seed_fixes_the_run_and_leaves_the_callers_random_state_alone(reviews, tiny):
    state = torch.get_rng_state()
    first, again, other = (
        ulmfit.train(reviews, pretrained=tiny, epochs=2, lm_epochs=1, seed=seed).predict_proba(reviews)
        for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)
    assert torch.equal(torch.get_rng_state(), state)


def test_two_seeds_give_different_initial_weights(reviews):
    def initial(seed):
        set_seed(seed)
        return ulmfit.classifier_learner(reviews, "none").model.encoder.encoder.weight

    assert torch.equal(initial(1), initial(1))
    assert not torch.equal(initial(1), initial(2))


@pytest.mark.parametrize("rates", [{"lr": 1e3}, {"lm_lr": 1e3}, {"lr": 1e30}])
def test_a_run_that_diverges_saves_nothing(reviews, tiny, rates):
    with pytest.raises(ulmfit.DivergedError, match=r"^Training diverged.*lower learning rate"):
        ulmfit.train(reviews, pretrained=tiny, out="model", epochs=2, lm_epochs=2, **rates)
    assert list(Path().iterdir()) == []


def test_a_language_model_that_ends_worse_than_guessing_has_diverged():
    with pytest.raises(ulmfit.DivergedError, match="--lm-lr"):
        ulmfit.train(ulmfit.load("trec6").to_frame()[:400], lm_lr=1, lm_epochs=2, epochs=1)


def test_a_word_from_one_text_is_not_in_the_saved_model(reviews, tiny):
    reviews.loc[:9, "text"] += [f" account{number}" for number in range(10)]
    ulmfit.train(reviews, pretrained=tiny, out="model", epochs=1, lm_epochs=1)
    saved = b"".join(path.read_bytes() for path in Path("model").iterdir())
    assert b"lovely" in saved
    assert b"account" not in saved


@pytest.mark.parametrize(("labels", "message"), [("aaaa", "two classes or more"), ("abcd", "held out")])
def test_data_that_cannot_train_a_classifier_is_refused(labels, message):
    with pytest.raises(ulmfit.UsageError, match=message):
        ulmfit.train(pd.DataFrame({"text": list("wxyz"), "label": list(labels)}))


def test_too_few_epochs_are_refused_before_the_language_model_is_tuned(reviews, tiny, capsys):
    with pytest.raises(ulmfit.UsageError, match="needs 6 epochs"):
        ulmfit.train(reviews, "chain-thaw", pretrained=tiny, epochs=3)
    assert "Tuning" not in capsys.readouterr().err


def test_four_texts_train_under_spawn_with_no_main_guard():
    Path("script.py").write_text(
        "import multiprocessing, pandas, ulmfit\n"
        "multiprocessing.set_start_method('spawn')\n"
        "frame = pandas.DataFrame({'text': ['good', 'fine', 'bad', 'poor'], 'label': ['pos', 'pos', 'neg', 'neg']})\n"
        "print(ulmfit.train(frame, epochs=2, lm_epochs=1).predict('good'))\n"
    )
    assert subprocess.check_output([sys.executable, "script.py"], text=True).strip() in ("neg", "pos")


def test_two_directions_are_the_average_of_each_alone(reviews, quick, tiny_backward):
    quick["calibrate"] = False
    both = ulmfit.train(reviews, **quick, bidirectional=True, backward_pretrained=tiny_backward, out="both")
    forward, backward = ulmfit.train(reviews, **quick), ulmfit.train(reviews, **quick | {"pretrained": tiny_backward})
    average = (forward.predict_proba(reviews) + backward.predict_proba(reviews)) / 2
    pd.testing.assert_frame_equal(ulmfit.Classifier.load("both").predict_proba(reviews), average)
    stages = ["language model", "classifier", "backward language model", "backward classifier"]
    assert list(both.history.scores()["stage"].unique()) == stages
    assert len(ulmfit.train(reviews, **quick | {"pretrained": "both"}, bidirectional=True).members) == 2


def test_a_missing_backward_model_is_refused_before_any_training(reviews, quick, capsys):
    with pytest.raises(ulmfit.UsageError, match="--backward-pretrained"):
        ulmfit.train(reviews, **quick, bidirectional=True)
    assert "Tuning" not in capsys.readouterr().err


def test_of_several_rates_the_best_on_validation_data_is_kept(reviews, quick):
    settings = quick | {"recipe": "full", "lm": "none", "epochs": 8}
    searched = ulmfit.train(reviews, **settings, lr=[1e-7, 2e-2, 1e30])
    assert searched.details["peak_rates"] == [{"classifier": 2e-2}]
    assert searched.predict_proba(reviews).equals(ulmfit.train(reviews, **settings, lr=2e-2).predict_proba(reviews))


@pytest.mark.parametrize("labelled_only", [False, True])
def test_unlabelled_rows_can_be_kept_out(reviews, quick, labelled_only):
    extra = pd.DataFrame({"text": ["a zebra film", "the zebra cast"], "label": None})
    model = ulmfit.train(pd.concat([reviews, extra]), **quick, labelled_only=labelled_only)
    assert ("zebra" in model.members[0].encoder.vocabulary.words) != labelled_only


def test_another_threads_draws_from_the_global_generator_change_nothing(reviews, quick, monkeypatch):
    alone = ulmfit.train(reviews, **quick)
    monkeypatch.setattr(random, "seed", lambda _: random.random())
    assert ulmfit.train(reviews, **quick).history == alone.history


def test_training_texts_that_are_all_held_out_too_are_refused(reviews, quick):
    with pytest.raises(ulmfit.UsageError, match="every training text is also a held-out one"):
        ulmfit.train({"train": reviews, "test": reviews}, **quick)
