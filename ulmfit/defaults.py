"""The settings that a recipe leaves open, chosen from the amount of data. docs/training.md lists them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from ulmfit.errors import require
from ulmfit.models.architecture import SIZES, Architecture, Transformer, check_keep_start, usual_keep_start
from ulmfit.recipes import ULMFIT_LM, PapersFactor, Recipe, Stage
from ulmfit.thawing import chain, chain_epochs

LM_DROPOUT = 0.25
CLASSIFIER_DROPOUT = 0.5
CROP = 144
KEEP_START = 720  # Half of what is pooled
FEW_EXAMPLES = 50
MASKED_BATCH_SIZE = 32
LSTM_PENALTIES = {"alpha": 2, "beta": 1}  # AR and TAR, as in the paper's scripts
AS_PRETRAINED = {"dropout": 1, "alpha": 0, "beta": 0}  # A transformer keeps its own dropout, and needs no penalties.


@dataclass(frozen=True)
class Amount:
    """How much there is to learn from."""

    rows: int
    lm_tokens: int
    classifier_tokens: int
    class_sizes: Collection[int] = ()


def pretraining_lr(architecture: Architecture, trained: bool) -> float:
    return (6e-3 if _is_small(architecture) else 3e-3) / (2 if trained else 1)


def pretraining_batch_size(tokens: int) -> int:
    return 96 if tokens > 20_000_000 else lm_batch_size(tokens)


def lm_batch_size(tokens: int) -> int:
    return _power_of_two(math.sqrt(tokens) / 16, 4, 64)


def batch_size(rows: int) -> int:
    return _power_of_two(math.sqrt(rows) * 0.75, 8, 64)


def for_learner(architecture: Architecture | Transformer, classifying: bool, **given: Any) -> dict[str, Any]:
    """`given`, with what a learner that is built by hand gets for each None."""
    usual: dict[str, float]
    if isinstance(architecture, Transformer):
        usual = {**AS_PRETRAINED, "keep_start": usual_keep_start(architecture.max_len)}
    else:
        usual = {"dropout": CLASSIFIER_DROPOUT if classifying else LM_DROPOUT, "keep_start": 0, **LSTM_PENALTIES}
    return {name: usual[name] if value is None else value for name, value in given.items()}


def complete(recipe: Recipe, amount: Amount, architecture: Architecture | Transformer) -> Recipe:
    """`recipe` with a number for every setting that it leaves open, but for the batch size of its `adapt` stage."""
    check_keep_start(recipe.classifier.keep_start or 0, architecture)
    adapt = None if recipe.adapt_on is None else recipe.adapt or ULMFIT_LM
    if isinstance(architecture, Transformer):
        lm, adapt = (stage and _masked_language_model(stage, architecture) for stage in (recipe.lm, adapt))
        classifier = _transformer_classifier(recipe.classifier, amount, architecture)
    else:
        small = _is_small(architecture)
        lm = recipe.lm and _language_model(recipe.lm, amount, small)
        # A domain's corpus is taken to be large, and its batches are sized when it has been read.
        adapt = adapt and replace(_language_model(adapt, Amount(0, 10**9, 0), small), batch_size=adapt.batch_size)
        classifier = _classifier(recipe.classifier, amount, small)
    # A class that is outnumbered is still learned if it has enough examples.
    few = min(FEW_EXAMPLES, max(amount.class_sizes, default=0) / 4)
    classifier = _fill(classifier, balance=0.5 if any(size < few for size in amount.class_sizes) else 0)
    return replace(recipe, lm=lm, adapt=adapt, classifier=classifier, **recipe.open_settings())


def for_depth(stage: Stage, architecture: object) -> Stage:
    """In a transformer, the paper's factor is spread over all the blocks."""
    if isinstance(stage.discr, PapersFactor) and isinstance(architecture, Transformer):
        return replace(stage, discr=round(stage.discr ** (1 / architecture.blocks), 3))
    return stage


def _is_small(architecture: Architecture) -> bool:
    return architecture.n_hid <= SIZES["mini"].n_hid


