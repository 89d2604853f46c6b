import numpy as np
import pytest
from scipy import stats

from ulmfit.experiments import bootstrap
from ulmfit.experiments.bootstrap import gap_interval, resampled_means, verdict


@pytest.mark.parametrize("rows", [1, 10])
def test_with_one_seed_it_is_the_normal_interval_of_a_paired_difference(rows):
    random = np.random.default_rng(0)
    wrong, reference = random.random((1, 5000)) < 0.15, random.random((1, 5000)) < 0.1
    gaps = wrong.astype(int) - reference
    half = stats.norm.isf(0.025 / rows) * gaps.std() / np.sqrt(5000)
    expected = gaps.mean(), gaps.mean() - half, gaps.mean() + half
    assert gap_interval(wrong, reference, rows) == pytest.approx(expected, abs=half / 20)


def test_it_matches_drawing_seeds_and_examples_one_by_one():
    random = np.random.default_rng(0)
    wrong, reference = random.random((2, 8, 300)) < random.uniform(0.05, 0.3, (2, 8, 1))
    gaps = wrong.astype(int) - reference
    drawn = [gaps[np.ix_(random.integers(8, size=8), random.integers(300, size=300))].mean() for _ in range(8000)]
    shares = [0.025, 0.5, 0.975]
    assert np.quantile(resampled_means(gaps), shares) == pytest.approx(np.quantile(drawn, shares), abs=0.005)


def test_where_only_the_seed_matters_it_is_students_interval():
    errors = np.array([0.1, 0.15, 0.2, 0.25, 0.3])
    wrong = np.random.default_rng(0).random((5, 100_000)) < errors[:, None]
    expected = stats.t.interval(0.95, 4, errors.mean(), stats.sem(errors))
    assert gap_interval(wrong, np.zeros_like(wrong))[1:] == pytest.approx(expected, abs=0.006)


def test_shared_mistakes_cancel():
    reference = np.random.default_rng(0).random((3, 500)) < 0.4
    wrong = reference.copy()
    wrong[:, np.flatnonzero(~reference.any(0))[:10]] = True
    gap, low, high = gap_interval(wrong, reference)
    assert (gap, verdict(low, high), verdict(-high, -low)) == (0.02, "worse", "better")
    assert verdict(*gap_interval(reference, reference)[1:]) == "inconclusive"


def test_one_bad_seed_is_not_a_conclusion():
    wrong, reference = np.zeros((2, 3, 2000), bool)
    wrong[0, :600] = True
    assert verdict(*gap_interval(wrong, reference)[1:]) == "inconclusive"


@pytest.mark.parametrize(("seeds", "luck"), [(3, 0), (3, 0.02), (5, 0.02), (3, 0.06)])
def test_equal_recipes_are_seldom_told_apart(monkeypatch, seeds, luck):
    """`luck` is the spread of a run's error rate from seed to seed."""
    monkeypatch.setattr(bootstrap, "DRAWS", 1000)
    random = np.random.default_rng(0)
    alarms = 0
    for _ in range(400):
        hardness = random.beta(0.2, 1.8, 300) + 0.1
        wrong, reference = random.random((2, seeds, 300)) < hardness + random.normal(0, luck, (2, seeds, 1))
        alarms += verdict(*gap_interval(wrong, reference)[1:]) != "inconclusive"
    assert alarms / 400 < 0.07
