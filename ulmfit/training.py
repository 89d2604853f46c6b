"""`train`: tune the language model on the task's text, tune the classifier, and report."""

import os
import time
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from fastai.torch_core import no_random

from ulmfit import storage, tuning
from ulmfit.advice import advice
from ulmfit.baselines import WordModel, baseline_predictions, decision_for
from ulmfit.classifier import Classifier
from ulmfit.data.columns import Names
from ulmfit.data.dataset import TextData
from ulmfit.data.labels import Label, indicators
from ulmfit.data.loading import Source, load
from ulmfit.decision import EXPECTED_SCALES
from ulmfit.errors import require
from ulmfit.factories import check_trainable, history_of
from ulmfit.lr_finder import find_lr
from ulmfit.progress import note
from ulmfit.recipes import Recipe, Stage
from ulmfit.results import MODEL, Report, Scores
from ulmfit.starting_points import origins, starting_point
from ulmfit.sweeps import Sweep
from ulmfit.tuning import Interrupted, Tuned


def train(
    data: Source,
    recipe: str | Stage | Recipe = "ulmfit",
    *,
    out: str | os.PathLike[str] | None = None,
    text: Names | None = None,
    label: Names | None = None,
    label_sep: str | None = None,
    unlabelled: Source | None = None,
    seed: int = 0,
    **settings: Any,
) -> Classifier:
    """Train a classifier on anything that `load` takes, and save it in `out` if that is given.

    `settings` change single fields of the recipe: `pretrained`, `lm`, `epochs`, `lm_epochs`, `lr`, `lm_lr`,
    `batch_size`, `blend` and the rest (see `Recipe.named`). The scores are in the returned model's `report`.
    Interrupted after the classifier's first epoch, it gives the best model so far.
    """
    began = time.monotonic()
    recipe = Recipe.named(recipe, **settings)
    folder = None if out is None else Path(out).expanduser()
    if folder:
        storage.check_destination(folder, storage.CLASSIFIER)
    data = load(data, text, label, label_sep, unlabelled=unlabelled)
    recipe, starts = _prepare(data, recipe)
    words = WordModel.fit_to_save(data) if recipe.blend else None
    members, interrupted = _tune_each(data, starts, recipe, seed)

    model, valid = assemble(data, members, words, recipe, seed), None
    try:
        valid = calibrate(model, data) if recipe.calibrate else None
    except KeyboardInterrupt:
        note("\nInterrupted. Keeping the model, with its probabilities not calibrated.")
        interrupted = True
    if folder:
        folder = _spare(folder) if interrupted else folder
        model.save(folder)
    predicted = {MODEL: held_out_predictions(model, data, valid), **baseline_predictions(data)}
    scores = {method: scores_of(labels, data) for method, labels in predicted.items()}
    model.report = Report(scores, time.monotonic() - began, list(advice(scores, recipe)), interrupted, folder)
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


def assemble(data: TextData, members: list[Tuned], words: WordModel | None, recipe: Recipe, seed: int) -> Classifier:
    """One classifier of these parts."""
    details = data.layout.to_json() | {"recipe": recipe.to_json(), "seed": seed}
    details["peak_rates"] = [member.peak_rates for member in members]
    networks, decision = [member.network for member in members], decision_for(data.rows("train")["label"])
    decision = replace(decision, scales=EXPECTED_SCALES[2 if words else 1])
    model = Classifier(networks, data.classes, details, recipe.precision, decision, words)
    first, *backward = (member.history for member in members)
    model.history = first.then(backward[0], "backward ") if backward else first
    return model


def calibrate(model: Classifier, data: TextData) -> list[Label]:
    """Fit the model's scales on the validation texts, and give what it then predicts for them."""
    valid = data.rows("valid")
    evidence = model.evidence(list(valid["text"]))
    model.decision = model.decision.calibrated(evidence, indicators(list(valid["label"]), data.classes))
    return model.decision.labels(model.decision.probabilities(evidence), data.classes)


def held_out_predictions(model: Classifier, data: TextData, valid: list[Label] | None) -> dict[str, list[Label]]:
    """`valid` holds those for the validation texts, if calibration has made them already."""
    known = {"valid": valid}
    return {split: known.get(split) or model.predict(rows["text"]) for split, rows in data.held_out().items()}


def scores_of(predicted: dict[str, list[Label]], data: TextData) -> dict[str, Scores]:
    return {split: Scores.of(list(data.rows(split)["label"]), labels) for split, labels in predicted.items()}


def introduce(data: TextData) -> None:
    """Say what was read, and refuse it if nothing can be learned from it."""
    check_trainable(data)
    note("\n".join([repr(data), *data.notes]))


def _prepare(data: TextData, recipe: Recipe) -> tuple[Recipe, list[Tuned]]:
    """The complete recipe, and the start of each model that it trains."""
    introduce(data)
    starts = [Tuned(starting_point(*origin), history_of(origin[0])) for origin in origins(recipe)]
    return tuning.completed(recipe, data, starts[0].network), starts


def _tune_each(data: TextData, starts: list[Tuned], recipe: Recipe, seed: int) -> tuple[list[Tuned], bool]:
    """The model for each direction, or those that there are so far, and whether that is because of an interrupt."""
    members = []
    try:
        while starts:
            if recipe.bidirectional:
                note(f"\nThe {starts[0].network.vocabulary.direction} model")
            language_model = tuning.tune_language_model(data, starts.pop(0), recipe, seed)
            members.append(tuning.tune_classifier(data, language_model, recipe, seed))
    except KeyboardInterrupt as stop:
        members += [stop.best] if isinstance(stop, Interrupted) else []
        if not members:
            raise
        note("\nInterrupted. Keeping the best model so far.")
        return members, True
    return members, False


def _spare(folder: Path) -> Path:
    """`folder`, unless it holds an earlier model, which an unfinished one must not replace."""
    beside = (Path(f"{folder.resolve()}-interrupted-{number}") for number in count(1))
    return next(place for place in beside if not place.exists()) if any(folder.glob("*")) else folder
