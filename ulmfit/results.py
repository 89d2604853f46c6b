"""Scores, and the report that ends a training run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from sklearn import metrics

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MODEL = "this model"


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """How well `n` texts were labelled. `confusion` counts true classes by row and predicted ones by column."""

    accuracy: float
    macro_f1: float
    n: int
    confusion: pd.DataFrame

    @classmethod
    def of(cls, truth: Sequence[str], predicted: Sequence[str]) -> "Scores":
        classes = sorted({*truth, *predicted})
        counts = pd.crosstab(pd.Series(truth, name="true"), pd.Series(predicted, name="predicted"))
        return cls(
            accuracy=float(metrics.accuracy_score(truth, predicted)),
            macro_f1=float(metrics.f1_score(truth, predicted, average="macro", zero_division=0)),
            n=len(truth),
            confusion=counts.reindex(index=classes, columns=classes, fill_value=0),
        )

    def __repr__(self) -> str:
        return f"accuracy {self.accuracy:.1%}, macro-F1 {self.macro_f1:.1%}, on {self.n:,} texts"

    def to_json(self) -> dict[str, Any]:
        return {"accuracy": self.accuracy, "macro_f1": self.macro_f1, "n": self.n}

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """The confusion matrix."""
        from ulmfit.plots.confusion import plot_confusion

        return plot_confusion(self.confusion, f"Accuracy {self.accuracy:.1%} on {self.n:,} texts", ax)


@dataclass(frozen=True, repr=False)
class Report:
    """The scores of the model and its baselines, by method and then by split."""

    scores: dict[str, dict[str, Scores]]
    seconds: float

    @property
    def valid(self) -> Scores:
        return self.scores[MODEL]["valid"]

    @property
    def test(self) -> Scores | None:
        return self.scores[MODEL].get("test")

    def to_json(self) -> dict[str, Any]:
        methods = {
            method: {split: splits[split].to_json() if split in splits else None for split in ("valid", "test")}
            for method, splits in self.scores.items()
        }
        return {**methods.pop(MODEL), "baselines": methods, "seconds": round(self.seconds, 1)}

    def __repr__(self) -> str:
        splits = self.scores[MODEL]
        lines = [
            " " * 16 + "".join(f"{f'{split} ({scores.n:,} texts)':>24}" for split, scores in splits.items()),
            " " * 16 + f"{'accuracy':>14}{'macro-F1':>10}" * len(splits),
        ]
        for method, row in self.scores.items():
            lines.append(f"{method:16}" + "".join(f"{s.accuracy:14.1%}{s.macro_f1:10.1%}" for s in row.values()))
        return "\n".join(lines)
