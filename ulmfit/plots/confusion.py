"""The confusion matrix."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulmfit.plots.style import draw_cells, figure_of, panels

MOST_CLASSES = 40


def plot_confusion(counts: pd.DataFrame, title: str, ax: Axes | None) -> Figure:
    if len(counts) > MOST_CLASSES:
        title += f"\nThe {MOST_CLASSES} largest of {len(counts):,} classes"
        smallest = counts.sum(axis=1).nsmallest(len(counts) - MOST_CLASSES).index
        counts = counts.drop(index=smallest).drop(columns=smallest, errors="ignore")
    side = 3 + 0.45 * len(counts)
    (axis,) = axes = panels(ax, 1, 1.4 + 0.45 * max(4, len(counts.columns)), side)
    # Colour goes by the share of each true class, so that a small class's mistakes show.
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
    draw_cells(axis, counts.map("{:,}".format), shares)
    axis.set(xlabel=counts.columns.name or "texts", ylabel=counts.index.name or "class", title=title)
    return figure_of(axes)
