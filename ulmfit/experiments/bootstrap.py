"""Whether a gap between two recipes is more than noise.

`gaps` has a row for each seed and a column for each example: 1 where only the recipe is wrong, -1 where only the
reference is, and 0 where they agree.
"""

import math

import numpy as np
from scipy import stats

DRAWS = 20_000


def gap_interval(wrong: np.ndarray, reference_wrong: np.ndarray, rows: int = 1) -> tuple[float, float, float]:
    """How much higher one error rate is than the reference's, and the two ends of a 95% interval for that.

    With `rows` recipes compared to one reference, each interval is widened so that all hold together (Bonferroni).
    """
    gaps = wrong.astype(int) - reference_wrong
    gap, drawn, tail = float(gaps.mean()), resampled_means(gaps), 0.05 / rows / 2
    stretch = few_seeds_stretch(gaps, float(drawn.var()), tail)
    low, high = gap + stretch * (np.quantile(drawn, [tail, 1 - tail]) - gap)
    return gap, float(low), float(high)


def resampled_means(gaps: np.ndarray) -> np.ndarray:
    """The mean gap, with both seeds and examples drawn with replacement (the Multi-Bootstrap of Sellam et al. 2022)."""
    seeds, examples = gaps.shape
    # Examples with the same gap in every seed are interchangeable, so it is enough to draw how many of each kind.
    kinds, counts = np.unique(gaps, axis=1, return_counts=True)
    random = np.random.default_rng(0)
    drawn = []
    for _ in range(DRAWS // 1000):  # A thousand at a time, to bound the memory
        seed_counts = random.multinomial(seeds, np.full(seeds, 1 / seeds), 1000)
        kind_counts = random.multinomial(examples, counts / examples, 1000)
        drawn.append((seed_counts @ kinds * kind_counts).sum(1) / gaps.size)
    return np.concatenate(drawn)


def few_seeds_stretch(gaps: np.ndarray, drawn_variance: float, tail: float) -> float:
    """How much to widen the bootstrap's interval, which takes a few seeds' spread as the whole truth.

    Three seeds fall on one side by chance a quarter of the time. So the part of the variance that is the luck of
    whole runs gets Bessel's correction, and Student's t with Satterthwaite's degrees of freedom.
    """
    seeds, examples = gaps.shape
    if seeds == 1 or examples == 1:
        return 1
    by_seed = gaps.mean(1)
    scatter = gaps - gaps.mean(0)
    from_examples = scatter.var(1, ddof=1).sum() / (seeds - 1) / examples
    luck = (by_seed.var(ddof=1) - from_examples) / seeds
    if luck <= 0:
        return 1
    variance = drawn_variance + luck / seeds
    freedom = (seeds - 1) * max(1, variance / luck) ** 2
    return math.sqrt(variance / drawn_variance) * stats.t.isf(tail, freedom) / stats.norm.isf(tail)


def verdict(low: float, high: float) -> str:
    """What an interval for a gap in error says."""
    return "worse" if low > 0 else "better" if high < 0 else "inconclusive"
