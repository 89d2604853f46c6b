"""The learner for each stage of a complete recipe."""

from collections.abc import Callable
from dataclasses import replace

from fastai.callback.progress import ProgressCallback
from fastai.callback.training import GradientClip

from ulmfit.data.combining import JointData
from ulmfit.data.dataset import TextData
from ulmfit.factories import classifier_learner, lm_learner
from ulmfit.learners import UlmfitLearner
from ulmfit.models.network import Network, TransformerNetwork
from ulmfit.recipes import Recipe, Stage
from ulmfit.transfer.joint import joint_learner

LM_CLIP, CLASSIFIER_CLIP = 0.3, 25  # As in the scripts released with the paper
TRANSFORMER_CLIP = 1  # As in BERT's
DOMAIN = "domain's language model"  # The name of the adaptive stage in a history

# Builds a stage's learner from the data, the starting network and a complete recipe.
Builder = Callable[[TextData, Network, Recipe], UlmfitLearner]


def build_domain_model(domain: TextData, network: Network, recipe: Recipe) -> UlmfitLearner:
    learn = build_language_model(domain, network, replace(recipe, lm=recipe.adapt, labelled_only=False))
    learn.stage = DOMAIN
    return learn


def build_language_model(data: TextData, network: Network, recipe: Recipe) -> UlmfitLearner:
    options = _options(recipe, recipe.lm)
    learn = lm_learner(usable(data, recipe), network, sampled_softmax=recipe.sampled_softmax, **options)
    return _clipped(learn, network, LM_CLIP)


def build_classifier(data: TextData, network: Network, recipe: Recipe) -> UlmfitLearner:
    data = usable(data, recipe)
    if isinstance(data, JointData):
        return _clipped(joint_learner(data, network, recipe), network, CLASSIFIER_CLIP)
    options = _options(recipe, recipe.classifier, "crop", "word_dropout", "keep_start", "balance", "aux_lm")
    return _clipped(classifier_learner(data, network, **options), network, CLASSIFIER_CLIP)


def _clipped(learn: UlmfitLearner, network: Network, most: float) -> UlmfitLearner:
    most = TRANSFORMER_CLIP if isinstance(network, TransformerNetwork) else most
    return learn.remove_cb(ProgressCallback).add_cb(GradientClip(most))


def usable(data: TextData, recipe: Recipe) -> TextData:
    return replace(data, labelled_only=True) if recipe.labelled_only else data


def _options(recipe: Recipe, stage: Stage | None, *more: str) -> dict:
    fields = {name: getattr(stage, name) for name in ("batch_size", "dropout", "alpha", "beta", *more)}
    return {"precision": recipe.precision, **fields}
