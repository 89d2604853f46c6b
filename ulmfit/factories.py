"""Building a learner from data and a starting point."""

from dataclasses import replace
from typing import Any

import numpy as np
from fastai.torch_core import default_device

from ulmfit import defaults
from ulmfit.callbacks.precision import FloatScores
from ulmfit.callbacks.regularizer import MaskedRegularizer
from ulmfit.callbacks.sampled_softmax import SampledSoftmax
from ulmfit.data.batches import ClassifierLoader, EncodedTexts, LanguageModelLoader, TextLoaders, targets_of
from ulmfit.data.dataset import TextData
from ulmfit.data.labels import class_counts, shown
from ulmfit.data.loading import Source, load
from ulmfit.data.streams import VALID_BATCH_SIZE
from ulmfit.errors import require
from ulmfit.history import History
from ulmfit.learners import ClassifierLearner, LanguageModelLearner, UlmfitLearner
from ulmfit.losses import classifier_loss
from ulmfit.metrics import Perplexity, TokenLoss, accuracy
from ulmfit.models.architecture import Dropouts, check_keep_start
from ulmfit.models.language_model import LanguageModel, NextWordLoss
from ulmfit.models.network import DECODER_BIAS
from ulmfit.models.text_classifier import TextClassifier
from ulmfit.progress import some
from ulmfit.recipes import check_classifier_batch
from ulmfit.starting_points import Pretrained, starting_point, transfer

# The exact perplexity scores every word at every position. On all of a large validation set it would rival training.
MOST_VALID_TOKENS = 20_000
MOST_CLASSES = 2000
LEAST_VALID_ROWS = 64  # With no gradient to keep, a classifier is validated in larger batches.


def lm_learner(
    data: Source,
    pretrained: Pretrained = "mini",
    size: str | None = None,
    batch_size: int | None = None,
    *,
    backward: bool | None = None,
    lang: str | None = None,
    dropout: float = defaults.LM_DROPOUT,
    sampled_softmax: bool = False,
    precision: str = "auto",
    **options: Any,
) -> LanguageModelLearner:
    """A fastai `LMLearner` for the task's training and unlabelled texts, with every group unfrozen.

    `dropout` multiplies the paper's five dropouts. `sampled_softmax` trains on an estimate of the loss, several times
    as fast. `options` go to fastai: `alpha` and `beta` for AR and TAR, `metrics`, `wd`, `cbs`, `path` and so on.
    """
    data = load(data)
    network, coverage = transfer(starting_point(pretrained, size, backward, lang), data)
    vocabulary, bptt = network.vocabulary, network.architecture.bptt
    train, valid = (
        vocabulary.encode(data.tokens(vocabulary.tokenizer, rows))
        for rows in (data.language_model_rows(), data.rows("valid").sample(frac=1, random_state=0))
    )
    require(train, f"{data.name} has no text for a language model: every training text is also a held-out one.")
    valid = [np.concatenate(valid)[:MOST_VALID_TOKENS]] if valid else []
    stream = np.concatenate(train)
    batch_size = defaults.lm_batch_size(len(stream)) if batch_size is None else batch_size
    require(batch_size >= 1, f"The batch size must be at least 1, not {batch_size}.")
    train_texts, valid_texts = (EncodedTexts(vocabulary, [(ids,) for ids in rows]) for rows in (train, valid))
    dls = TextLoaders(
        LanguageModelLoader(train_texts, bptt, bs=batch_size, shuffle=True),
        LanguageModelLoader(valid_texts, bptt, bs=VALID_BATCH_SIZE),
        device=default_device(),
    )

    model = LanguageModel(vocabulary, network.architecture, Dropouts().scaled(dropout), precision)
    if network.weights:
        network.load_into(model, head=DECODER_BIAS in network.weights)
    options = {"loss_func": NextWordLoss(), "metrics": Perplexity(), **options}
    learn = LanguageModelLearner(dls, model, coverage, history_of(pretrained), **options).add_cb(FloatScores())
    learn.recorder.loss = TokenLoss()
    return learn.add_cb(SampledSoftmax(np.bincount(stream, minlength=len(vocabulary)))) if sampled_softmax else learn


