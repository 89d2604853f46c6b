from types import SimpleNamespace

import pytest

from ulmfit.experiments.estimate import Estimate


def expecting(*seconds):
    estimate = Estimate(SimpleNamespace(waiting={}), attempt=None)
    estimate.seconds = dict(enumerate(seconds))
    return estimate


def test_workers_share_the_runs_but_not_one_run():
    assert expecting(10, 10, 10, 10).left(0, workers=2) == 20
    assert expecting(10, 10, 50).left(0, workers=3) == 50


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_runs_that_took_three_times_as_long_triple_what_is_left(workers):
    estimate = expecting(*[10] * 3 * workers)
    for run in range(workers):
        assert estimate.left(30, workers) == pytest.approx(30 - 10 * run / workers)  # The others are still running.
        estimate.strike(run, completed=True)
    assert estimate.left(30, workers) == pytest.approx(60)


def test_one_quick_run_does_not_set_the_pace_of_long_ones():
    estimate = expecting(1, 100, 100)
    estimate.strike(0, completed=True)
    assert estimate.left(2, workers=1) == 200
    estimate.strike(1, completed=True)
    assert estimate.left(202, workers=1) == 200


def test_a_failed_run_says_nothing_about_the_pace():
    estimate = expecting(10, 10)
    estimate.strike(0, completed=False)
    assert estimate.left(1, workers=1) == 10
