from itertools import permutations

import numpy as np
import pytest
import torch

from ulmfit import (
    ChainThaw,
    CosineLR,
    CyclicalLR,
    DiscriminativeLR,
    GradualUnfreeze,
    ScheduleLR,
    SlantedTriangularLR,
    UsageError,
)
from ulmfit.schedules import cosine, cyclical, slanted_triangular

LADDER = 2.6 ** np.arange(-4.0, 1)


def rates(learn, last):
    return np.array([list(step.rates.values()) for step in learn.history.steps[-last:]])


def test_callbacks_multiply_in_any_order_and_put_the_rates_back(learn):
    expected = np.outer([0.01 * slanted_triangular(step, 18) for step in range(18)], LADDER)
    for callbacks in permutations([DiscriminativeLR(), SlantedTriangularLR(), GradualUnfreeze()]):
        learn.fit(2, 0.01, cbs=list(callbacks))
        np.testing.assert_allclose(rates(learn, 18), expected)
        assert [group["lr"] for group in learn.opt.param_groups] == [0.01] * 5


def test_a_torch_optimizer_is_steered_as_fastais_are(learn):
    learn.opt_func, learn.opt = torch.optim.AdamW, None
    learn.fit(1, 0.01, cbs=[DiscriminativeLR(), GradualUnfreeze()])
    np.testing.assert_allclose(rates(learn, 9), np.tile(0.01 * LADDER, (9, 1)))
    assert set(learn.opt.state) == set(learn.opt.param_groups[-1]["params"])


@pytest.mark.parametrize(
    ("callback", "shape"),
    [
        (CosineLR(cycles=3), lambda step: cosine(step, 9, 3)),
        (CyclicalLR(2, mode="triangular2"), lambda step: cyclical(step, 9, 2, mode="triangular2")),
        (ScheduleLR(lambda step, steps: step / steps), lambda step: step / 9),
    ],
)
def test_a_schedule_scales_unequal_rates_too(learn, callback, shape):
    learn.fit(1, slice(1e-4, 1), cbs=callback)
    np.testing.assert_allclose(rates(learn, 9), np.outer(list(map(shape, range(9))), np.logspace(-4, 0, 5)))


def test_discriminative_rates_follow_one_cycle(learn):
    learn.fit_one_cycle(1, 0.01)
    plain = rates(learn, 9)
    learn.fit_one_cycle(1, 0.01, cbs=DiscriminativeLR())
    np.testing.assert_allclose(rates(learn, 9), plain * LADDER)


def test_the_factor_holds_for_the_language_models_four_groups(lm):
    lm.fit(1, 0.01, cbs=DiscriminativeLR())
    np.testing.assert_allclose(rates(lm, 1)[0], 0.01 * LADDER[1:])


@pytest.mark.parametrize(("thawing", "lengths"), [(GradualUnfreeze(), [9] * 4 + [27]), (ChainThaw(), [9] * 5 + [18])])
def test_a_schedule_can_restart_in_each_phase(learn, thawing, lengths):
    learn.fit(7, 0.01, cbs=[SlantedTriangularLR(span="phase"), thawing])
    expected = [0.01 * slanted_triangular(step, length) for length in lengths for step in range(length)]
    np.testing.assert_allclose(rates(learn, 63)[:, -1], expected)


@pytest.mark.parametrize(
    ("lr", "callbacks", "message"),
    [
        (0.01, [CosineLR(), SlantedTriangularLR()], "^CosineLR and SlantedTriangularLR each set the schedule"),
        (0.01, [CosineLR(), CosineLR()], "the schedule"),
        (0.01, [GradualUnfreeze(), ChainThaw()], "which groups train"),
        (slice(0.01), [DiscriminativeLR()], "a single rate"),
    ],
)
def test_a_clash_is_refused_before_any_step(learn, lr, callbacks, message):
    with pytest.raises(UsageError, match=message):
        learn.fit(6, lr, cbs=callbacks)
    assert learn.history.steps == []
    learn.fit(1)
    assert len(learn.history.steps) == 9
