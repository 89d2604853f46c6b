"""From a `Stage` to the callbacks and the fit that it stands for."""

from collections.abc import Iterable

from fastai.callback.core import Callback
from fastai.learner import Learner
from fastai.text.learner import LMLearner

from ulmfit.callbacks.best import KeepBest
from ulmfit.callbacks.forcing import ScheduledSampling, TrackFreeRun
from ulmfit.callbacks.rates import CosineLR, CyclicalLR, DiscriminativeLR, SlantedTriangularLR
from ulmfit.callbacks.thawing import ChainThaw, GradualUnfreeze, SequentialUnfreeze, TrainOnly
from ulmfit.defaults import for_depth
from ulmfit.learners import LANGUAGE_MODEL, UlmfitLearner
from ulmfit.recipes import FIXED_FORCINGS, Recipe, Stage

SCHEDULES = {"stlr": SlantedTriangularLR, "cos": CosineLR, "clr": CyclicalLR}


def stage_for(learn: Learner, recipe: str | Stage | Recipe) -> Stage:
    """A stage itself or by name, or the one of a whole recipe that is for this kind of learner."""
    whole = Recipe.named(recipe)
    is_whole = isinstance(recipe, Recipe) or recipe == "ulmfit"
    for_words = isinstance(learn, LMLearner) or getattr(learn, "stage", None) == LANGUAGE_MODEL
    stage = whole.lm if is_whole and whole.lm and for_words else whole.classifier
    return for_depth(stage, learn.model.encoder.architecture) if isinstance(learn, UlmfitLearner) else stage


def stage_callbacks(stage: Stage) -> list[Callback]:
    callbacks: list[Callback] = []
    if stage.thawing in ("last", "features"):
        callbacks.append(TrainOnly([-1]))
    if stage.thawing == "freez":
        callbacks.append(GradualUnfreeze(stage.every or 1))
    if stage.thawing == "seq":
        callbacks.append(SequentialUnfreeze(stage.every or 1))
    if stage.thawing == "chain-thaw":
        callbacks.append(ChainThaw(stage.patience, stage.body_scale, stage.monitor, stage.every or 1))
    elif stage.patience:
        callbacks.append(KeepBest(stage.monitor, stage.patience))
    if stage.discr:
        callbacks.append(DiscriminativeLR(stage.discr))
    if stage.schedule in SCHEDULES:
        callbacks.append(SCHEDULES[stage.schedule]())
    if stage.forcing:
        callbacks += [ScheduledSampling(FIXED_FORCINGS.get(stage.forcing, stage.forcing)), TrackFreeRun()]
    return callbacks


def fit_stage(learn: Learner, stage: Stage, more_callbacks: Iterable[Callback] = ()) -> None:
    """Train `learn` as `stage` says. Its epochs and its rate must be numbers."""
    fit = learn.fit_one_cycle if stage.schedule == "one-cycle" else learn.fit
    with learn.no_logging():
        fit(stage.epochs, stage.lr, wd=stage.wd, cbs=[*stage_callbacks(stage), *more_callbacks])
