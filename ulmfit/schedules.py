"""Schedules. Each gives a share, mostly of the peak rate, at `step`, counted from 0, of a run of `steps`."""

import math
from collections.abc import Callable

lazy from scipy.optimize import brentq

Shape = Callable[[int, int], float]

CYCLICAL_MODES = ("triangular", "triangular2", "exp_range")
DECAYS = ("linear", "exponential", "inverse-sigmoid")


def slanted_triangular(step: int, steps: int, cut_frac: float = 0.1, ratio: float = 32) -> float:
    """A short linear rise, then a long linear fall (Howard and Ruder 2018, eq. 3)."""
    cut = max(1, int(steps * cut_frac))
    # The paper divides by cut * (1 / cut_frac - 1), which turns the rate negative on short runs.
    progress = step / cut if step < cut else 1 - (step - cut) / max(1, steps - cut)
    return (1 + progress * (ratio - 1)) / ratio


def cyclical(
    step: int, steps: int, step_size: int | None = None, ratio: float = 4, mode: str = "triangular", gamma: float = 1
) -> float:
    """Triangles between 1 / `ratio` and 1, each rising for `step_size` steps (Smith 2017).

    Without a `step_size` the run has three cycles. `triangular2` halves the height of each new triangle,
    and `exp_range` shrinks both bounds by `gamma` at each step.
    """
    half = step_size or max(1, steps / 6)
    cycle, position = divmod(step / half, 2)
    height = (1 - abs(position - 1)) * (0.5**cycle if mode == "triangular2" else 1)
    share = (1 + height * (ratio - 1)) / ratio
    return share * gamma**step if mode == "exp_range" else share


def cosine(step: int, steps: int, cycles: int = 1) -> float:
    """Half a cosine from 1 down to 0, restarted to make `cycles` equal cycles (Loshchilov and Hutter 2017)."""
    return (1 + math.cos(math.pi * (step * cycles % steps) / steps)) / 2


def true_share(step: int, steps: int, decay: str, end: float) -> float:
    """Of a language model's inputs under scheduled sampling (Bengio et al. 2015). It falls to `end` at `steps`."""
    if decay == "linear" or end == 1:
        return 1 - (1 - end) * step / steps
    end = max(end, 1e-6)
    if decay == "exponential":
        return end ** (step / steps)
    k = brentq(lambda k: steps / k - math.log(k * (1 - end) / end), 1e-6, 1e30, maxiter=500)
    return k / (k + math.exp(step / k))


def trapezoid(progress: float, warm_up: float = 0.03, decay: float = 0.6) -> float:
    """Rise, hold, then fall to 0. Pretraining uses it by `progress`, from 0 to 1, since its budget may be a time."""
    return max(0.0, min(0.01 + progress / warm_up, 1, (1 - progress) / decay))
