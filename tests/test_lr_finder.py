import random
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from fastai.callback.core import Callback
from fastai.callback.schedule import minimum, slide, steep, valley
from fastai.callback.tracker import SaveModelCallback
from fastai.torch_core import set_seed

import ulmfit
from ulmfit import DiscriminativeLR, GradualUnfreeze, SlantedTriangularLR, UsageError, find_lr
from ulmfit.lr_finder import cyclical_bounds, floor_edge


class Watch(Callback):
    """Notes each step's rates and trainable groups."""

    order, run_valid = 65, False

    def __init__(self):
        self.seen_rates, self.seen_groups = [], []

    def before_batch(self):
        self.seen_rates.append([group["lr"] for group in self.learn.opt.param_groups])
        self.seen_groups.append([params[0].requires_grad for params in self.learn.opt.param_lists])


class Interrupt(Callback):
    def after_backward(self):
        if self.learn.iter == 12:
            raise KeyboardInterrupt


def test_the_curve_and_the_four_suggestions_are_fastais(learn):
    # Within one epoch, so that both read the same batches.
    learn = ulmfit.classifier_learner(ulmfit.load("trec6").to_frame()[:300], learn, batch_size=4, precision="fp32")
    set_seed(1)
    ours = find_lr(learn, start=1e-4, end=0.05, steps=60)
    theirs = learn.lr_find(1e-4, 0.05, 60, show_plot=False, suggest_funcs=(valley, slide, steep, minimum))
    assert list(ours.curve["lr"]) == pytest.approx(learn.recorder.lrs[:60])
    assert list(ours.curve["loss"]) == pytest.approx(learn.recorder.losses[:60], rel=1e-4)
    assert ours.suggestions == pytest.approx(theirs._asdict(), rel=1e-4)


@pytest.mark.parametrize(
    "plan", [{"cbs": [GradualUnfreeze(), DiscriminativeLR(), SlantedTriangularLR()]}, {"recipe": "ulmfit"}]
)
def test_it_keeps_the_ratios_and_the_first_freezing_but_not_the_schedule(learn, plan):
    learn.add_cb(watch := Watch())
    sweep = find_lr(learn, **plan, start=1e-5, end=1e-2, steps=30)
    assert list(sweep.curve["lr"]) == pytest.approx(1e-5 * 1000 ** (np.arange(30) / 30))
    np.testing.assert_allclose(watch.seen_rates, np.outer(sweep.curve["lr"], 2.6 ** np.arange(-4, 1)))
    assert watch.seen_groups == [[False] * 4 + [True]] * 30


def test_it_keeps_the_learners_own_freezing(learn):
    learn.freeze_to(-2)
    find_lr(learn, watch := Watch(), steps=20, end=0.1)
    assert watch.seen_groups == [[False] * 3 + [True] * 2] * 20


@pytest.mark.parametrize("interrupted", [False, True])
@pytest.mark.parametrize("model", ["learn", "lm"])
def test_training_goes_on_as_if_there_had_been_no_sweep(reviews, tiny, model, interrupted):
    def train(sweep):
        set_seed(0)
        learn = {"learn": ulmfit.classifier_learner, "lm": ulmfit.lm_learner}[model](reviews, tiny, batch_size=4)
        learn.fit(1, 1e-2)
        callbacks, losses = list(learn.cbs), list(learn.recorder.losses)
        sweep(learn)
        assert (list(learn.cbs), learn.recorder.losses) == (callbacks, losses)
        learn.fit(1, 1e-2)
        return learn.model.state_dict(), learn.history, (random.random(), np.random.rand())

    def sweep(learn):
        if interrupted:
            with pytest.raises(KeyboardInterrupt):
                find_lr(learn, Interrupt(), "ulmfit")
        else:
            find_lr(learn, recipe="ulmfit", steps=30)

    (weights, *rest), (expected, *expected_rest) = train(sweep), train(lambda learn: None)
    torch.testing.assert_close(weights, expected, atol=0, rtol=0)
    assert rest == expected_rest


def test_it_writes_no_file_and_wakes_no_tracker(learn):
    learn.add_cbs([SaveModelCallback(), ulmfit.KeepBest(patience=1), ulmfit.TrackDrift()])
    before = deepcopy(learn.model.state_dict())
    assert len(find_lr(learn, method="linear", end=0.05, steps=40).curve) == 20
    assert list(Path().iterdir()) == []
    torch.testing.assert_close(learn.model.state_dict(), before, atol=0, rtol=0)


def test_it_stops_once_the_loss_blows_up(learn):
    curve = find_lr(learn, start=1e-4, end=1e6).curve
    assert 20 < len(curve) < 100
    assert (curve["loss"] < 4 * curve["loss"].cummin()).all()


def test_the_range_test_rises_linearly_and_scores_validation_data(learn, lm):
    sweep = find_lr(learn, watch := Watch(), method="linear", start=1e-3, end=0.04, steps=40)
    assert [rates[-1] for rates in watch.seen_rates] == pytest.approx(np.arange(1, 41) / 1000)
    assert list(sweep.curve) == ["lr", "accuracy"]
    assert 0 < sweep.suggestions["base"] <= sweep.suggestions["max"] / 4 <= 0.01
    assert list(find_lr(lm, method="linear", steps=20).curve) == ["lr", "valid_loss"]


def test_the_cyclical_bounds_are_where_the_score_starts_to_rise_and_where_it_stalls():
    accuracy = pd.Series([50, 50, 50, 53, 56, 59, 62, 65, 68, 71, 74, 77, 80, 83, 86, 89, 92, 92, 92, 70.0])
    assert cyclical_bounds(pd.Series(np.arange(1.0, 21)), accuracy) == {"base": 4, "max": 16}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "cubic"}, "no method"),
        ({"start": 1, "end": 0.1}, "must rise"),
        ({"start": 0}, "must rise"),
        ({"steps": 5}, "too short"),
        ({"start": 1e4, "end": 1e9}, "blew up almost at once"),
    ],
)
def test_a_bad_sweep_is_named(learn, options, message):
    with pytest.raises(UsageError, match=message):
        find_lr(learn, **options)


def test_the_floors_edge_ignores_a_lucky_start_and_a_lucky_dip():
    curve = pd.DataFrame({"lr": range(10), "loss": [0.5, 0.8, 0.75, 0.7, 0.72, 0.71, 0.72, 0.8, 1, 2]})
    assert floor_edge(curve) == 6


def test_an_automatic_rate_is_used_and_saved(reviews, quick):
    model = ulmfit.train(reviews, **quick, lr="auto", lm_lr="auto", out="model")
    (rates,) = ulmfit.Classifier.load("model").details["peak_rates"]
    steps = model.history.to_frame()
    assert steps.groupby("stage")["lr"].max().to_dict() == pytest.approx(rates)
    assert all(0 < rate < 1 for rate in rates.values())
