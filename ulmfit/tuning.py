"""ULMFiT's second and third stages, for a model that reads in one direction."""

import time
from contextlib import closing
from dataclasses import dataclass, field, replace
from random import Random

from fastai.torch_core import no_random

from ulmfit import defaults
from ulmfit.builders import DOMAIN, Builder, build_classifier, build_domain_model, build_language_model, usable
from ulmfit.callbacks.best import RememberBest
from ulmfit.callbacks.drift import TrackDrift
from ulmfit.callbacks.watching import ShowProgress, StopIfDiverged
from ulmfit.data.combining import JointData
from ulmfit.data.dataset import TextData
from ulmfit.errors import DivergedError, UsageError, require
from ulmfit.history import History
from ulmfit.learners import CLASSIFIER, UlmfitLearner
from ulmfit.lr_finder import automatic_rate
from ulmfit.models.network import Network, TransformerNetwork
from ulmfit.progress import note
from ulmfit.recipes import ULMFIT_LM, Recipe, Stage
from ulmfit.stages import fit_stage
from ulmfit.starting_points import coverage_problem
from ulmfit.transfer.features import fit_head
from ulmfit.transfer.joint import one_task
from ulmfit.transfer.mixing import TaskMixer
from ulmfit.transfer.nearness import check_pool


@dataclass(frozen=True)
class Tuned:
    """A network, and the training on this task that led to it. A pretrained one has had none."""

    network: Network
    history: History = field(default_factory=History)
    peak_rates: dict[str, float] = field(default_factory=dict)  # By stage
    drift: dict[str, float] = field(default_factory=dict)  # By group, over the last stage
    seconds: float = 0


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, after which there is a `best` classifier so far."""

    def __init__(self, best: Tuned) -> None:
        super().__init__("interrupted")
        self.best = best


def completed(recipe: Recipe, data: TextData, network: Network) -> Recipe:
    """`recipe` with the defaults for this data and this starting point."""
    rows = usable(data, recipe).language_model_rows(), data.rows("train")
    text, labelled = (data.tokens(network.vocabulary.tokenizer, part) for part in rows)
    if problem := coverage_problem(recipe.pretrained, network, data):
        raise UsageError(problem)
    if recipe.nearness or recipe.self_label:
        check_pool(data, recipe)
    if not network.tunable:
        lacks = "This encoder was saved without its head for words"
        require(
            recipe.adapt_on is None and not recipe.classifier.aux_lm, f"{lacks}, so it cannot learn from plain text."
        )
        if recipe.lm:
            note(f"{lacks}, so there is no language-model stage.")
        recipe = replace(recipe, lm=None)
    elif _needs_no_tuning(recipe, network, only_labelled=(rows[0]["split"] == "train").all()):
        note("There is no unlabelled text, so a transformer's language model is not tuned. --lm-epochs 1 tunes it.")
        recipe = replace(recipe, lm=None)
    amount = defaults.Amount(len(rows[1]), len(text.ids), len(labelled.ids), data.class_sizes())
    return defaults.complete(recipe, amount, network.architecture)


def _needs_no_tuning(recipe: Recipe, network: Network, only_labelled: bool) -> bool:
    """One pass of masked words over the classifier's own texts costs over a third of a run, and gains little."""
    as_it_comes = recipe.lm == ULMFIT_LM and recipe.adapt_on is None
    return isinstance(network, TransformerNetwork) and bool(network.weights) and as_it_comes and only_labelled


def adapt(domain: TextData, start: Tuned, recipe: Recipe, seed: int) -> Tuned:
    """The stage between pretraining and the task, or `start` itself if the recipe has none."""
    return _tune(build_domain_model, recipe.adapt, domain, start, recipe, seed) if recipe.adapt else start


def tune_language_model(data: TextData, start: Tuned, recipe: Recipe, seed: int) -> Tuned:
    """The second stage, or `start` itself if the recipe has none."""
    return _tune(build_language_model, recipe.lm, data, start, recipe, seed) if recipe.lm else start


