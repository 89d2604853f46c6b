"""Building a learner from data and a starting point."""

from typing import Any

import torch
from fastai.callback.core import Callback

from ulmfit import defaults
from ulmfit.callbacks.auxiliary import HiddenWords, NextWords
from ulmfit.callbacks.masking import HideWords
from ulmfit.callbacks.precision import FloatScores
from ulmfit.callbacks.regularizer import MaskedRegularizer
from ulmfit.callbacks.sampled_softmax import SampledSoftmax
from ulmfit.callbacks.weighing import WeighTexts
from ulmfit.data.batches import EncodedTexts
from ulmfit.data.dataset import TextData
from ulmfit.data.labels import class_counts, shown
from ulmfit.data.loading import Source, load
from ulmfit.errors import require
from ulmfit.history import History
from ulmfit.learners import ClassifierLearner, LanguageModelLearner, MaskedLanguageModelLearner, UlmfitLearner
from ulmfit.loaders import labelled_loaders, piece_loaders, stream_loaders, word_counts
from ulmfit.losses import classifier_loss
from ulmfit.metrics import Perplexity, TokenLoss, accuracy
from ulmfit.models.architecture import check_keep_start
from ulmfit.models.language_model import NextWordLoss
from ulmfit.models.network import DECODER_BIAS, LSTMNetwork, Network, TransformerNetwork
from ulmfit.progress import some
from ulmfit.recipes import check_classifier_batch
from ulmfit.starting_points import Pretrained, starting_point, transfer

MOST_CLASSES = 2000


def lm_learner(
    data: Source,
    pretrained: Pretrained = "mini",
    size: str | None = None,
    batch_size: int | None = None,
    *,
    backward: bool | None = None,
    lang: str | None = None,
    dropout: float | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    sampled_softmax: bool = False,
    precision: str = "auto",
    **options: Any,
) -> UlmfitLearner:
    """A learner for the task's training and unlabelled texts, with every group unfrozen.

    For an LSTM it is a fastai `LMLearner`, and for a transformer it fills in hidden words. `dropout` multiplies the
    model's dropouts, and `alpha` and `beta` weigh AR and TAR. `sampled_softmax` trains an LSTM on an estimate of the
    loss, several times as fast. `options` go to fastai: `metrics`, `wd`, `cbs`, `path` and so on.
    """
    data = load(data)
    network, coverage = transfer(starting_point(pretrained, size, backward, lang), data)
    chosen = defaults.for_learner(network.architecture, False, dropout=dropout, alpha=alpha, beta=beta)
    kind: type[UlmfitLearner]
    if isinstance(network, TransformerNetwork):
        dls = piece_loaders(data, network.vocabulary, network.architecture.max_len, batch_size)
        kind, callbacks = MaskedLanguageModelLearner, [HideWords()]
    elif isinstance(network, LSTMNetwork):
        dls = stream_loaders(data, network.vocabulary, network.architecture.bptt, batch_size)
        kind, callbacks = LanguageModelLearner, [FloatScores()]
        callbacks += [SampledSoftmax(word_counts(dls.train_ds))] if sampled_softmax else []
    model = network.language_model(chosen.pop("dropout"), precision)
    options = {"loss_func": NextWordLoss(), "metrics": Perplexity(), **chosen, **options}
    learn = kind(dls, model, coverage, history_of(pretrained), **options).add_cbs(callbacks)
    learn.recorder.loss = TokenLoss()
    return learn


def classifier_learner(
    data: Source,
    pretrained: Pretrained = "mini",
    size: str | None = None,
    batch_size: int | None = None,
    *,
    backward: bool | None = None,
    lang: str | None = None,
    dropout: float | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    crop: int = 0,
    keep_start: int | None = None,
    balance: float = 0,
    word_dropout: float | None = None,
    aux_lm: float | None = None,
    precision: str = "auto",
    **options: Any,
) -> ClassifierLearner:
    """A fastai `TextLearner` with a head on a copy of the pretrained encoder, with every group unfrozen.

    The head is new, unless `pretrained` is a classifier that knows some of the classes. `dropout` multiplies the
    model's dropouts, and `word_dropout` sets that of whole words outright. `alpha` and `beta` weigh AR and TAR. With
    `crop`, a text longer than that many tokens is trained on through a new random stretch in each epoch. With
    `keep_start`, a text too long to pool is read as that many tokens and then its end. `balance`, from 0 to 1, gives
    rare classes more weight. `aux_lm` weighs a language model's loss on the same batches. `options` go to fastai.
    """
    data = load(data)
    check_trainable(data)
    network, coverage = transfer(starting_point(pretrained, size, backward, lang), data)
    given = {"dropout": dropout, "alpha": alpha, "beta": beta, "keep_start": keep_start}
    dropout, alpha, beta, keep_start = defaults.for_learner(network.architecture, True, **given).values()
    check_keep_start(keep_start, network.architecture)
    batch_size = defaults.batch_size(len(data.rows("train"))) if batch_size is None else batch_size
    check_classifier_batch(batch_size)
    dls = labelled_loaders(data, network.vocabulary, batch_size, crop)

    network = network.without_classes() if set(network.classes).isdisjoint(data.classes) else network
    model = network.shaped(keep_start=keep_start).classifier(data.classes, dropout, word_dropout, precision)
    options = {"loss_func": classifier_loss(data, balance), "metrics": accuracy, **options}
    learn = ClassifierLearner(dls, model, coverage, history_of(pretrained), alpha=0, beta=0, **options)
    learn.add_cb(MaskedRegularizer(alpha, beta))
    if data.weights is not None:
        learn.add_cb(WeighTexts())
    return learn.add_cb(_auxiliary_loss(network, dls.train_ds, aux_lm, precision)) if aux_lm else learn


def _auxiliary_loss(network: Network, texts: EncodedTexts, weight: float, precision: str) -> Callback:
    if isinstance(network, TransformerNetwork):
        return HiddenWords(weight, network.language_model(precision=precision)[1])
    counts = word_counts(texts)
    return NextWords(weight, network.weights.get(DECODER_BIAS, torch.from_numpy(counts + 1.0).log().float()), counts)


def check_trainable(data: TextData) -> None:
    """Refuse data from which no classifier can be learned and checked."""
    classes, column = sorted(class_counts(data.training_rows()["label"])), shown(data.layout.label, ",")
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
