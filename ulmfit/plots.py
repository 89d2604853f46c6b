"""The figures. Each function takes plain data and returns a matplotlib figure."""

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulmfit.errors import require


def plot_history(steps: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    require(len(steps), "There is nothing to plot yet. Train the learner first.")
    stages = steps["stage"].unique()
    figure, axes = plt.subplots(
        3, len(stages), figsize=(1 + 5 * len(stages), 7.5), sharex="col", squeeze=False, layout="constrained"
    )
    colours = {group: f"C{number}" for number, group in enumerate(sorted(steps["group"].unique()))}
    for stage, (rates, losses, metrics) in zip(stages, axes.T, strict=True):
        stage_steps, ends = steps[steps["stage"] == stage], scores[scores["stage"] == stage].dropna(axis=1, how="all")
        _draw_rates(rates, stage_steps, colours)
        rates.set_title(stage.capitalize())

        loss = stage_steps.groupby("step")["loss"].first()
        losses.plot(loss.rolling(1 + len(loss) // 25, min_periods=1).mean(), color="grey", label="training (smoothed)")
        losses.set_ylabel("loss")
        names = [name for name in ends.columns if name not in ("stage", "epoch", "step", "train_loss")]
        for name in names:
            axis, label = (losses, "validation") if name == "valid_loss" else (metrics, name)
            axis.plot(ends["step"], ends[name], "o-", label=label)
        losses.legend(fontsize="small")
        metrics.set(xlabel="step", ylabel="on validation data")
        if metrics.lines:
            metrics.legend(fontsize="small")
    return _shown_once(figure)


def _draw_rates(axis: Axes, steps: pd.DataFrame, colours: dict[str, str]) -> None:
    for group in reversed(steps["group"].unique()):
        rows = steps[steps["group"] == group].set_index("step")
        axis.plot(rows["lr"].mask(rows["frozen"]), color=colours[group], label=group)
        axis.plot(rows["lr"].where(rows["frozen"]), ":", color=colours[group], alpha=0.6)
    if steps["frozen"].any():
        axis.plot([], ":", color="grey", label="frozen")
    axis.set(yscale="log", ylabel="learning rate")
    axis.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def plot_confusion(counts: pd.DataFrame, title: str) -> Figure:
    side = 3 + 0.45 * len(counts)
    figure, axis = plt.subplots(figsize=(side, side), layout="constrained")
    # Colour goes by the share of each true class, so that a small class's mistakes show.
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
    axis.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, values in enumerate(counts.to_numpy()):
        for column, count in enumerate(values):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axis.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    ticks, names = range(len(counts)), list(counts.index)
    axis.set_xticks(ticks, names, rotation=45, ha="right", parse_math=False)
    axis.set_yticks(ticks, names, parse_math=False)
    axis.set(xlabel="predicted", ylabel="true", title=title)
    return _shown_once(figure)


def _shown_once(figure: Figure) -> Figure:
    """A notebook shows both the open figures and a cell's value, so there the figure is closed."""
    if "inline" in plt.get_backend():
        plt.close(figure)
    return figure
