"""Figures of many runs. They take a row for each run or each recipe, with errors in percent."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from ulmfit.data.tables import SPLIT_WORDS
from ulmfit.errors import require
from ulmfit.plots.style import COLOURS, Look, figure_of, legend, literal, panels, series
from ulmfit.plots.training import DRIFT

POINTS: Look = {"linestyle": "", "markersize": 7}


def plot_recipes(table: pd.DataFrame, runs: pd.DataFrame, order: list[str], split: str, ax: Axes | None) -> Figure:
    """A panel for each data set and a line for each recipe. Published figures for another setup go in a last panel."""
    places = {recipe: -line for line, recipe in enumerate(sorted(table["recipe"].unique(), key=order.index))}
    apart = table[table["paper"].notna() & ~table["like_paper"]]
    tasks = list(table.groupby("task", sort=False))
    axes = panels(ax, len(tasks) + (len(apart) > 0), width=3.6, height=1.9 + 0.33 * len(places))
    for axis, (task, rows) in zip(axes, tasks, strict=False):
        _draw_recipes(axis, rows, runs[runs["task"] == task], places)
        axis.set(title=literal(task), xlabel=f"{SPLIT_WORDS[split]} error, %")
    if len(apart):
        for name, look in series(apart["paper_data"]).items():
            rows = apart[apart["paper_data"] == name]
            look |= {"marker": "v^<>sp"[len(axes[-1].lines) % 6], "label": f"paper, {name}"}
            axes[-1].plot(rows["paper"], rows["recipe"].map(places), **look | POINTS)
        axes[-1].set(title="The paper's own model and splits", xlabel=f"{SPLIT_WORDS[split]} error, %")
    for axis in axes:
        axis.set_yticks(list(places.values()), list(map(literal, places)) if axis is axes[0] else [""] * len(places))
        axis.set_ylim(0.4 - len(places), 0.6)
    legend(*axes)
    return figure_of(axes)


def _draw_recipes(axis: Axes, rows: pd.DataFrame, runs: pd.DataFrame, places: dict[str, int]) -> None:
    reference = rows[rows["verdict"] == "reference"]
    for name, error in zip(reference["recipe"], reference["error"], strict=True):
        axis.axvline(error, color="0.4", linestyle="--", linewidth=1, label=f"{literal(name)}, the reference")
    lines = rows["recipe"].map(places)
    axis.plot(runs["error"], runs["recipe"].map(places) - 0.25, "|", color="0.35", markersize=6, label="one seed")
    if rows["gap"].notna().any():
        # Centred on a row's mean, the interval of its gap crosses the reference's line just when it holds zero.
        ends = ((rows["error"] + rows[end] - rows["gap"]).clip(0, 100) for end in ("low", "high"))
        axis.hlines(lines, *ends, color=COLOURS[1], label="95% interval of the gap")
    unsure = rows["verdict"] == "inconclusive"
    for chosen, fill, label in ((~unsure, COLOURS[1], "mean"), (unsure, "white", "mean, gap inconclusive")):
        if chosen.any():
            axis.plot(rows["error"][chosen], lines[chosen], "o", color=COLOURS[1], markerfacecolor=fill, label=label)
    if (alike := rows["like_paper"] & rows["paper"].notna()).any():
        axis.plot(rows["paper"][alike], lines[alike] + 0.2, "v", color=COLOURS[2], label="paper")


def plot_curves(epochs: pd.DataFrame, ax: Axes | None) -> Figure:
    """Each recipe's validation error by epoch, for as long as all its seeds trained."""
    axes = _panels_for(epochs, "task", ax)
    for axis, rows, look in _series_in(axes, epochs, "task"):
        _draw_band(axis, rows.pivot(index="epoch", columns="seed", values="error").dropna(), look)
        axis.set(xlabel="epoch", ylabel="validation error, %")
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    for axis, (_, rows) in zip(axes, epochs.groupby("task", sort=False), strict=True):
        _scale_errors(axis, rows["error"])
    legend(*axes)
    return figure_of(axes)


def plot_language_models(epochs: pd.DataFrame, ax: Axes | None) -> Figure:
    """For each data set, perplexity by epoch. Beside it, the loss at each step of a free run after the last epoch."""
    tasks, free = epochs["task"].unique(), "free_run" in epochs
    axes = panels(ax, len(tasks) * (1 + free), height=3.8)
    for axis, rows, look in _series_in(axes[:: 1 + free], epochs, "task"):
        _draw_band(axis, rows.pivot(index="epoch", columns="seed", values="perplexity"), look)
        axis.set(xlabel="epoch", ylabel="validation perplexity", title=literal(rows["task"].iloc[0]))
    for axis, (_, rows) in zip(axes[:: 1 + free], epochs.groupby("task", sort=False), strict=True):
        _scale_errors(axis, rows["perplexity"])
    for axis, rows, look in _series_in(axes[1::2], epochs, "task") if free else ():
        last = rows.dropna(subset="free_run").groupby("seed")["free_run"].last()
        _draw_band(axis, pd.DataFrame(dict(last)), look)
        axis.set(xlabel="tokens that the model has fed itself", ylabel="loss on the true token", title="A free run")
    for axis in axes:
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(*axes)
    return figure_of(axes)


