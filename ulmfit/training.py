"""`train`: tune the language model on the task's text, tune the classifier, and report."""

import os
import time
from pathlib import Path
from typing import Any

from fastai.torch_core import no_random

from ulmfit import storage, tuning
from ulmfit.baselines import fit_baselines
from ulmfit.classifier import Classifier
from ulmfit.data.dataset import TextData
from ulmfit.data.loading import Source, load
from ulmfit.errors import require
from ulmfit.factories import check_trainable, history_of
from ulmfit.lr_finder import find_lr
from ulmfit.progress import note
from ulmfit.recipes import Recipe, Stage
from ulmfit.results import MODEL, Report, Scores
from ulmfit.starting_points import origins, starting_point
from ulmfit.sweeps import Sweep
from ulmfit.tuning import Tuned


def train(
    data: Source,
    recipe: str | Stage | Recipe = "ulmfit",
    *,
    out: str | os.PathLike[str] | None = None,
    text: str | None = None,
    label: str | None = None,
    seed: int = 0,
    **settings: Any,
) -> Classifier:
    """Train a classifier on anything that `load` takes, and save it in `out` if that is given.

    `settings` change single fields of the recipe: `pretrained`, `lm`, `epochs`, `lm_epochs`, `lr`, `lm_lr`,
    `batch_size` and the rest (see `Recipe.named`). The scores are in the returned model's `report`.
    """
    began = time.monotonic()
    recipe = Recipe.named(recipe, **settings)
    if out is not None:
        storage.check_destination(Path(out).expanduser(), storage.CLASSIFIER)
    data = load(data, text, label)
    recipe, members = _prepare(data, recipe)

    for number in range(len(members)):
        if recipe.bidirectional:
            note(f"\nThe {members[number].network.vocabulary.direction} model")
        members[number] = tuning.tune_language_model(data, members[number], recipe, seed)
        members[number] = tuning.tune_classifier(data, members[number], recipe, seed)

    model = assemble(data, members, recipe, seed)
    if out is not None:
        model.save(out)
    model.report = Report(_score(model, data), time.monotonic() - began)
    note(f"\n{model.report}")
    return model


def sweep_recipe(data: TextData, recipe: Recipe, language_model: bool, seed: int, **options: Any) -> Sweep:
    """`find_lr` on the learner that `train` would build for one stage. It is of the forward model, if there are two."""
    recipe, (start, *_) = _prepare(data, recipe)
    stage = recipe.lm if language_model else recipe.classifier
    require(stage, "This recipe has no language-model stage to sweep.")
    if not language_model:
        start = tuning.tune_language_model(data, start, recipe, seed)
    build = tuning.build_language_model if language_model else tuning.build_classifier
    with no_random(seed, reproducible=False):
        return find_lr(build(data, start.network, recipe), recipe=stage, **options)


def assemble(data: TextData, members: list[Tuned], recipe: Recipe, seed: int) -> Classifier:
    """One classifier of the model for each direction."""
    details = {"columns": (data.text_column, data.label_column), "recipe": recipe.to_json(), "seed": seed}
    details["peak_rates"] = [member.peak_rates for member in members]
    model = Classifier([member.network for member in members], data.classes, details, recipe.precision)
    first, *backward = (member.history for member in members)
    model.history = first.then(backward[0], "backward ") if backward else first
    return model


def introduce(data: TextData) -> None:
    """Say what was read, and refuse it if nothing can be learned from it."""
    note("\n".join([repr(data), *data.notes]))
    check_trainable(data)


def _prepare(data: TextData, recipe: Recipe) -> tuple[Recipe, list[Tuned]]:
    """The complete recipe, and the start of each model that it trains."""
    introduce(data)
    starts = [Tuned(starting_point(*origin), history_of(origin[0])) for origin in origins(recipe)]
    return tuning.completed(recipe, data, starts[0].network), starts


def _score(model: Classifier, data: TextData) -> dict[str, dict[str, Scores]]:
    """The model's and the baselines' scores on each held-out split."""
    train_rows = data.rows("train")
    methods = {MODEL: model, **fit_baselines(list(train_rows["text"]), list(train_rows["label"]))}
    return {
        name: {
            split: Scores.of(list(rows["label"]), list(method.predict(list(rows["text"]))))
            for split, rows in data.held_out().items()
        }
        for name, method in methods.items()
    }