def _language_model(stage: Stage, amount: Amount, small: bool) -> Stage:
    if small and amount.lm_tokens > 1_000_000:
        # A few passes over this much text barely overfit `mini`, and regularising only slows it down.
        stage = _fill(stage, lr=1.5e-2 if stage.discr else 5e-3, dropout=0.15, alpha=0, beta=0)
    lr = 1e-2 if small and stage.discr else 4e-3
    stage = _fill(stage, lr=lr, batch_size=lm_batch_size(amount.lm_tokens), dropout=LM_DROPOUT, **LSTM_PENALTIES)
    return _with_epochs(stage, _within(7.5e6 / max(1, amount.lm_tokens), 1, 3), groups=4)


def _classifier(stage: Stage, amount: Amount, small: bool) -> Stage:
    dropout = CLASSIFIER_DROPOUT if stage.dropout is None else stage.dropout
    if amount.rows < 10_000 and amount.classifier_tokens / amount.rows > CROP:
        # A few long texts are soon learned by heart, unless they look different each time.
        stage = _fill(stage, crop=CROP, word_dropout=0.4 * dropout)
    # A rate that suits the head would wreck the layers below, if they got all of it.
    spares_body = stage.discr or stage.thawing == "last"
    lr = (1e-2 if spares_body else 1e-3) * (2.5 if small else 1)
    size = min(stage.batch_size or batch_size(amount.rows), amount.rows)
    stage = _fill(stage, lr=lr, batch_size=size, dropout=dropout, word_dropout=0.2 * dropout, crop=0)
    stage = _fill(stage, keep_start=KEEP_START, **LSTM_PENALTIES)
    least = 4 if amount.rows < 100_000 else 2
    most = _within(200 / (amount.rows // size), 12, 50)
    return _with_epochs(stage, _within(3.5e6 / amount.classifier_tokens, least, most), groups=5)


def _masked_language_model(stage: Stage, architecture: Transformer) -> Stage:
    require(not stage.forcing, "--lm-forcing is for an LSTM. A transformer is never fed its own words.")
    return _transformer(_fill(stage, batch_size=MASKED_BATCH_SIZE), architecture, epochs=1, rate=1e-4)


def _transformer_classifier(stage: Stage, amount: Amount, architecture: Transformer) -> Stage:
    length = min(architecture.max_len, amount.classifier_tokens / amount.rows)
    size = min(stage.batch_size or min(batch_size(amount.rows), _power_of_two(2048 / length, 8, 32)), amount.rows)
    stage = _fill(stage, batch_size=size, word_dropout=0, crop=0, keep_start=usual_keep_start(architecture.max_len))
    batches = amount.rows // size
    epochs = stage.epochs or _within(200 / batches, 2, 10)
    # A long fit has time for smaller steps, and a high rate would carry it far from the pretrained weights.
    return _transformer(stage, architecture, epochs, rate=2e-4 * min(1, math.sqrt(300 / (epochs * batches))))


def _transformer(stage: Stage, architecture: Transformer, epochs: int, rate: float) -> Stage:
    """`rate` is DistilBERT's. A deeper or wider encoder gets a lower one."""
    depth, groups = architecture.n_layers, architecture.blocks + 2
    stage = for_depth(stage, architecture)
    rate *= (6 / depth) * (768 / architecture.width)
    lr = 1e-2 if stage.thawing == "last" else float(f"{rate if stage.discr else rate / 2:.2g}")
    # The whole encoder is training by the middle of the fit.
    thaws = {"seq": 4, "chain-thaw": groups}.get(stage.thawing, groups - 1)
    every = round((stage.epochs or epochs) / 2 / thaws, 3)
    return _with_epochs(_fill(stage, lr=lr, every=every, **AS_PRETRAINED), epochs, groups)


def _with_epochs(stage: Stage, epochs: int, groups: int) -> Stage:
    if stage.thawing == "chain-thaw":
        pace = stage.every or 1, stage.patience
        stage = _fill(stage, epochs=max(epochs, chain_epochs(groups, *pace)))
        chain(groups, stage.epochs or 0, *pace)  # Refuses too few epochs now, and not after the stage before this one.
    if stage.epochs:
        return _fill(stage, every=1)
    return _fill(stage, epochs=epochs, every=1 if epochs >= 10 else epochs / 15)


def _fill(stage: Stage, **values: Any) -> Stage:
    return replace(stage, **{name: value for name, value in values.items() if getattr(stage, name) is None})


def _within(value: float, least: float, most: float) -> int:
    return round(min(max(value, least), most))


def _power_of_two(value: float, least: int, most: int) -> int:
    return _within(2 ** round(math.log2(max(1, value))), least, most)
