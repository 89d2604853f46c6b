"""`reproduce`: run the paper's experiments, and our own studies."""

import math
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ulmfit.data.naming import Sources, named_sources
from ulmfit.errors import require
from ulmfit.experiments.arranging import Arranged
from ulmfit.experiments.compare import name_list, seed_list
from ulmfit.experiments.comparison import Comparison
from ulmfit.experiments.grid import settle
from ulmfit.experiments.paper import PAPER, Experiment
from ulmfit.experiments.plan import Inputs, Row, Run, Task
from ulmfit.experiments.records import Slot
from ulmfit.experiments.scales import SCALES, SPLITTING, kind_of
from ulmfit.experiments.studies import EXPERIMENTS
from ulmfit.recipes import ULMFIT_CLASSIFIER


def reproduce(experiment: str, out: str | os.PathLike[str] | None = None, **options: Any) -> Comparison:
    """Run one experiment, such as `table7` or `adaptation`. `options` are those of `reproduce_several`."""
    require(len(experiment_names(experiment)) == 1, "To run more than one experiment, use reproduce_several.")
    (comparison,) = reproduce_several([experiment], out, **options).values()
    return comparison


def reproduce_several(
    experiments: str | Iterable[str] = "all",
    out: str | os.PathLike[str] | None = None,
    *,
    data: Sources | None = None,
    recipes: str | Iterable[str] | None = None,
    seeds: int | Iterable[int] | None = None,
    scale: str = "laptop",
    text: str | None = None,
    label: str | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
) -> dict[str, Comparison]:
    """Run experiments by name, doing once each run that they have in common. `all` stands for the paper's.

    Each has a folder of its own in `out`, which is `runs` by default. A lone experiment uses a given `out` itself.
    `data`, `recipes` and `seeds` replace or narrow an experiment's own.
    """
    names = experiment_names(experiments)
    require(scale in SCALES, f'There is no scale "{scale}". Choose {" or ".join(SCALES)}.')
    wanted = _wanted_rows(recipes, names)
    root, inputs, options = Path(out or "runs").expanduser(), Inputs(), {"text": text, "label": label, **SPLITTING}
    runs = []
    for name in names:
        experiment = EXPERIMENTS[name]
        require(scale == "laptop" or not experiment.scale, f"{name} is not from the paper, so it has no {scale} scale.")
        folder, settings = root if out and len(names) == 1 else root / name, experiment.scale or SCALES[scale]
        arranged = _arranged(experiment, data, scale, options)
        for data_name, source in arranged.tasks.items():
            make = partial(Task, data_name, source, options, inputs, arranged.measures.get(data_name, {}))
            task = inputs.once(make, "task", data_name, source)
            task.check_split(experiment.split)
            kind = _kind(task)
            run_seeds = seed_list(settings.seeds[kind] if seeds is None else seeds)
            for labels in _label_counts(experiment, task):
                for position, (title, variant) in enumerate(experiment.rows.items()):
                    if title in wanted:
                        recipe = variant.recipe(settings, kind, labels, **arranged.for_settings(variant.changes))
                        row = Row(task, labels, recipe)
                        slots = (Slot(data_name, title, seed, labels, position, name, scale) for seed in run_seeds)
                        runs += [Run(slot, row, folder) for slot in slots]
    outcomes = settle(runs, root, scheduler, dry_run)
    by_name = {name: [outcome for outcome in outcomes if outcome.slot.experiment == name] for name in names}
    return {name: Comparison.of(its_outcomes) for name, its_outcomes in by_name.items() if its_outcomes}


def experiment_names(experiments: str | Iterable[str]) -> list[str]:
    names, known = name_list(experiments), [*EXPERIMENTS, "all"]
    require(names, f"Name an experiment: {', '.join(known)}.")
    for name in names:
        require(name in known, f'There is no experiment "{name}". Choose from: {", ".join(known)}.')
    return list(dict.fromkeys(each for name in names for each in (PAPER if name == "all" else [name])))


def _wanted_rows(recipes: str | Iterable[str] | None, experiments: list[str]) -> list[str]:
    rows = list(dict.fromkeys(title for name in experiments for title in EXPERIMENTS[name].rows))
    if recipes is None:
        return rows
    wanted = ["ulmfit" if name == ULMFIT_CLASSIFIER.name else name for name in name_list(recipes)]
    for name in wanted or [""]:
        require(name in rows, f'There is no row "{name}" in {", ".join(experiments)}. Choose from: {", ".join(rows)}.')
    return wanted


def _arranged(experiment: Experiment, data: Sources | None, scale: str, options: dict[str, Any]) -> Arranged:
    if experiment.arrange:
        return experiment.arrange({} if data is None else named_sources(data), options)
    own_data = experiment.laptop_data if scale == "laptop" else experiment.paper_data
    return Arranged(named_sources(own_data if data is None else data))


def _label_counts(experiment: Experiment, task: Task) -> list[int | None]:
    """Those that are fewer than the task has. If none is, all its labels."""
    most = math.inf if task.downloaded else len(task.data.rows("train"))
    return [labels for labels in experiment.labels if (labels or 0) < most] or [None]


def _kind(task: Task) -> str:
    if task.downloaded:  # Known without reading it, for the sake of a dry run
        return "large" if task.source == "imdb" else "huge"
    texts = task.data.rows("train")["text"]
    return kind_of(len(texts), sum(len(text.split()) for text in texts) / len(texts))
