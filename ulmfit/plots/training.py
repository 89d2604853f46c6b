"""Figures of one model's training."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ulmfit.errors import require
from ulmfit.plots.style import COLOURS, Look, figure_of, legend, panels, series, shown_once, tidy

LANE = 0.065  # The height of a group's strip of frozen spans, as a share of the panel's
SCORE_NAMES = {"loss": "training loss (smoothed)", "valid_loss": "validation loss", "accuracy": "validation accuracy"}
DRIFT = "drift from the starting weights"


def plot_history(steps: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    stages = _stages(steps)
    size = (1 + 5 * len(stages), 8)
    options: Look = {"sharex": "col", "squeeze": False, "height_ratios": (3, 2, 2), "layout": "constrained"}
    figure, axes = plt.subplots(3, len(stages), figsize=size, **options)
    shown_once(figure)
    for axis in axes.flat:
        tidy(axis)
    for (stage, stage_steps), (rates, losses, metrics) in zip(stages, axes.T, strict=True):
        _draw_rates(rates, stage, stage_steps, _group_looks(steps))
        loss = stage_steps.groupby("step")["loss"].first()
        losses.plot(loss.rolling(1 + len(loss) // 25, min_periods=1).mean(), color="grey", label="training (smoothed)")
        losses.set_ylabel("loss")
        ends = scores[scores["stage"] == stage].dropna(axis=1, how="all").set_index("step")
        if "valid_loss" in ends:
            losses.plot(ends["valid_loss"], "o-", color=COLOURS[0], markersize=5, label="validation")
        losses.legend(fontsize="small")
        names = ends.columns.drop(["stage", "epoch", "train_loss", "valid_loss"], errors="ignore")
        for name, look in series(names).items():
            metrics.plot(ends[name], **look)
        metrics.set(xlabel="step", ylabel="on validation data")
        if metrics.lines:
            metrics.legend(fontsize="small")
    legend(*axes[0])
    return figure


def plot_rates(steps: pd.DataFrame, ax: Axes | None) -> Figure:
    stages = _stages(steps)
    axes = panels(ax, len(stages), height=4)
    for axis, (stage, stage_steps) in zip(axes, stages, strict=True):
        _draw_rates(axis, stage, stage_steps, _group_looks(steps))
        axis.set_xlabel("step")
    legend(*axes)
    return figure_of(axes)


def plot_drift(drift: pd.DataFrame, ax: Axes | None) -> Figure:
    require(len(drift), "No drift was tracked. Train a pretrained model with the callback ulmfit.TrackDrift().")
    stages = _stages(drift)
    axes = panels(ax, len(stages))
    for axis, (stage, rows) in zip(axes, stages, strict=True):
        for group, look in _group_looks(drift).items():
            axis.plot([0, *rows.loc[rows["group"] == group, "drift"]], **look)
        axis.set(xlabel="epochs", title=stage.capitalize())
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
        axis.yaxis.set_major_formatter(PercentFormatter(1))
    axes[0].set_ylabel(DRIFT)
    legend(*axes)
    return figure_of(axes)


def plot_sweep(curve: pd.DataFrame, suggestions: dict[str, float], logarithmic: bool, ax: Axes | None) -> Figure:
    (axis,) = axes = panels(ax, 1, width=5.4)
    rates, scores = curve["lr"], curve.iloc[:, 1]
    axis.plot(rates, scores, color="0.45")
    for name, look in series(suggestions).items():
        rate = suggestions[name]
        marked: Look = {"linestyle": "", "markersize": 8, "label": f"{name}: {rate:.2g}"}
        axis.plot(rate, np.interp(rate, rates, scores), **look | marked)
    axis.set(xscale="log" if logarithmic else "linear", xlabel="the top group's learning rate")
    axis.set_ylabel(SCORE_NAMES[scores.name])
    if logarithmic:  # The blow-up at the end would flatten the rest.
        span = scores[len(scores) // 20 : scores.idxmin() + 1]
        if span.max() > span.min():
            axis.set_ylim(span.min() - 0.1 * np.ptp(span), min(scores.max(), span.max()) + 0.3 * np.ptp(span))
    legend(axis)
    return figure_of(axes)


def _stages(rows: pd.DataFrame) -> list[tuple[Any, pd.DataFrame]]:
    require(len(rows), "There is nothing to plot yet. Train the learner first.")
    return list(rows.groupby("stage", sort=False))


def _group_looks(rows: pd.DataFrame) -> dict[str, Look]:
    """From the top group of the last stage down, so that a group looks the same in every panel."""
    return series(rows["group"][::-1].unique())


def _draw_rates(axis: Axes, stage: str, steps: pd.DataFrame, looks: dict[str, Look]) -> None:
    """A line for each group's rate while it trains. Below them, a lane for each group is shaded while it is frozen."""
    groups = {group: rows.set_index("step") for group, rows in steps.groupby("group", sort=False)}
    for group, rows in reversed(groups.items()):
        axis.plot(rows["lr"].mask(rows["frozen"]), **looks[group])[0].set_marker("")
    axis.set(yscale="log", ylabel="learning rate", title=stage.capitalize())
    # A schedule that falls to zero would stretch the axis over many empty decades.
    peaks = steps[~steps["frozen"]].groupby("group")["lr"].max()
    low, high = max(steps.loc[~steps["frozen"], "lr"].min(), peaks.min() / 100) / 1.5, peaks.max() * 1.5
    lanes = min(0.5, LANE * len(groups)) if steps["frozen"].any() else 0
    axis.set_ylim(low * (low / high) ** (lanes / (1 - lanes)), high)
    if not lanes:
        return
    height, place = lanes / len(groups), axis.get_xaxis_transform()
    for lane, (group, rows) in enumerate(groups.items()):
        edges, frozen = [*rows.index, rows.index[-1] + 1], rows["frozen"].to_numpy()
        bottom = lane * height
        shade: Look = {"baseline": bottom, "fill": True, "color": "0.78", "transform": place}
        axis.stairs(bottom + 0.88 * height * frozen, edges, label=None if lane else "frozen", **shade)
        axis.text(0.99, bottom + 0.42 * height, group, transform=axis.transAxes, ha="right", va="center", size="small")
    if decades := [tick for tick in axis.get_yticks() if low <= tick <= high]:
        axis.set_yticks(decades)
    else:
        axis.set_yticks([peaks.max()], [f"{peaks.max():.2g}"])
    axis.set_yticks([], minor=True)
