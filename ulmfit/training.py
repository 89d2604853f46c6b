"""`train`: tune the language model on the task's text, tune the classifier, and report."""

import os
import time
from pathlib import Path
from typing import Any

from fastai.callback.core import Callback
from fastai.callback.progress import ProgressCallback
from fastai.callback.training import GradientClip
from fastai.torch_core import no_random

from ulmfit import defaults, storage
from ulmfit.baselines import fit_baselines
from ulmfit.callbacks.best import KeepBest
from ulmfit.callbacks.rates import CosineLR, CyclicalLR, DiscriminativeLR, SlantedTriangularLR
from ulmfit.callbacks.thawing import ChainThaw, GradualUnfreeze
from ulmfit.callbacks.watching import ShowProgress, StopIfDiverged
from ulmfit.classifier import Classifier
from ulmfit.data.dataset import TextData
from ulmfit.data.loading import Source, load
from ulmfit.data.tables import HELD_OUT
from ulmfit.factories import check_trainable, classifier_learner, lm_learner
from ulmfit.learners import UlmfitLearner
from ulmfit.progress import note
from ulmfit.recipes import Recipe, Stage
from ulmfit.results import MODEL, Report, Scores
from ulmfit.starting_points import Pretrained, starting_point, transfer

SCHEDULES = {"stlr": SlantedTriangularLR, "cos": CosineLR, "clr": CyclicalLR}
LM_CLIP, CLASSIFIER_CLIP = 0.3, 25  # As in the scripts released with the paper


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
    note("\n".join([repr(data), *data.notes]))
    check_trainable(data)

    network, coverage = transfer(starting_point(recipe.pretrained, recipe.size, recipe.backward), data)
    note(str(coverage))
    tokens = (
        data.tokens(network.vocabulary.tokenizer, rows) for rows in (data.language_model_rows(), data.rows("train"))
    )
    amount = defaults.Amount(len(data.rows("train")), *(len(part.ids) for part in tokens))
    recipe = defaults.complete(recipe, amount, network.architecture)

    start: Pretrained = recipe.pretrained if isinstance(recipe.pretrained, UlmfitLearner) else network
    if recipe.lm:
        with no_random(seed, reproducible=False):
            options = _learner_options(recipe, recipe.lm)
            start = lm_learner(data, start, sampled_softmax=recipe.sampled_softmax, **options)
            fit_stage(
                start,
                recipe.lm,
                GradientClip(LM_CLIP),
                StopIfDiverged.language_model(len(network.vocabulary), "--lm-lr"),
            )
    with no_random(seed, reproducible=False):
        options = _learner_options(recipe, recipe.classifier, "crop", "word_dropout")
        learn = classifier_learner(data, start, **options)
        del start
        fit_stage(learn, recipe.classifier, GradientClip(CLASSIFIER_CLIP), StopIfDiverged.classifier(len(data.classes)))

    model = Classifier.from_learner(learn)
    model.details |= {"recipe": recipe.to_json(), "seed": seed}
    if out is not None:
        model.save(out)
    model.report = Report(_score(model, data), time.monotonic() - began)
    note(f"\n{model.report}")
    return model


def fit_stage(learn: UlmfitLearner, stage: Stage, *more_callbacks: Callback) -> None:
    """Train `learn` as `stage` says, with progress on standard error."""
    note(f"\nTuning the {learn.stage}: {stage.name}, peak rate {stage.lr:g}, batches of {learn.dls.train.bs}")
    if stage.thawing == "last":
        learn.freeze()
    fit = learn.fit_one_cycle if stage.schedule == "one-cycle" else learn.fit
    progress = ShowProgress()
    try:
        with learn.remove_cb(ProgressCallback).no_logging():
            fit(stage.epochs, stage.lr, wd=stage.wd, cbs=[*stage_callbacks(stage), progress, *more_callbacks])
    finally:
        progress.close()


def stage_callbacks(stage: Stage) -> list[Callback]:
    callbacks: list[Callback] = []
    if stage.thawing == "freez":
        callbacks.append(GradualUnfreeze(stage.every or 1))
    if stage.thawing == "chain-thaw":
        callbacks.append(ChainThaw(stage.patience))
    elif stage.patience:
        callbacks.append(KeepBest("valid_loss", stage.patience))
    if stage.discr:
        callbacks.append(DiscriminativeLR(stage.discr))
    if stage.schedule in SCHEDULES:
        callbacks.append(SCHEDULES[stage.schedule]())
    return callbacks


def _learner_options(recipe: Recipe, stage: Stage, *more: str) -> dict[str, Any]:
    fields = {name: getattr(stage, name) for name in ("batch_size", "dropout", "alpha", "beta", *more)}
    return {"precision": recipe.precision, **fields}


def _score(model: Classifier, data: TextData) -> dict[str, dict[str, Scores]]:
    """The model's and the baselines' scores on each held-out split."""
    train_rows = data.rows("train")
    methods = {MODEL: model, **fit_baselines(list(train_rows["text"]), list(train_rows["label"]))}
    held_out = {split: rows for split in HELD_OUT if len(rows := data.rows(split))}
    return {
        name: {
            split: Scores.of(list(rows["label"]), list(method.predict(list(rows["text"]))))
            for split, rows in held_out.items()
        }
        for name, method in methods.items()
    }
