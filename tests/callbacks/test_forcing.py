import math

import pytest
import torch
from fastai.callback.core import Callback
from fastai.torch_core import set_seed
from hypothesis import given
from hypothesis import strategies as st

import ulmfit
from ulmfit import ScheduledSampling, UsageError
from ulmfit.schedules import DECAYS, true_share


class Inputs(Callback):
    """The share of each batch's inputs that are the true ones."""

    order, run_valid = 30, False

    def __init__(self):
        self.shares = []

    def before_batch(self):
        self.shares.append((self.xb[0][:, 1:].numpy() == self.yb[0][:, :-1].numpy()).mean())


@given(st.sampled_from(DECAYS), st.integers(2, 10**6), st.floats(0, 1))
def test_every_decay_falls_to_its_end(decay, steps, end):
    shares = [true_share(step, steps, decay, end) for step in (0, steps // 2, steps)]
    assert 1 >= shares[0] >= shares[1] >= shares[2] == pytest.approx(end, abs=1e-4)


def test_the_decays_are_the_papers():
    assert true_share(30, 100, "linear", 0) == pytest.approx(1 - 0.01 * 30)
    assert true_share(30, 100, "exponential", 0.99**100) == pytest.approx(0.99**30)
    assert true_share(30, 100, "inverse-sigmoid", 20 / (20 + math.exp(5))) == pytest.approx(20 / (20 + math.exp(1.5)))


def test_teacher_forcing_is_ordinary_training(reviews, tiny):
    weights = []
    for callbacks in ([], [ScheduledSampling(1), ulmfit.TrackFreeRun()]):
        set_seed(0)
        lm = ulmfit.lm_learner(reviews, tiny, batch_size=2)
        lm.fit(2, 1e-2, cbs=callbacks)
        weights.append(lm.model.state_dict())
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert [len(end.free_run) for end in lm.history.epochs] == [12, 12]


def test_the_share_of_true_inputs_follows_the_schedule(lm):
    lm.fit(2, 0, cbs=[ScheduledSampling("linear", end=0), seen := Inputs()])
    assert seen.shares[0] == 1 and seen.shares[4] == pytest.approx(0.6, abs=0.15) and seen.shares[-1] < 0.35


def test_a_free_run_feeds_each_sampled_word_back(lm):
    """Once the model is sure of every word, a free run is greedy decoding."""
    for param in lm.model.parameters():
        torch.nn.init.normal_(param)
    lm.model[1].decoder.bias.data[:9] = -1e9
    lm.model[1].decoder.register_parameter("weight", torch.nn.Parameter(lm.model[1].decoder.weight * 1e5))
    lm.add_cb(sampling := ScheduledSampling(0)).model.reset()
    ids = sampling.mixed(torch.full((1, 8), 9), torch.ones(1, 8, dtype=torch.bool))
    assert ids[0, 0] == 9 and len(ids.unique()) > 1
    assert torch.equal(lm.model.eval()(ids)[0].argmax(2)[:, :-1], ids[:, 1:])


def test_it_is_refused_for_a_classifier(learn):
    with pytest.raises(UsageError, match="lm_learner"):
        learn.fit(1, cbs=ScheduledSampling())
