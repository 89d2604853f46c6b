import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ulmfit.schedules import cosine, cyclical, slanted_triangular, trapezoid
from ulmfit.thawing import chain, gradual_phase


def torch_rates(make_scheduler, steps):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1)
    scheduler, rates = make_scheduler(optimizer), []
    for _ in range(steps):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return rates


@given(st.integers(1, 50))
def test_stlr_is_the_papers_formula_when_the_cut_is_whole(cut):
    for step in range(10 * cut):
        p = step / cut if step < cut else 1 - (step - cut) / (cut * (1 / 0.1 - 1))
        assert slanted_triangular(step, 10 * cut) == pytest.approx((1 + p * 31) / 32)


@given(st.integers(2, 300), st.floats(0.01, 0.9), st.floats(1, 100))
def test_stlr_reaches_its_peak_and_never_goes_below_its_floor(steps, cut_frac, ratio):
    shares = [slanted_triangular(step, steps, cut_frac, ratio) for step in range(steps)]
    assert max(shares) == pytest.approx(1)
    assert min(shares) == pytest.approx(1 / ratio)


@given(st.integers(1, 20), st.sampled_from(["triangular", "triangular2"]))
def test_cyclical_matches_torch(step_size, mode):
    expected = torch_rates(lambda o: torch.optim.lr_scheduler.CyclicLR(o, 0.25, 1, step_size, mode=mode), 100)
    assert [cyclical(step, 100, step_size, mode=mode) for step in range(100)] == pytest.approx(expected)


def test_exp_range_shrinks_both_bounds():
    assert cyclical(5, 99, 5, mode="exp_range", gamma=0.9) == pytest.approx(0.9**5)
    assert cyclical(10, 99, 5, mode="exp_range", gamma=0.9) == pytest.approx(0.9**10 / 4)


def test_cyclical_makes_three_cycles_by_default():
    assert [step for step in range(60) if cyclical(step, 60) == 1] == [10, 30, 50]


@given(st.integers(1, 30), st.integers(1, 4))
def test_cosine_matches_torch(length, cycles):
    steps = length * cycles
    expected = torch_rates(lambda o: torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(o, length), steps)
    assert [cosine(step, steps, cycles) for step in range(steps)] == pytest.approx(expected)


def test_trapezoid_rises_holds_and_falls():
    assert [trapezoid(progress) for progress in (0, 0.03, 0.4, 0.7, 1)] == pytest.approx([0.01, 1, 1, 0.5, 0])


@given(st.integers(1, 80), st.integers(1, 6), st.floats(0.1, 20))
def test_gradual_phases_tile_the_run_and_add_one_group_at_a_time(steps, groups, steps_each):
    thawed = 1
    for step in range(steps):
        phase = gradual_phase(step, steps, groups, steps_each)
        thawed += step == phase.start > 0
        assert phase.start <= step < phase.stop <= steps
        assert phase.trainable == set(range(groups - thawed, groups))
    assert thawed >= min(groups, math.floor(steps / max(1, steps_each)))


def test_chain_is_head_then_bottom_up_then_all():
    assert chain(3, epochs=4, every=1, patience=None) == [{2}, {0}, {1}, {0, 1, 2}]
