"""`reproduce`: run the paper's experiments."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ulmfit.errors import require
from ulmfit.experiments.compare import Sources, name_list, named_sources, seed_list
from ulmfit.experiments.comparison import Comparison
from ulmfit.experiments.grid import settle
from ulmfit.experiments.paper import EXPERIMENTS
from ulmfit.experiments.plan import Row, Run, Task, Weights
from ulmfit.experiments.records import Slot
from ulmfit.experiments.scales import SCALES, SPLITTING, kind_of
from ulmfit.recipes import ULMFIT_CLASSIFIER


def reproduce(experiment: str, out: str | os.PathLike[str] | None = None, **options: Any) -> Comparison:
    """Run one of the paper's experiments, such as `table7`. `options` are those of `reproduce_several`."""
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
    """Run experiments by name, doing once each run that they have in common.

    Each has a folder of its own in `out`, which is `runs` by default. A lone experiment uses a given `out` itself.
    `data`, `recipes` and `seeds` replace or narrow an experiment's own.
    """
    names = experiment_names(experiments)
    require(scale in SCALES, f'There is no scale "{scale}". Choose {" or ".join(SCALES)}.')
    wanted = _wanted_rows(recipes, names)
    root, weights = Path(out or "runs").expanduser(), Weights()
    tasks: dict[str, Task] = {}
    runs = []
    for name in names:
        experiment = EXPERIMENTS[name]
        folder = root if out and len(names) == 1 else root / name
        own_data = experiment.laptop_data if scale == "laptop" else experiment.paper_data
        for data_name, source in named_sources(own_data if data is None else data).items():
            if data_name not in tasks:
                tasks[data_name] = Task(data_name, source, {"text": text, "label": label, **SPLITTING})
            task = tasks[data_name]
            task.check_split(experiment.split)
            kind = _kind(task)
            run_seeds = seed_list(SCALES[scale].seeds[kind] if seeds is None else seeds)
            for labels in experiment.labels:
                if labels and not task.downloaded and labels >= len(task.data.rows("train")):
                    continue
                for position, (title, variant) in enumerate(experiment.rows.items()):
                    if title in wanted:
                        row = Row(task, labels, variant.recipe(SCALES[scale], kind, labels), weights)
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
    return list(EXPERIMENTS) if "all" in names else names


def _wanted_rows(recipes: str | Iterable[str] | None, experiments: list[str]) -> list[str]:
    rows = list(dict.fromkeys(title for name in experiments for title in EXPERIMENTS[name].rows))
    if recipes is None:
        return rows
    wanted = ["ulmfit" if name == ULMFIT_CLASSIFIER.name else name for name in name_list(recipes)]
    for name in wanted or [""]:
        require(name in rows, f'There is no row "{name}" in {", ".join(experiments)}. Choose from: {", ".join(rows)}.')
    return wanted


def _kind(task: Task) -> str:
    if task.downloaded:  # Known without reading it, for the sake of a dry run
        return "large" if task.source == "imdb" else "huge"
    texts = task.data.rows("train")["text"]
    return kind_of(len(texts), sum(len(text.split()) for text in texts) / len(texts))
