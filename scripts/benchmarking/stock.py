"""Each piece of work, done by unmodified fastai in the way that its text tutorial shows."""

from contextlib import ExitStack
from typing import Any

import fastai.callback.all  # noqa: F401
import torch
from fastai.callback.core import Callback
from fastai.callback.progress import ProgressCallback
from fastai.metrics import Perplexity, accuracy
from fastai.text.data import TextDataLoaders
from fastai.text.learner import language_model_learner, text_classifier_learner
from fastai.text.models.awdlstm import AWD_LSTM, awd_lstm_lm_config

from benchmarking.job import GROUPS, LM_RATE, RATE, Job


class Autocast(Callback):
    """The forward pass under torch's bf16 autocast. fastai's own mixed precision is for CUDA alone."""

    order = 10

    def before_batch(self) -> None:
        self.stack = ExitStack()
        self.stack.enter_context(torch.autocast("cpu", torch.bfloat16))

    def after_pred(self) -> None:
        self.stack.close()
        self.learn.pred = self.learn.pred.float()


def loaders(job: Job, **options: Any) -> TextDataLoaders:
    batch_size = job.batch_sizes["lm" if options.get("is_lm") else "train"]
    return TextDataLoaders.from_df(
        job.table, text_col="text", label_col="label", valid_col="is_valid", bs=batch_size, **options
    )


def finished(learn: Any, job: Job) -> Any:
    learn.remove_cb(ProgressCallback)
    if not job.autocast:
        return learn
    return learn.to_fp16() if torch.cuda.is_available() else learn.add_cb(Autocast())


def language_model(job: Job, words: list[str] | None = None) -> Any:
    dls, config = loaders(job, is_lm=True, text_vocab=words), awd_lstm_lm_config | job.widths
    return finished(language_model_learner(dls, AWD_LSTM, config, pretrained=False, metrics=Perplexity()), job)


def classifier(job: Job, words: list[str] | None = None) -> Any:
    dls = loaders(job, text_vocab=words, val_bs=job.batch_sizes["valid"])
    return finished(text_classifier_learner(dls, AWD_LSTM, config=job.widths, pretrained=False, metrics=accuracy), job)


def epoch_from_table(job: Job) -> None:
    with job.timed():
        classifier(job).fit(1, RATE)


def epoch(job: Job) -> None:
    learn = classifier(job)
    with job.timed():
        learn.fit(1, RATE)


def whole_run(job: Job) -> None:
    with job.timed():
        lm = language_model(job)
        lm.fit_one_cycle(1, LM_RATE)
        lm.save_encoder("tuned")
        words = lm.dls.vocab
        del lm
        learn = classifier(job, words).load_encoder("tuned")
        for groups in range(1, GROUPS + 1):
            learn.freeze_to(-groups)
            learn.fit_one_cycle(1, slice(RATE / 2.6**4, RATE))


def lm_steps(job: Job) -> None:
    learn = language_model(job, list(job.words))
    with job.timed():
        learn.fit(1, LM_RATE)


def first_batch(job: Job) -> None:
    with job.timed():
        loaders(job).one_batch()


def predict_singly(job: Job) -> None:
    learn = classifier(job)
    learn.predict("The first call is not timed.")
    with job.timed():
        for text in job.texts:
            learn.predict(text)


def predict_all(job: Job) -> None:
    learn = classifier(job)
    with job.timed():
        learn.get_preds(dl=learn.dls.test_dl(job.texts, bs=job.batch_sizes["predict"]))
