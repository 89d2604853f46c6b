import pytest
import torch
from fastai.callback.schedule import ParamScheduler, SchedLin

import ulmfit
from ulmfit.preview import rehearse


def plan(history):
    return [(step.epoch, step.rates, step.frozen) for step in history.steps]


@pytest.mark.parametrize(
    "callbacks",
    [
        [ulmfit.GradualUnfreeze(0.5), ulmfit.DiscriminativeLR(), ulmfit.SlantedTriangularLR(span="phase")],
        [ulmfit.ChainThaw(body_scale=0.1), ulmfit.CyclicalLR(step_size=4)],
        [ulmfit.TrainOnly([1, -1]), ulmfit.CosineLR(2)],
    ],
)
def test_a_preview_is_the_fit_that_follows_it(learn, callbacks):
    weights = [param.clone() for param in learn.model.parameters()]
    preview = rehearse(learn, 6, 0.01, callbacks, None)
    assert not learn.history.steps
    assert all(map(torch.equal, learn.model.parameters(), weights, strict=True))
    learn.fit(6, 0.01, cbs=callbacks)
    assert plan(preview) == plan(learn.history)


def test_a_preview_of_a_recipe_is_what_train_does(learn, reviews, tiny):
    model = ulmfit.train(reviews, "freez+one-cycle", pretrained=tiny, lm="none", epochs=3, lr=0.01, batch_size=8)
    assert plan(rehearse(learn, 3, 0.01, (), "freez+one-cycle")) == plan(model.history)


def test_a_preview_shows_the_learners_own_freezing(learn):
    learn.freeze_to(-2)
    assert {step.frozen for step in rehearse(learn, 1, 0.01, (), None).steps} == {("embedding", "lstm 1", "lstm 2")}


def test_a_whole_recipe_gives_a_language_model_its_own_stage(lm):
    assert {step.frozen for step in rehearse(lm, 1, 0.01, (), "ulmfit").steps} == {()}


def test_a_preview_takes_fastais_scheduler_and_any_monitor(learn):
    callbacks = [ParamScheduler({"lr": SchedLin(0.1, 0.2)}), ulmfit.ChainThaw(2, monitor="accuracy")]
    assert rehearse(learn, 6, 0.01, callbacks, None).steps[0].rates["head"] == pytest.approx(0.1)
