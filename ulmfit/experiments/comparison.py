"""Runs side by side: their table, their plots and their files."""

import os
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulmfit.data.catalog import bundled_path
from ulmfit.data.tables import HELD_OUT
from ulmfit.errors import require
from ulmfit.experiments import tables
from ulmfit.experiments.arranging import DISTANCE
from ulmfit.experiments.differences import check_comparable, differences, other_weights
from ulmfit.experiments.folder import Missing, RunFolder
from ulmfit.experiments.paper import Experiment
from ulmfit.experiments.published import published_error
from ulmfit.experiments.records import Record, Slot
from ulmfit.experiments.remarks import findings
from ulmfit.experiments.studies import EXPERIMENTS
from ulmfit.markup import for_notebook
from ulmfit.plots import comparison as plots
from ulmfit.plots.distance import plot_loss_by_distance
from ulmfit.plots.training import plot_rates
from ulmfit.progress import some
lazy from ulmfit.experiments.report import save


def check_view(reference: str | None, split: str | None, recipes: Collection[str]) -> None:
    require(split in (None, *HELD_OUT), f'There is no split "{split}" to compare on. Choose valid or test.')
    require(reference in (None, *recipes), f'The reference "{reference}" is not one of: {", ".join(recipes)}.')


@dataclass(frozen=True, repr=False)
class Comparison:
    """Finished runs, and those that are `missing`. Gaps are measured from the recipe `reference`, on `split`."""

    records: list[Record]
    missing: list[Missing] = field(default_factory=list)
    reference: str = "ulmfit"
    split: str = "valid"

    @classmethod
    def of(cls, outcomes: Iterable[Record | Missing], reference: str | None = None, split: str | None = None) -> Self:
        """The reference and the split default to the experiment's. With no such row, the first is the reference."""
        outcomes = list(outcomes)
        records = [outcome for outcome in outcomes if isinstance(outcome, Record)]
        check_comparable(records)
        whole = cls(records, [outcome for outcome in outcomes if isinstance(outcome, Missing)])
        if whole.experiment:
            whole = replace(whole, reference=whole.experiment.reference, split=whole.experiment.split)
        if whole.reference not in whole.recipes:
            whole = replace(whole, reference=whole.recipes[0])
        return whole.view(reference, split)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], reference: str | None = None, split: str | None = None) -> Self:
        """The runs in a folder that `compare` or `reproduce` has written, finished or not."""
        runs = RunFolder(Path(folder).expanduser())
        status = runs.status()
        found: list[Record | Missing] = [*status.missing, *runs.current().values()]
        require(found, f"There are no records of runs in {folder}.")
        outcomes = {(outcome.slot.row, outcome.slot.seed): outcome for outcome in found}.values()
        return cls.of(sorted(outcomes, key=lambda outcome: outcome.slot.order), **status.view).view(reference, split)

    @classmethod
    def bundled(cls, name: str) -> Self:
        """Our own runs of an experiment, which are installed with the package."""
        names = sorted(folder.name for folder in bundled_path("results").iterdir() if RunFolder(folder).has_runs())
        require(name in names, f'No runs of "{name}" are bundled. Choose from: {some(names, 30)}.')
        return cls.load(bundled_path("results") / name)

    def view(self, reference: str | None = None, split: str | None = None) -> Self:
        """The same runs, against another reference or on the other split."""
        check_view(reference, split, self.recipes)
        if reference is None and split is None:
            return self
        return replace(self, reference=reference or self.reference, split=split or self.split)

    def only(self, data: str | None = None, recipes: Collection[str] | None = None) -> Self:
        """The runs on one data set, or of some recipes."""
        outcomes = [
            outcome
            for outcome in self._outcomes
            if data in (None, outcome.slot.data) and (recipes is None or outcome.slot.recipe in recipes)
        ]
        require(outcomes, f"No run is of the data {data} and the recipes {recipes}.")
        kept = any(outcome.slot.recipe == self.reference for outcome in outcomes)
        return self.of(outcomes, self.reference if kept else None, self.split)

    @property
    def _outcomes(self) -> list[Record | Missing]:
        return [*self.records, *self.missing]

    @property
    def slots(self) -> list[Slot]:
        return [outcome.slot for outcome in self._outcomes]

    @property
    def recipes(self) -> list[str]:
        """In the order that they were listed, though one data set may have only some of them."""
        return list(dict.fromkeys(slot.recipe for slot in sorted(self.slots, key=lambda slot: slot.position)))

    @property
    def failed(self) -> list[Missing]:
        return [run for run in self.missing if run.error]

    @property
    def experiment(self) -> Experiment | None:
        """The experiment that all these runs belong to, if there is one."""
        name, *others = {slot.experiment or "" for slot in self.slots}
        return None if others else EXPERIMENTS.get(name)

    @property
    def title(self) -> str:
        scales = " and ".join(sorted({slot.scale or "" for slot in self.slots}))
        if not self.experiment:
            return "Recipes compared"
        return self.experiment.title if self.experiment.scale else f"{self.experiment.title} ({scales} scale)"

    def table(self, reference: str | None = None, split: str | None = None) -> pd.DataFrame:
        """A row for each data set and recipe. `error`, `gap`, `low`, `high` and `paper` are in percent."""
        return self.view(reference, split)._rows[tables.COLUMNS].dropna(axis=1, how="all")

    def runs(self) -> pd.DataFrame:
        """A row for each finished run, with its `error` in percent."""
        return self._frame(
            (record, {"train_rows": record.train_rows, "seconds": record.seconds, "error": record.error(self.split)})
            for record in self.records
        )

    @cached_property
    def _rows(self) -> pd.DataFrame:
        require(self.records, "No run has finished yet.")
        return tables.summarise(self.records, self.reference, self.split)

    def caption(self) -> list[str]:
        """What a reader needs to be told about the table."""
        remarks = [self.experiment.remark] if self.experiment else differences(self.records, self.reference)
        remarks += [*other_weights(self.records), *findings(self.records)]
        failures = [f"{run.slot} failed. {run.error}" for run in self.failed]
        return [*(tables.explain(self._rows, self.split) if self.records else []), *remarks, *failures]

    def to_markdown(self) -> str:
        return tables.to_markdown(self._rows, self.caption())

    def to_csv(self) -> str:
        return tables.to_csv(self.table())

    def to_latex(self) -> str:
        return tables.to_latex(self._rows, self.caption())

    def _repr_html_(self) -> str:
        return for_notebook(tables.to_html(self._rows if self.records else None, self._notes()))

    def __repr__(self) -> str:
        return tables.to_text(self._rows if self.records else None, self._notes())

    def _notes(self) -> list[str]:
        return [*self.caption(), *(f"To do: {run.slot}" for run in self.missing if not run.error)]

    def to_json(self) -> dict[str, Any]:
        """A run that has not been tried is among the `runs`, with no scores."""
        finished = [record.summary() | {"status": "done"} for record in self.records]
        untried = {"valid": None, "test": None, "status": "to do"}
        runs: list[dict[str, Any]] = [*finished, *(asdict(run.slot) | untried for run in self.missing if not run.error)]
        for run in runs:
            error = published_error(run["experiment"], run["data"], run["recipe"], run["labels"])
            run["paper"] = error and {"accuracy": round(1 - error / 100, 4), "error_percent": error}
        return {
            "runs": runs,
            "failed": [asdict(run.slot) | {"error": run.error} for run in self.failed],
            "table": tables.to_json(self.table()) if self.records else [],
        }

    def save(self, path: str | os.PathLike[str], plot: str | None = None) -> None:
        """Write the table (.md, .csv, .tex), a page with the plots too (.html), or one `plot` (.png, .svg, .pdf)."""
        save([self], Path(path).expanduser(), plot)

    def plot(self, ax: Axes | None = None, reference: str | None = None, split: str | None = None) -> Figure:
        """The recipes on each data set: each seed, the mean, and the interval of the gap to the reference."""
        view = self.view(reference, split)
        return plots.plot_recipes(view._rows, view.runs(), view.recipes, view.split, ax)

    def plot_curves(self, ax: Axes | None = None) -> Figure:
        """The classifier's validation error by epoch, in a band that spans the seeds (the paper's Figure 4)."""
        ends = self._epochs("classifier")
        return plots.plot_curves(ends.assign(error=100 * (1 - ends["accuracy"])), ax)

    def plot_language_models(self, ax: Axes | None = None) -> Figure:
        """The language models' validation perplexity by epoch and, if it was tracked, their loss over a free run."""
        return plots.plot_language_models(self._epochs("language model"), ax)

    def plot_distance(self, ax: Axes | None = None) -> Figure:
        """For the study `domains`: the accuracy lost from the source domains to the target, against their distance.

        Each loss is from the reference's accuracy on the sources, so that no recipe loses less by being worse there.
        """
        errors = [
            (record, {"distance": record.measures[DISTANCE]} | {split: record.error(split) for split in HELD_OUT})
            for record in self.records
            if DISTANCE in record.measures
        ]
        require(errors, "Only the runs of the study domains record a distance.")
        runs = self._frame(errors)
        on_sources = runs[runs["recipe"] == self.reference].groupby("task")["valid"].mean()
        return plot_loss_by_distance(runs.assign(loss=runs["test"] - runs["task"].map(on_sources)), ax)

    def plot_labels(self, ax: Axes | None = None) -> Figure:
        """Error against the number of labels, in a band that spans the seeds (the paper's Figure 3)."""
        return plots.plot_labels(self.runs(), self.split, ax)

    def plot_time(self, ax: Axes | None = None) -> Figure:
        """Error against the time that a run takes, its language model's included."""
        return plots.plot_time(self.runs(), self.split, ax)

    def plot_drift(self, ax: Axes | None = None) -> Figure:
        """How far each recipe's classifier stage moved each layer group from the weights that it began with."""
        groups = (
            (record, {"group": group, "drift": moved})
            for record in self.records
            for group, moved in record.drift.items()
        )
        return plots.plot_final_drift(self._frame(groups), ax)

    def plot_rates(self, ax: Axes | None = None, recipe: str | None = None) -> Figure:
        """Each group's rate and frozen spans in the first run of `recipe`, or of the reference."""
        chosen = self.view(recipe).reference
        records = [record for record in self.records if record.slot.recipe == chosen]
        require(records, f"No run of {chosen} has finished yet.")
        return plot_rates(records[0].steps(), ax)

    def _epochs(self, stage: str) -> pd.DataFrame:
        ends = self._frame(
            (record, end | {"epoch": end["epoch"] + 1}) for record in self.records for end in record.epochs(stage)
        )
        require(len(ends), f"None of these runs trained a {stage} in epochs.")
        return ends

    def _frame(self, rows: Iterable[tuple[Record, dict[str, Any]]]) -> pd.DataFrame:
        require(self.records, "No run has finished yet.")
        names = ("task", "data", "labels", "recipe", "seed")
        return pd.DataFrame([{name: getattr(record.slot, name) for name in names} | row for record, row in rows])
