"""What the LR finder returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

lazy from ulmfit.plots.training import plot_sweep


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """`curve` has the top group's rate, `lr`, beside the score that it led to. `suggestions` are rates, by name."""

    method: str
    curve: pd.DataFrame
    suggestions: dict[str, float]

    def __repr__(self) -> str:
        rates = ", ".join(f"{name} {rate:.2g}" for name, rate in self.suggestions.items())
        return f"{self.method.capitalize()} sweep: {rates}"

    def to_json(self) -> dict[str, Any]:
        return {"method": self.method, "suggestions": self.suggestions, "curve": self.curve.to_dict("list")}

    def plot(self, ax: Axes | None = None) -> Figure:
        """The curve, with the suggestions marked on it."""
        return plot_sweep(self.curve, self.suggestions, self.method == "exponential", ax)
