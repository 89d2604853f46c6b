"""In fp32 and with the same weights, the models and their training are stock fastai's."""

from functools import partial

import numpy as np
import pytest
import stock
import torch
import torch.nn.functional as F
from fastai.data.core import DataLoaders
from fastai.losses import CrossEntropyLossFlat
from fastai.optimizer import Adam
from fastai.text.data import pad_chunk
from fastai.text.learner import TextLearner
from fastai.text.models.awdlstm import awd_lstm_clas_split, awd_lstm_lm_split

import ulmfit
from ulmfit.data.batches import pad
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.models.architecture import SIZES, Architecture, Dropouts
from ulmfit.models.language_model import LanguageModel
from ulmfit.models.network import LSTMNetwork

VOCABULARY = Vocabulary(tuple(map(str, range(50))))
close = partial(torch.testing.assert_close, atol=1e-5, rtol=1e-5)


def assert_same_gradients(ours, theirs):
    close(*({name: param.grad for name, param in model.named_parameters()} for model in (ours, theirs)))


@pytest.mark.parametrize("size", SIZES)
def test_language_model_outputs_and_gradients_over_two_batches(size):
    ours = LanguageModel(VOCABULARY, SIZES[size], Dropouts(), "fp32")
    theirs = stock.twin(ours)
    for ids in torch.randint(2, 50, (2, 3, 11)):
        outputs = [model(ids[:, :-1]) for model in (ours, theirs)]
        close(*outputs)
        for scores, *_ in outputs:
            F.cross_entropy(scores.transpose(1, 2), ids[:, 1:]).backward()
    assert_same_gradients(ours, theirs)


@pytest.mark.parametrize("max_len", [1440, 144])
@pytest.mark.parametrize("training", [False, True])
def test_classifier_outputs_and_gradients_across_chunks_and_past_the_window(max_len, training):
    ours = LSTMNetwork(Architecture(16, 24, max_len=max_len), VOCABULARY, {}).classifier("abc", precision="fp32")
    theirs = stock.twin(ours, classes=3)
    for model in (ours, theirs):
        model.train(training)
        # On random weights the features barely vary, and normalising by batch would magnify rounding errors.
        model[1].eval()
    rows = [np.random.randint(2, 50, length) for length in (290, 216, 150, 140, 78, 72, 3)]
    # fastai pools the right states only if rows are sorted and the width is a whole number of chunks.
    expected = theirs(torch.stack([pad_chunk(torch.from_numpy(row), pad_len=360) for row in rows]))[0]
    order = np.random.permutation(len(rows))
    scores = ours(pad([rows[i] for i in order]))[0][order.argsort()]
    close(scores, expected)
    for output in (scores, expected):
        F.cross_entropy(output, torch.arange(len(rows)) % 3).backward()
    assert_same_gradients(ours, theirs)


def assert_same_curve(ours, twin, splitter):
    batches = [list(loader) for loader in ours.dls.loaders]
    ours.dls = DataLoaders(*batches)
    theirs = TextLearner(ours.dls, twin, loss_func=CrossEntropyLossFlat(), opt_func=Adam, splitter=splitter)
    for learn in (ours, theirs):
        learn.fit_one_cycle(3, slice(1e-3, 1e-2), wd=0.1)
    curve = np.array(ours.recorder.losses)
    assert curve[-1] < curve[0]
    np.testing.assert_allclose(curve, theirs.recorder.losses, atol=1e-4)


def test_language_model_training_follows_the_stock_loss_curve(lm):
    assert_same_curve(lm, stock.twin(lm.model), awd_lstm_lm_split)


def test_classifier_training_follows_the_stock_loss_curve(reviews, tiny):
    # Equal lengths, because fastai's AR and TAR also count padding.
    reviews["text"] = [" ".join(text.split()[-4:]) for text in reviews["text"]]
    learn = ulmfit.classifier_learner(reviews, tiny, batch_size=16, precision="fp32")
    assert_same_curve(learn, stock.twin(learn.model, classes=2), awd_lstm_clas_split)
