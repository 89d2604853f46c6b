"""The record of a model's training, across all its fits and stages."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Step:
    """One update: each layer group's rate, and which groups were frozen and so did not use theirs."""

    stage: str
    epoch: int
    loss: float
    rates: dict[str, float]
    frozen: tuple[str, ...]


@dataclass(frozen=True)
class Epoch:
    """The losses and metrics at the end of an epoch, which came after `step` steps of the whole history."""

    stage: str
    epoch: int
    step: int
    scores: dict[str, float]


@dataclass
class History:
    """Every step and epoch so far, oldest first."""

    steps: list[Step] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"History of {len(self.epochs)} epochs and {len(self.steps):,} steps"

    def copy(self) -> "History":
        return History(list(self.steps), list(self.epochs))

    def to_frame(self) -> pd.DataFrame:
        """A row for each group at each step."""
        rows = [
            (number, step.stage, step.epoch, group, rate, group in step.frozen, step.loss)
            for number, step in enumerate(self.steps)
            for group, rate in step.rates.items()
        ]
        return pd.DataFrame(rows, columns=["step", "stage", "epoch", "group", "lr", "frozen", "loss"])

    def scores(self) -> pd.DataFrame:
        """A row of losses and metrics for each epoch."""
        rows = [{"stage": end.stage, "epoch": end.epoch, "step": end.step, **end.scores} for end in self.epochs]
        return pd.DataFrame(rows, columns=None if rows else ["stage", "epoch", "step"])

    def plot(self) -> "Figure":
        """A column for each stage: each group's rate and frozen spans, the losses, and the metrics."""
        from ulmfit.plots import plot_history

        return plot_history(self.to_frame(), self.scores())
