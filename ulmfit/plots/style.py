"""What the figures share: their panels, and series that can be told apart in grey or with any colour vision."""

from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulmfit.atomic import check_replaceable, check_writable, replacing
from ulmfit.errors import require

# Okabe and Ito's palette, less its yellow, which is faint on white
COLOURS = ("#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "os^DvPX<>*hp"
DASHES = ("-", (0, (5, 2)), (0, (6, 1.5, 1.5, 1.5)), (0, (2.5, 1.5)), (0, (10, 2)))
FORMATS = (".png", ".svg", ".pdf")
CREATOR = "Drawn by ulmfit"  # A picture without this in its metadata is never replaced.

Look = dict[str, Any]  # Keywords for matplotlib


def series(names: Iterable[str]) -> dict[str, Look]:
    """For each name, what sets its line apart and labels it."""
    looks = zip(dict.fromkeys(names), cycle(COLOURS), cycle(MARKERS), cycle(DASHES))
    return {
        name: {"color": colour, "marker": marker, "linestyle": dash, "markersize": 5, "label": literal(name)}
        for name, colour, marker, dash in looks
    }


def literal(text: str) -> str:
    """A user's text. matplotlib reads a formula between dollar signs, and hides a label that starts with `_`."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def panels(ax: Axes | None, count: int, width: float = 4.6, height: float = 3.6) -> list[Axes]:
    """`count` axes side by side. If `ax` is given, it is the first, and they share the room that it had."""
    if ax is None:
        ax = plt.figure(figsize=(1.6 + width * count, height), layout="constrained").add_subplot()
        shown_once(ax.figure)
    axes = [ax]
    if count > 1:
        room = ax.get_subplotspec()
        require(room, f"This plot has {count} panels, so its ax must come from plt.subplots.")
        grid = room.subgridspec(1, count)  # type: ignore[union-attr]
        ax.set_subplotspec(grid[0])
        axes += [ax.figure.add_subplot(grid[number]) for number in range(1, count)]
    for axis in axes:
        tidy(axis)
    return axes


def tidy(axis: Axes) -> None:
    axis.spines[["top", "right"]].set_visible(False)
    axis.grid(color="0.92")
    axis.set_axisbelow(True)


def draw_cells(axis: Axes, cells: pd.DataFrame, shades: np.ndarray) -> None:
    """A table of texts, each on a shade from 0, which is white, to 1."""
    axis.imshow(shades, cmap="Blues", vmin=0, vmax=1)
    for (row, column), text in np.ndenumerate(cells.to_numpy()):
        axis.text(column, row, text, ha="center", va="center", color="white" if shades[row, column] > 0.5 else "black")
    axis.set_xticks(range(len(cells.columns)), list(cells.columns), rotation=45, ha="right", parse_math=False)
    axis.set_yticks(range(len(cells)), list(cells.index), parse_math=False)
    axis.grid(False)


def legend(*axes: Axes) -> None:
    """One key to the series of all `axes`, to the right of the last."""
    entries = {label: line for axis in axes for line, label in zip(*axis.get_legend_handles_labels(), strict=True)}
    place: Look = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    axes[-1].legend(entries.values(), entries, fontsize="small", frameon=False, handlelength=3, **place)


def figure_of(axes: list[Axes]) -> Figure:
    return axes[0].get_figure(root=True)  # type: ignore[return-value]


def shown_once(figure: Any) -> None:
    """A notebook shows both the open figures and a cell's value, so there a new figure is closed."""
    if "inline" in plt.get_backend():
        plt.close(figure)


def check_picture(path: Path) -> None:
    require(path.suffix.lower() in FORMATS, f"A plot's file must end in {', '.join(FORMATS)}, and {path} does not.")
    check_writable(path.parent)
    check_replaceable(path, "one of ulmfit's plots", lambda file: CREATOR.encode() in file.read())


def save_picture(figure: Figure, path: Path) -> None:
    check_picture(path)
    with replacing(path) as new:
        figure.savefig(new, format=path.suffix[1:].lower(), dpi=150, metadata={"Creator": CREATOR})
    plt.close(figure)
