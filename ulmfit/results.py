"""Scores, and the report that ends a training run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from ulmfit.data.labels import Label, class_counts, indicators
from ulmfit.data.tables import HELD_OUT
from ulmfit.markup import notebook_html
lazy from ulmfit.plots.confusion import plot_confusion

MODEL = "this model"


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """How well `n` texts were labelled. With several labels to a text, `accuracy` counts texts that have all right.

    `confusion` counts true classes by row and predicted ones by column. With several labels, it counts how often each
    class was found, missed and wrongly given. `evaluate` adds the `mistakes`, with the most confident first.
    """

    accuracy: float
    n: int
    multi_label: bool
    outcomes: pd.DataFrame
    confusion: pd.DataFrame
    mistakes: pd.DataFrame | None = None

    @classmethod
    def of(cls, truth: Sequence[Label], predicted: Sequence[Label]) -> Scores:
        classes = sorted(class_counts([*truth, *predicted]))
        true, given = indicators(truth, classes), indicators(predicted, classes)
        counts = {"found": true & given, "missed": true & ~given, "wrongly given": ~true & given}
        confusion = outcomes = pd.DataFrame({name: marks.sum(0) for name, marks in counts.items()}, index=classes)
        if not (multi_label := not all(isinstance(label, str) for label in [*truth, *predicted])):
            pairs = pd.crosstab(pd.Series(truth, name="true"), pd.Series(predicted, name="predicted"))
            confusion = pairs.reindex(index=classes, columns=classes, fill_value=0)
        return cls(float((true == given).all(1).mean()), len(truth), multi_label, outcomes, confusion)

    @property
    def per_class(self) -> pd.DataFrame:
        """Each class's precision, recall and F1, and the number of texts that truly have it."""
        return _rates(self.outcomes)

    @property
    def macro_f1(self) -> float:
        """The mean of the classes' F1, in which a rare class counts as much as a common one."""
        return float(self.per_class["f1"].sum() / max(1, len(self.outcomes)))

    @property
    def micro_f1(self) -> float:
        """The F1 of all classes' counts together. With one label to a text, it is the accuracy."""
        return float(_rates(self.outcomes.sum().to_frame().T)["f1"].item())

    @property
    def figures(self) -> dict[str, float]:
        micro = {"micro-F1": self.micro_f1} if self.multi_label else {}
        return {"accuracy": self.accuracy, **micro, "macro-F1": self.macro_f1}

    def __repr__(self) -> str:
        return ", ".join([*(f"{name} {value:.1%}" for name, value in self.figures.items()), f"on {self.n:,} texts"])

    def _repr_html_(self) -> str:
        rates = self.per_class.drop(columns="n").map("{:.1%}".format)
        return notebook_html(repr(self), rates.assign(n=self.per_class["n"]))

    def to_json(self) -> dict[str, Any]:
        return {name.lower().replace("-", "_"): value for name, value in self.figures.items()} | {"n": self.n}

    def plot(self, ax: Axes | None = None) -> Figure:
        """The confusion matrix."""
        return plot_confusion(self.confusion, f"Accuracy {self.accuracy:.1%} on {self.n:,} texts", ax)


def _rates(outcomes: pd.DataFrame) -> pd.DataFrame:
    found, missed, wrong = (outcomes[column] for column in outcomes)
    rates = {"precision": found / (found + wrong), "recall": found / (found + missed)}
    return pd.DataFrame(rates | {"f1": 2 * found / (2 * found + missed + wrong), "n": found + missed}).fillna(0)


@dataclass(frozen=True, repr=False)
class Report:
    """The scores of the model and its baselines, by method and then by split, and what might improve them."""

    scores: Mapping[str, Mapping[str, Scores]]
    seconds: float
    advice: Sequence[str] = ()
    interrupted: bool = False
    folder: Path | None = None  # Where the model was saved

    @property
    def valid(self) -> Scores:
        return self.scores[MODEL]["valid"]

    @property
    def test(self) -> Scores | None:
        return self.scores[MODEL].get("test")

    def to_json(self) -> dict[str, Any]:
        methods = {
            method: {split: splits[split].to_json() if split in splits else None for split in HELD_OUT}
            for method, splits in self.scores.items()
        }
        about = {"seconds": round(self.seconds, 1), "advice": list(self.advice), "interrupted": self.interrupted}
        return {**methods.pop(MODEL), "baselines": methods, **about}

    def _repr_html_(self) -> str:
        rows = {
            method: {
                (f"{split} ({scores.n:,} texts)", name): f"{value:.1%}"
                for split, scores in splits.items()
                for name, value in scores.figures.items()
            }
            for method, splits in self.scores.items()
        }
        return notebook_html(pd.DataFrame.from_dict(rows, "index"), *self.advice)

    def __repr__(self) -> str:
        splits, names = self.scores[MODEL], list(self.valid.figures)
        width = 4 + 10 * len(names)
        lines = [
            " " * 16 + "".join(f"{split} ({scores.n:,} texts)".rjust(width) for split, scores in splits.items()),
            " " * 16 + "".join(f"{name:>10}" for name in names).rjust(width) * len(splits),
        ]
        for method, row in self.scores.items():
            cells = ("".join(f"{value:10.1%}" for value in scores.figures.values()) for scores in row.values())
            lines.append(f"{method:16}" + "".join(cell.rjust(width) for cell in cells))
        return "\n\n".join(["\n".join(lines), *self.advice])
