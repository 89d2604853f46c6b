"""Seeing a list of runs through: reuse what is recorded, run the rest, and record each as it ends."""

import time
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from ulmfit.errors import UsageError, import_extra
from ulmfit.experiments.estimate import Estimate
from ulmfit.experiments.folder import SUPERSEDED, Missing, RunFolder, Status, locked
from ulmfit.experiments.jobs import Jobs
from ulmfit.experiments.local import Local
from ulmfit.experiments.plan import Run
from ulmfit.experiments.records import Record
from ulmfit.experiments.shared_models import SharedModels
from ulmfit.progress import duration, note
lazy from ulmfit.experiments.cluster import Cluster


def settle(
    runs: list[Run], out: Path, scheduler: str | None, dry_run: bool, **view: str | None
) -> list[Record | Missing]:
    """The outcome of each run, in order. Their folders share records, and keep their shared models in `out`."""
    grid = Grid(runs, view)
    if dry_run:
        grid.look_up(by_name=True)
        return list(grid.outcomes.values())
    for run in runs:
        _ = run.key  # Refuses a wrong setting before any folder is made.
    with ExitStack() as stack:
        for path in grid.folders:
            stack.enter_context(locked(path))
        grid.look_up()
        grid.bring_up_to_date()
        if to_do := grid.to_do():
            grid.run(to_do, stack.enter_context(closing(_runner(scheduler))), SharedModels(out))
    return list(grid.outcomes.values())


class Grid:
    """Each run's outcome so far, kept in step with the runs' folders."""

    def __init__(self, runs: list[Run], view: dict[str, str | None]) -> None:
        self.view = view
        self.outcomes: dict[Run, Record | Missing] = {run: Missing(run.slot) for run in runs}
        self.folders = {run.out: RunFolder(run.out) for run in runs}

    def look_up(self, by_name: bool = False) -> None:
        """Find the recorded runs. A key needs data and weights, so `by_name` skips data that no record names."""
        for path, slot in {run.out: run.slot for run in self.outcomes}.items():
            self.folders[path].check_study(slot)
        known = {record.key: record for folder in self.folders.values() for record in folder.everything()}
        names = {record.slot.data for record in known.values()}
        for run in self.outcomes:
            with suppress(UsageError):  # A run that cannot be set up has no record.
                if (run.slot.data in names or not by_name) and run.key in known:
                    self.outcomes[run] = known[run.key].in_slot(run.slot)

    def bring_up_to_date(self) -> None:
        for path, folder in self.folders.items():
            outcomes = {run: outcome for run, outcome in self.outcomes.items() if run.out == path}
            if moved := folder.supersede((run.slot, run.row.setup) for run in outcomes):
                note(f"Moved {moved:,} records of other data or settings to {path / SUPERSEDED}.")
            present = {record.slot for record in folder.current().values()}
            for outcome in outcomes.values():
                if isinstance(outcome, Record) and outcome.slot not in present:
                    folder.add(outcome)
            self._write_status(path)
        recorded = sum(isinstance(outcome, Record) for outcome in self.outcomes.values())
        note(f"{len(self.outcomes):,} runs: {recorded:,} are recorded already.")

    def to_do(self) -> dict[Run, list[Run]]:
        """Each distinct run that is missing, with all that differ from it only in name.

        They are in order of seed, so that a stopped comparison has every row for its first seeds.
        """
        twins = defaultdict(list)
        for run in sorted(self.outcomes, key=lambda run: run.slot.seed):
            if isinstance(self.outcomes[run], Missing):
                twins[run.key].append(run)
        return {runs[0]: runs for runs in twins.values()}

    def run(self, to_do: dict[Run, list[Run]], runner: Any, models: SharedModels) -> None:
        jobs = Jobs(list(to_do), models)
        estimate = Estimate(jobs, runner.attempt)
        total = duration(estimate.left(0, runner.workers))
        note(f"{len(to_do):,} to run, in about {total}, or less where a run stops early.")
        began = time.monotonic()
        for number, (run, result) in enumerate(runner.outcomes(jobs), start=1):
            if isinstance(result, Record):
                news = f"validation accuracy {result.valid['accuracy']:.1%} in {duration(result.seconds)}."
            else:
                reason = str(result) if isinstance(result, UsageError) else f"{type(result).__name__}: {result}"
                news = f"failed. {reason}"
            for twin in to_do[run]:
                self._set(twin, result.in_slot(twin.slot) if isinstance(result, Record) else Missing(twin.slot, reason))
            estimate.strike(run, completed=isinstance(result, Record))
            left = estimate.left(time.monotonic() - began, runner.workers)
            note(f"[{number}/{len(to_do)}] {run.slot}: {news}" + (f" About {duration(left)} left." if left else ""))

    def _set(self, run: Run, outcome: Record | Missing) -> None:
        self.outcomes[run] = outcome
        if isinstance(outcome, Record):
            self.folders[run.out].add(outcome)
        self._write_status(run.out)

    def _write_status(self, path: Path) -> None:
        missing = [found for run, found in self.outcomes.items() if run.out == path and isinstance(found, Missing)]
        self.folders[path].set_status(Status(missing, self.view))


def _runner(scheduler: str | None) -> Any:
    if scheduler is None:
        return Local()
    import_extra("distributed", "cluster")
    return Cluster(scheduler)
