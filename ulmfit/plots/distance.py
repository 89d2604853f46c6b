"""Figures of the distance between domains."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulmfit.plots.style import draw_cells, figure_of, legend, literal, panels, series


def plot_distances(matrices: dict[str, tuple[pd.DataFrame, bool]], ax: Axes | None) -> Figure:
    """A heat map for each title. Beside each table is whether its larger values mean nearer."""
    side = 1.2 + 0.6 * max(len(table) for table, _ in matrices.values())
    axes = panels(ax, len(matrices), width=side, height=side + 1.2)
    for axis, (title, (table, nearness)) in zip(axes, matrices.items(), strict=True):
        far = (1 - table if nearness else table).to_numpy()
        digits = max(2, 2 - int(np.ceil(np.log10(table.max(axis=None) or 1))))
        draw_cells(axis, table.map(f"{{:.{digits}f}}".format), far / (far.max() or 1))
        axis.set_title(title, size="medium")
        axis.tick_params(labelleft=axis is axes[0])
    return figure_of(axes)


def plot_loss_by_distance(runs: pd.DataFrame, ax: Axes | None) -> Figure:
    """Each recipe's loss of accuracy from the source domains to the target, against the distance between them."""
    (axis,) = axes = panels(ax, 1, width=6, height=4)
    for recipe, look in series(runs["recipe"]).items():
        means = runs[runs["recipe"] == recipe].groupby("distance")["loss"].mean()
        axis.plot(means, **look)
    for task, far in runs.groupby("task")["distance"].first().items():
        axis.text(far, 1.01, literal(task), transform=axis.get_xaxis_transform(), rotation=60, size="small")
    axis.set(xlabel="Jensen-Shannon divergence from source to target, bits", ylabel="accuracy lost, points")
    legend(axis)
    return figure_of(axes)