def plot_labels(runs: pd.DataFrame, split: str, ax: Axes | None) -> Figure:
    """Error against the number of training labels."""
    axes = _panels_for(runs, "data", ax)
    for axis, rows, look in _series_in(axes, runs, "data"):
        _draw_band(axis, rows.pivot_table(index="train_rows", columns="seed", values="error"), look)
        axis.set(xscale="log", xlabel="labelled texts", ylabel=f"{SPLIT_WORDS[split]} error, %")
        _plain_log_ticks(axis.xaxis)
    legend(*axes)
    return figure_of(axes)


def plot_time(runs: pd.DataFrame, split: str, ax: Axes | None) -> Figure:
    """Error against the time that a run takes. The bars span the seeds."""
    axes = _panels_for(runs, "task", ax)
    for axis, rows, look in _series_in(axes, runs, "task"):
        seconds, errors = rows["seconds"].mean(), rows["error"]
        axis.vlines(seconds, errors.min(), errors.max(), color=look["color"], linewidth=1)
        axis.plot(seconds, errors.mean(), **look | POINTS)
        axis.set(xlabel="seconds a run", ylabel=f"{SPLIT_WORDS[split]} error, %")
    for axis in axes:
        axis.set_xlim(0, axis.get_xlim()[1] * 1.05)
    legend(*axes)
    return figure_of(axes)


def plot_final_drift(drift: pd.DataFrame, ax: Axes | None) -> Figure:
    """How far the classifier stage moved each group, from the bottom up."""
    require(len(drift), "None of these runs started from trained weights, so they had nothing to forget.")
    axes = _panels_for(drift, "task", ax)
    groups = list(drift["group"].unique())
    for axis, rows, look in _series_in(axes, drift, "task"):
        by_group = rows.assign(group=rows["group"].map(groups.index))
        _draw_band(axis, by_group.pivot(index="group", columns="seed", values="drift"), look)
        axis.set_xticks(range(len(groups)), groups)
        axis.set_xlabel("layer group")
        axis.yaxis.set_major_formatter(PercentFormatter(1))
    axes[0].set_ylabel(DRIFT)
    legend(*axes)
    return figure_of(axes)


def _panels_for(rows: pd.DataFrame, column: str, ax: Axes | None) -> list[Axes]:
    axes = panels(ax, rows[column].nunique(), height=3.8)
    for axis, name in zip(axes, rows[column].unique(), strict=True):
        axis.set_title(literal(name))
    return axes


def _series_in(axes: list[Axes], rows: pd.DataFrame, column: str) -> Iterator[tuple[Axes, pd.DataFrame, Look]]:
    """Each recipe's rows in each panel, and its look. ULMFiT gets the first look wherever it is listed."""
    looks = series(sorted(rows["recipe"].unique(), key=lambda recipe: recipe != "ulmfit"))
    for axis, (_, panel) in zip(axes, rows.groupby(column, sort=False), strict=True):
        for recipe, its_rows in panel.groupby("recipe", sort=False):
            yield axis, its_rows, looks[recipe]


def _draw_band(axis: Axes, by_seed: pd.DataFrame, look: Look) -> None:
    """The mean over the seeds, which are the columns, in a band from the lowest to the highest."""
    axis.plot(by_seed.mean(axis=1), markevery=1 + len(by_seed) // 15, **look)
    low, high = by_seed.min(axis=1), by_seed.max(axis=1)
    axis.fill_between(by_seed.index, low, high, color=look["color"], alpha=0.15, linewidth=0)


def _scale_errors(axis: Axes, errors: pd.Series) -> None:
    """First epochs can be several times as bad as the rest, and would squash them on a linear scale."""
    if 0 < 3 * errors.min() < errors.max():
        axis.set_yscale("log")
        _plain_log_ticks(axis.yaxis, (1, 1.5, 2, 3, 5, 7))


def _plain_log_ticks(scale: Any, steps: tuple[float, ...] = (1, 2, 5)) -> None:
    scale.set_major_locator(LogLocator(subs=steps, numticks=30))
    scale.set_major_formatter(StrMethodFormatter("{x:,g}"))
    scale.set_minor_formatter(NullFormatter())
