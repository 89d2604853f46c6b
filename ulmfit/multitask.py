"""`train_multitask`: one encoder, and a classifier for each task."""

import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ulmfit import storage
from ulmfit.baselines import WordModel
from ulmfit.classifier import Classifier
from ulmfit.data.loading import Source
from ulmfit.data.naming import named_sources
from ulmfit.errors import require
from ulmfit.models.network import Network
from ulmfit.progress import note
from ulmfit.recipes import Recipe, Stage
from ulmfit.training import Training, joined, read_tasks


class Classifiers(dict[str, Classifier]):
    """By task. They have the same encoder, which is what this stands for as `pretrained=`."""

    def networks(self) -> list[Network]:
        return [network.without_classes() for network in next(iter(self.values())).networks()]

    def table(self) -> pd.DataFrame:
        """Each task's accuracy on its validation rows, and on its test rows if it has any."""
        reports = {name: model.report for name, model in self.items() if model.report}
        rows = {name: (report.valid.accuracy, report.test and report.test.accuracy) for name, report in reports.items()}
        return pd.DataFrame.from_dict(rows, "index", float, ["valid", "test"]).dropna(axis=1, how="all")

    def __repr__(self) -> str:
        return self.table().to_string(float_format="{:.1%}".format, na_rep="")

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write an ordinary model folder for each task, inside `folder`."""
        for name, place in _folders(folder, list(self)).items():
            self[name].save(place)


def train_multitask(
    tasks: Mapping[str, Source],
    recipe: str | Stage | Recipe = "ulmfit",
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int = 0,
    **settings: Any,
) -> Classifiers:
    """Tune one language model on all the tasks' texts, then one encoder with a head for each task.

    To name a table's columns, give what `load` returns. `settings` change the recipe, as in `train`.
    `batching` is mixed, alternate or sequential; `sampling` is natural, uniform or temperature; and `weighting` is
    equal, muppet or uncertainty. The first of each is the default.
    """
    began, sources = time.monotonic(), named_sources(tasks)
    recipe = Recipe.named(recipe, tasks=sources, **settings)
    folders = {} if out is None else _folders(out, list(sources))
    loaded = read_tasks(sources)
    words = {name: WordModel.fit_to_save(task) for name, task in loaded.items() if recipe.blend}
    training, models = Training.on(joined(loaded.values()), recipe, seed, began), Classifiers()
    for name, task in loaded.items():
        note(f"\n{name}")
        models[name] = training.classifier(task, words.get(name), folders.get(name))
    return models


def _folders(folder: str | os.PathLike[str], names: list[str]) -> dict[str, Path]:
    usable = all(re.fullmatch(r"\w[\w .+-]*", name) for name in names)
    require(
        usable and len({name.casefold() for name in names}) == len(names),
        f"A task's name becomes a folder's, so each needs its own, of letters and digits: {', '.join(names)}.",
    )
    folders = {name: Path(folder).expanduser() / name for name in names}
    for place in folders.values():
        storage.check_destination(place, storage.CLASSIFIER)
    return folders
