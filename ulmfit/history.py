"""The record of a model's training, across all its fits and stages."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

lazy from ulmfit.plots.training import plot_drift, plot_history, plot_rates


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
    drift: dict[str, float] = field(default_factory=dict)  # From `TrackDrift`
    free_run: list[float] = field(default_factory=list)  # From `TrackFreeRun`


@dataclass(frozen=True)
class Round:
    """In a round of self-labelling, how many pseudo-labels one model was given, and their mean confidence."""

    round: int
    model: int
    count: int
    confidence: float | None


@dataclass
class History:
    """Every step and epoch so far, oldest first."""

    steps: list[Step] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"History of {len(self.epochs)} epochs and {len(self.steps):,} steps"

    def copy(self) -> History:
        return History(list(self.steps), list(self.epochs), list(self.rounds))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> History:
        """The reverse of `dataclasses.asdict`."""
        steps = [Step(**step | {"frozen": tuple(step["frozen"])}) for step in saved["steps"]]
        return cls(steps, [Epoch(**end) for end in saved["epochs"]])

    def then(self, other: History, prefix: str) -> History:
        """This history, and then that of another model, with `prefix` before the names of its stages."""
        steps = [replace(step, stage=prefix + step.stage) for step in other.steps]
        ends = [replace(end, stage=prefix + end.stage, step=len(self.steps) + end.step) for end in other.epochs]
        return History(self.steps + steps, self.epochs + ends, self.rounds + other.rounds)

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

    def drift(self) -> pd.DataFrame:
        """A row for each group at the end of each epoch that `TrackDrift` watched."""
        rows = [(end.stage, end.epoch, end.step, *moved) for end in self.epochs for moved in end.drift.items()]
        return pd.DataFrame(rows, columns=["stage", "epoch", "step", "group", "drift"])

    def pseudo_labels(self) -> pd.DataFrame:
        """A row for each model in each round of self-labelling."""
        return pd.DataFrame(map(asdict, self.rounds), columns=["round", "model", "count", "confidence"])

    def plot(self) -> Figure:
        """A column for each stage: each group's rate and frozen spans, the losses, and the metrics."""
        return plot_history(self.to_frame(), self.scores())

    def plot_rates(self, ax: Axes | None = None) -> Figure:
        """A panel for each stage: each group's rate over the steps, with its frozen spans shaded."""
        return plot_rates(self.to_frame(), ax)

    def plot_drift(self, ax: Axes | None = None) -> Figure:
        """A panel for each stage: how far each group has moved from the weights that the stage began with."""
        return plot_drift(self.drift(), ax)