def tune_classifier(data: TextData, start: Tuned, recipe: Recipe, seed: int) -> Tuned:
    """The third stage."""
    if recipe.classifier.thawing != "features":
        return _tune(build_classifier, recipe.classifier, data, start, recipe, seed)
    note("\nFitting a linear head on the frozen encoder's features")
    began = time.monotonic()
    with no_random(seed, reproducible=False):
        network = fit_head(usable(data, recipe), start.network, recipe)
    return replace(start, network=network, drift={}, seconds=start.seconds + time.monotonic() - began)


def for_task(tuned: Tuned, data: TextData, task: TextData) -> Tuned:
    """Of a classifier that was tuned on `data`, the part for one `task`. With no other tasks, that is all."""
    if not isinstance(data, JointData):
        return tuned
    return replace(tuned, network=one_task(tuned.network, data.number_of(task), task.classes))


def _tune(build: Builder, stage: Stage, data: TextData, start: Tuned, recipe: Recipe, seed: int) -> Tuned:
    """Train at each of the stage's rates, from the same seed, and keep the model that is best on validation data."""
    began = time.monotonic()
    searching, classes = len(stage.rates) > 1, len(data.classes)
    best: Tuned | None = None
    best_rank: tuple[float, ...] = ()
    for lr in stage.rates:
        try:
            with no_random(seed, reproducible=False):
                rank, trial = _fit(
                    _seeded(build(data, start.network, recipe), seed), replace(stage, lr=lr), start, searching, classes
                )
        except DivergedError:
            if not searching:
                raise
            note(f"The rate {lr:g} diverged.")
        except KeyboardInterrupt:
            if best and build is build_classifier:
                raise Interrupted(best) from None
            raise
        else:
            if best is None or rank > best_rank:
                best, best_rank = trial, rank
    if best is None:
        raise DivergedError(f"Training diverged at each of the rates {stage.lr}. Try lower ones.")
    if searching:
        note(f"Kept the model from the rate {list(best.peak_rates.values())[-1]:g}.")
    return replace(best, seconds=start.seconds + time.monotonic() - began)


def _seeded(learn: UlmfitLearner, seed: int) -> UlmfitLearner:
    """fastai seeds a loader from Python's global generator, which other threads, such as a cluster's, draw from too."""
    seeds, own = Random(seed), learn.dls.loaders
    for loader in [*own, *(inner for mixer in own if isinstance(mixer, TaskMixer) for inner in mixer.loaders)]:
        loader.rng = Random(seeds.randint(0, 2**32 - 1))
    return learn


def _fit(
    learn: UlmfitLearner, stage: Stage, start: Tuned, ranked: bool, classes: int
) -> tuple[tuple[float, ...], Tuned]:
    """The trained model, after its rank among rivals if it has any."""
    if not start.peak_rates:
        note(str(learn.coverage))
    lr = automatic_rate(learn, stage) if stage.lr == "auto" else stage.rates[0]
    note(f"\nTuning the {learn.stage}: {stage.name}, peak rate {lr:.3g}, batches of {learn.dls.train.bs}")
    classifying = learn.stage == CLASSIFIER
    if classifying:
        guard = StopIfDiverged.classifier(classes)
    else:
        flag = "--adapt-lr" if learn.stage == DOMAIN else "--lm-lr"
        guard = StopIfDiverged.language_model(len(learn.model.encoder.vocabulary), flag)
    learn.history, tracker, best = start.history.copy(), TrackDrift(), RememberBest("accuracy")
    peak_rates = start.peak_rates | {learn.stage: lr}
    optional = [*([tracker] if start.network.weights else []), *([best] if classifying else [])]
    try:
        with closing(ShowProgress()) as progress:
            fit_stage(learn, replace(stage, lr=lr), [progress, guard, *optional])
    except KeyboardInterrupt:
        if not (best.kept and best.kept.weights):
            raise
        best.kept.restore()
        raise Interrupted(Tuned(Network.of(learn.model), learn.history, peak_rates)) from None

    rank: tuple[float, ...] = ()
    if ranked:
        loss, metric = learn.validate()
        rank = (metric, -loss) if classifying else (-loss,)
    learn.opt = None  # A learner is freed late, being in cycles with its callbacks, and these two are large.
    network, learn.model = Network.of(learn.model), None
    network = network if classifying else network.with_classes_of(start.network)
    return rank, Tuned(network, learn.history, peak_rates, tracker.drift())
