"""`train`: tune the language model on the task's text, tune the classifier, and report."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from fastai.torch_core import no_random

from ulmfit import builders, storage, tuning
from ulmfit.advice import advice
from ulmfit.assembly import assemble, calibrate, held_out_predictions, scores_of
from ulmfit.baselines import WordModel, baseline_predictions
from ulmfit.classifier import Classifier
from ulmfit.data.columns import Names
from ulmfit.data.combining import JointData
from ulmfit.data.dataset import TextData
from ulmfit.data.loading import Source, load
from ulmfit.data.naming import Sources, load_each
from ulmfit.data.tables import UNKNOWN, Layout
from ulmfit.errors import require
from ulmfit.factories import check_trainable, history_of
from ulmfit.lr_finder import find_lr
from ulmfit.progress import note
from ulmfit.recipes import ULMFIT_LM, Recipe, Stage
from ulmfit.results import MODEL, Report
from ulmfit.starting_points import origins, starting_point
from ulmfit.sweeps import Sweep
from ulmfit.transfer.adaptation import domain_text
from ulmfit.transfer.nearness import toward_target
from ulmfit.transfer.self_labelling import self_labelled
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
    introduce(data)
    words = WordModel.fit_to_save(data) if recipe.blend else None
    return Training.on(with_tasks(data, recipe), recipe, seed, began).classifier(data, words, folder)


@dataclass(frozen=True)
class Training:
    """The models that a complete recipe has made of `data`, which may be that of several tasks."""

    data: TextData
    recipe: Recipe
    seed: int
    members: list[Tuned]
    interrupted: bool
    began: float

    @classmethod
    def on(cls, data: TextData, recipe: Recipe, seed: int, began: float) -> Training:
        recipe, starts = _prepare(data, recipe)
        members: list[Tuned] = []
        try:
            weighted = toward_target(data, recipe, seed)
            for so_far in classifiers(weighted, _language_models(data, starts, recipe, seed), recipe, seed):
                members = so_far
        except KeyboardInterrupt as stop:
            if isinstance(stop, Interrupted) and not (members and recipe.self_label):
                members = [*members, stop.best]
            if not members:
                raise
            note("\nInterrupted. Keeping the best model so far.")
            return cls(data, recipe, seed, members, True, began)
        return cls(data, recipe, seed, members, False, began)

    def classifier(self, task: TextData, words: WordModel | None, folder: Path | None) -> Classifier:
        """That of one task: calibrated, saved in `folder`, and with its report."""
        members = [tuning.for_task(member, self.data, task) for member in self.members]
        model, valid, interrupted = assemble(task, members, words, self.recipe, self.seed), None, self.interrupted
        try:
            valid = calibrate(model, task) if self.recipe.calibrate else None
        except KeyboardInterrupt:
            note("\nInterrupted. Keeping the model, with its probabilities not calibrated.")
            interrupted = True
        if folder:
            folder = _spare(folder) if interrupted else folder
            model.save(folder)
        predicted = {MODEL: held_out_predictions(model, task, valid), **baseline_predictions(task)}
        scores = {method: scores_of(labels, task) for method, labels in predicted.items()}
        seconds = time.monotonic() - self.began
        model.report = Report(scores, seconds, list(advice(scores, self.recipe)), interrupted, folder)
        note(f"\n{model.report}")
        return model


def classifiers(data: TextData, starts: Iterable[Tuned], recipe: Recipe, seed: int) -> Iterator[list[Tuned]]:
    """The third stage, from the language model of each direction. It yields the models so far, and last the result."""
    members = list[Tuned]()
    if recipe.self_label:
        yield from self_labelled(data, list(starts), recipe, seed)
        return
    for start in starts:
        members = [*members, tuning.tune_classifier(data, start, recipe, seed)]
        yield members


def sweep_recipe(data: TextData, recipe: Recipe, language_model: bool, seed: int, **options: Any) -> Sweep:
    """`find_lr` on the learner that `train` would build for one stage. It is of the forward model, if there are two."""
    introduce(data)
    data = with_tasks(data, recipe)
    if language_model and recipe.lm == ULMFIT_LM:
        recipe = Recipe.named(recipe, lm_epochs=1)  # Or a transformer might skip the stage. A sweep ignores epochs.
    recipe, starts = _prepare(data, recipe)
    stage = recipe.lm if language_model else recipe.classifier
    require(stage, "This recipe has no language-model stage to sweep.")
    start = next(_language_models(data, starts, replace(recipe, lm=None) if language_model else recipe, seed))
    build = builders.build_language_model if language_model else builders.build_classifier
    with no_random(seed, reproducible=False):
        return find_lr(build(data, start.network, recipe), recipe=stage, **options)


def introduce(data: TextData) -> None:
    """Say what was read, and refuse it if nothing can be learned from it."""
    check_trainable(data)
    note("\n".join([repr(data), *data.notes]))


def read_tasks(sources: Sources, usual: Layout = UNKNOWN) -> dict[str, TextData]:
    """In each, the `usual` columns are looked for first."""
    tasks = load_each(sources, usual=usual)
    for task in tasks.values():
        introduce(task)
    return tasks


def with_tasks(data: TextData, recipe: Recipe) -> TextData:
    return data if recipe.tasks is None else joined([data, *read_tasks(recipe.tasks, data.layout).values()])


def joined(tasks: Iterable[TextData]) -> JointData:
    data = JointData.of(tasks)
    for sentence in data.notes:
        note(sentence)
    for task in data.tasks:
        check_trainable(task)
    return data


def _prepare(data: TextData, recipe: Recipe) -> tuple[Recipe, list[Tuned]]:
    """The complete recipe, and the start of each model that it trains."""
    starts = [Tuned(starting_point(*origin), history_of(origin[0])) for origin in origins(recipe)]
    return tuning.completed(recipe, data, starts[0].network), starts


def _language_models(data: TextData, starts: list[Tuned], recipe: Recipe, seed: int) -> Iterator[Tuned]:
    """Each direction's is tuned only when it is needed, so that an interrupt finds the first one's classifier done."""
    domain = domain_text(builders.usable(data, recipe), recipe, seed) if recipe.adapt else None
    while starts:
        if recipe.both_ways:
            note(f"\nThe {starts[0].network.vocabulary.direction} model")
        start = starts.pop(0) if domain is None else tuning.adapt(domain, starts.pop(0), recipe, seed)
        yield tuning.tune_language_model(data, start, recipe, seed)


def _spare(folder: Path) -> Path:
    """`folder`, unless it holds an earlier model, which an unfinished one must not replace."""
    beside = (Path(f"{folder.resolve()}-interrupted-{number}") for number in count(1))
    return next(place for place in beside if not place.exists()) if any(folder.glob("*")) else folder