def classifier_learner(
    data: Source,
    pretrained: Pretrained = "mini",
    size: str | None = None,
    batch_size: int | None = None,
    *,
    backward: bool | None = None,
    lang: str | None = None,
    dropout: float = defaults.CLASSIFIER_DROPOUT,
    alpha: float = 2,
    beta: float = 1,
    crop: int = 0,
    keep_start: int = 0,
    balance: float = 0,
    word_dropout: float | None = None,
    precision: str = "auto",
    **options: Any,
) -> ClassifierLearner:
    """A fastai `TextLearner` with a new head on a copy of the pretrained encoder, with every group unfrozen.

    `dropout` multiplies the paper's five dropouts, and `word_dropout` sets that of whole words outright. `alpha` and
    `beta` weigh AR and TAR. With `crop`, a text longer than that many tokens is trained on through a new random
    stretch in each epoch. With `keep_start`, a text too long to pool is read as that many tokens and then its end.
    `balance`, from 0 to 1, gives rare classes more weight. `options` go to fastai.
    """
    data = load(data)
    check_trainable(data)
    network, coverage = transfer(starting_point(pretrained, size, backward, lang), data)
    check_keep_start(keep_start, network.architecture)
    vocabulary, architecture = network.vocabulary, replace(network.architecture, keep_start=keep_start)

    def encoded(split: str) -> EncodedTexts:
        rows = data.rows(split)
        ids = vocabulary.encode(data.tokens(vocabulary.tokenizer, rows))
        targets = targets_of(list(rows["label"]), data.classes, data.multi_label)
        return EncodedTexts(vocabulary, list(zip(ids, targets, strict=True)), data.classes, data.multi_label)

    train = encoded("train")
    batch_size = defaults.batch_size(len(train)) if batch_size is None else batch_size
    check_classifier_batch(batch_size)
    dls = TextLoaders(
        ClassifierLoader(train, crop, bs=min(batch_size, len(train)), shuffle=True, drop_last=True),
        ClassifierLoader(encoded("valid"), bs=max(batch_size, LEAST_VALID_ROWS)),
        layout=data.layout,
        device=default_device(),
    )

    dropouts = Dropouts().scaled(dropout, word_dropout)
    model = TextClassifier(vocabulary, len(data.classes), architecture, dropouts, precision)
    if network.weights:
        network.load_into(model, head=False)
    seen = class_counts(data.rows("train")["label"])
    counts = np.array([max(1, seen[name]) for name in data.classes])
    options = {"loss_func": classifier_loss(counts, balance, data.multi_label), "metrics": accuracy, **options}
    learn = ClassifierLearner(dls, model, coverage, history_of(pretrained), alpha=0, beta=0, **options)
    return learn.add_cb(MaskedRegularizer(alpha, beta))


def check_trainable(data: TextData) -> None:
    """Refuse data from which no classifier can be learned and checked."""
    classes, column = sorted(class_counts(data.rows("train")["label"])), shown(data.layout.label, ",")
    require(
        len(classes) >= 2,
        f"A classifier needs training rows of two classes or more, and {data.name} has {some(classes) or 'none'}.",
    )
    require(
        len(classes) <= MOST_CLASSES,
        f'{data.name} has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. Is "{column}" the label column?',
    )
    require(
        len(data.rows("valid")),
        f"No label in {data.name} has two different texts, so none can be held out for validation. "
        f'Add rows, or check that "{column}" is the label column.',
    )


def history_of(pretrained: Pretrained) -> History:
    """The training that led to a starting point. Only a learner remembers it."""
    return pretrained.history.copy() if isinstance(pretrained, UlmfitLearner) else History()
