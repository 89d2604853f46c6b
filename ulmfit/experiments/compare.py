"""`compare`: data sets x recipes x seeds."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from ulmfit.data.loading import Source
from ulmfit.data.naming import Sources, named_sources
from ulmfit.errors import require
from ulmfit.experiments.comparison import Comparison, check_view
from ulmfit.experiments.grid import settle
from ulmfit.experiments.plan import Inputs, Row, Run, Task
from ulmfit.experiments.records import Slot
from ulmfit.models.architecture import size_of
from ulmfit.models.hub import names_transformer
from ulmfit.recipes import Recipe, Stage

type AnyRecipe = str | Stage | Recipe
MOST_SEEDS = 1000


def compare(
    data: Sources,
    recipes: AnyRecipe | Iterable[AnyRecipe] | Mapping[str, AnyRecipe] = ("scratch", "full", "ulmfit"),
    seeds: int | Iterable[int] = 3,
    out: str | os.PathLike[str] = "runs",
    *,
    labels: int | Iterable[int | None] | None = None,
    text: str | None = None,
    label: str | None = None,
    unlabelled: Source | None = None,
    reference: str | None = None,
    split: str = "valid",
    scheduler: str | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> Comparison:
    """Train each recipe on each data set with each seed, and keep a record of each run in `out`.

    Runs that are recorded there already are not repeated. `data` and `recipes` may be dictionaries, whose keys then
    name them. `seeds` is a count or a list. `labels` lists how many training labels to keep, or "all".
    `settings` change single fields of every recipe, as in `train`.
    """
    out, inputs = Path(out).expanduser(), Inputs()
    labelled = _with_settings(_labelled(recipes), settings, inputs)
    check_view(reference, split, labelled)
    seeds, labels = seed_list(seeds), _label_counts(labels)
    runs = []
    for name, source in named_sources(data).items():
        task = Task(name, source, {"text": text, "label": label, "unlabelled": unlabelled}, inputs)
        task.check_split(split)
        for count in labels:
            for position, (title, recipe) in enumerate(labelled.items()):
                row = Row(task, count, recipe)
                runs += [Run(Slot(name, title, seed, count, position), row, out) for seed in seeds]
    return Comparison.of(settle(runs, out, scheduler, dry_run, reference=reference, split=split), reference, split)


def seed_list(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        require(seeds in range(1, MOST_SEEDS + 1), f"Give from 1 to {MOST_SEEDS:,} seeds, not {seeds}.")
        return list(range(int(seeds)))
    listed = list(dict.fromkeys(seeds))
    whole = all(isinstance(seed, Integral) and 0 <= seed < 2**32 for seed in listed)
    require(listed and whole, f"Seeds must be a count, or a list of whole numbers from 0 up, not {seeds!r}.")
    return list(map(int, listed))


def name_list(names: Any) -> list[str]:
    """Names from a list, or from one string with commas between them."""
    listed = names.split(",") if isinstance(names, str) else list(names) if isinstance(names, Iterable) else [names]
    require(all(isinstance(name, str) for name in listed), "Give each Recipe or Stage a label: {label: recipe}.")
    return list(dict.fromkeys(name.strip() for name in listed if name.strip()))


def _label_counts(labels: Any) -> list[int | None]:
    listed = list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    counts = [None if count == "all" else count for count in listed]
    whole = all(count is None or (isinstance(count, Integral) and int(count) > 0) for count in counts)
    require(counts and whole, f'labels must list how many training labels to keep, or "all", not {labels!r}.')
    return list(dict.fromkeys(count and int(count) for count in counts))


def _labelled(recipes: AnyRecipe | Iterable[AnyRecipe] | Mapping[str, AnyRecipe]) -> dict[str, AnyRecipe]:
    if isinstance(recipes, Mapping):
        labelled = {str(title): recipe for title, recipe in recipes.items()}
    else:
        labelled = {name: name for name in name_list(recipes)}
    require(labelled, "There are no recipes to compare.")
    return labelled


def _with_settings(recipes: dict[str, AnyRecipe], settings: dict[str, Any], inputs: Inputs) -> dict[str, Recipe]:
    """`scratch` keeps its meaning beside pretrained rows, and takes on the size of the first one's model."""
    others = {title: Recipe.named(recipe, **settings) for title, recipe in recipes.items() if recipe != "scratch"}
    if len(others) == len(recipes):
        return others
    start = settings.get("pretrained") or "mini"
    size = settings.get("size") or _size(next(iter(others.values()), Recipe(pretrained=start)), inputs)
    adapting = [name for name in settings if name.startswith("adapt")]
    unset = dict.fromkeys(("pretrained", "backward_pretrained", "lm", *adapting, "select", "k"))
    scratch = Recipe.named("scratch", **settings | unset | {"size": size})
    return {title: others.get(title, scratch) for title in recipes}


def _size(recipe: Recipe, inputs: Inputs) -> str | None:
    if recipe.pretrained == "wt103":  # Known without the download, for the sake of a dry run
        return "paper"
    if names_transformer(recipe.pretrained):
        return str(recipe.pretrained)
    return size_of(inputs.starts(recipe)[0].architecture)
