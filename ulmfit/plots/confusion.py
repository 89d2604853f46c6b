"""The confusion matrix."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulmfit.plots.style import figure_of, panels


def plot_confusion(counts: pd.DataFrame, title: str, ax: Axes | None) -> Figure:
    side = 3 + 0.45 * len(counts)
    (axis,) = axes = panels(ax, 1, side - 1.6, side)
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
    axis.grid(False)
    return figure_of(axes)
