"""Callbacks that scale the learning rate. The rate given to `fit` is the top group's, at its peak."""

from functools import partial

import numpy as np

from ulmfit import schedules
from ulmfit.callbacks.base import Steering
from ulmfit.callbacks.thawing import Thawing
from ulmfit.errors import require


class DiscriminativeLR(Steering):
    """Each layer group gets 1 / `factor` of the rate of the group above it."""

    job = "the ratio between the groups' rates"

    def __init__(self, factor: float = 2.6) -> None:
        require(factor > 0, f"The discriminative factor must be above 0, not {factor}.")
        self.factor = factor

    def scale(self) -> np.ndarray:
        rates = self.rates
        require(
            np.allclose(rates, rates[-1], atol=0),
            "DiscriminativeLR sets each group's rate itself. Give fit a single rate, not a slice or a list.",
        )
        return float(self.factor) ** np.arange(1 - len(rates), 1)


class ScheduleLR(Steering):
    """Scales the rate by `shape(step, steps)`, over the whole fit or, with `span="phase"`, each thawing phase."""

    job = "the schedule"

    def __init__(self, shape: schedules.Shape, span: str = "fit") -> None:
        require(span in ("fit", "phase"), f'A schedule\'s span is "fit" or "phase", not "{span}".')
        self.shape, self.span = shape, span

    def scale(self) -> float:
        thawing = [callback for callback in self.team if isinstance(callback, Thawing)]
        if self.span == "phase" and thawing:
            phase = thawing[0].phase()
            return self.shape(self.step - phase.start, phase.stop - phase.start)
        return self.shape(self.step, self.steps)


class SlantedTriangularLR(ScheduleLR):
    """Rises from peak / `ratio` for `cut_frac` of the steps, then falls back."""

    def __init__(self, cut_frac: float = 0.1, ratio: float = 32, span: str = "fit") -> None:
        require(0 < cut_frac < 1, f"cut_frac is a share of the steps, so it must be between 0 and 1, not {cut_frac}.")
        require(ratio >= 1, f"ratio is the peak rate over the lowest, so it must be at least 1, not {ratio}.")
        super().__init__(partial(schedules.slanted_triangular, cut_frac=cut_frac, ratio=ratio), span)


class CyclicalLR(ScheduleLR):
    """Cycles between peak / `ratio` and the peak. `step_size` is half a cycle, in batches; by default there are three.

    `gamma` is the decay per batch of the mode `exp_range`.
    """

    def __init__(
        self,
        step_size: int | None = None,
        ratio: float = 4,
        mode: str = "triangular",
        gamma: float = 0.999,
        span: str = "fit",
    ) -> None:
        modes = schedules.CYCLICAL_MODES
        require(mode in modes, f'There is no cyclical mode "{mode}". Choose one of: {", ".join(modes)}.')
        require(step_size is None or step_size >= 1, f"step_size must be at least 1 batch, not {step_size}.")
        require(ratio >= 1, f"ratio is the peak rate over the base, so it must be at least 1, not {ratio}.")
        require(0 < gamma <= 1, f"gamma must be above 0 and at most 1, not {gamma}.")
        super().__init__(partial(schedules.cyclical, step_size=step_size, ratio=ratio, mode=mode, gamma=gamma), span)


class CosineLR(ScheduleLR):
    """Falls from the peak to 0 along a cosine, with warm restarts if `cycles` is above 1."""

    def __init__(self, cycles: int = 1, span: str = "fit") -> None:
        require(cycles >= 1, f"cycles must be at least 1, not {cycles}.")
        super().__init__(partial(schedules.cosine, cycles=cycles), span)
