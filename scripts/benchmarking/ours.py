"""Each piece of work, done through ulmfit's public names."""

from typing import Any

from fastai.callback.progress import ProgressCallback

from benchmarking.job import GROUPS, LM_RATE, RATE, Job
from benchmarking.peak import epoch_operations, operations_per_token
from ulmfit import Classifier, Tokenizer, classifier_learner, lm_learner, pretrain, train
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.models.architecture import SIZES
from ulmfit.models.network import LSTMNetwork


def classifier(job: Job) -> Any:
    return classifier_learner(job.table, "none", job.size, job.batch_sizes["train"]).remove_cb(ProgressCallback)


def epoch_from_table(job: Job) -> None:
    with job.timed():
        learn = classifier(job)
        learn.fit(1, RATE)
    job.operations = epoch_operations(learn)


def epoch(job: Job) -> None:
    learn = classifier(job)
    with job.timed():
        learn.fit(1, RATE)
    job.operations = epoch_operations(learn)


def whole_run(job: Job) -> None:
    start: dict[str, Any] = {"pretrained": "none", "size": job.size}
    lm: dict[str, Any] = {
        "lm_epochs": 1,
        "lm_lr": LM_RATE,
        "lm_batch_size": job.batch_sizes["lm"],
        "sampled_softmax": False,
    }
    with job.timed():
        train(job.table, **start, **lm, epochs=GROUPS, every=1, lr=RATE, batch_size=job.batch_sizes["train"], crop=0)


def lm_steps(job: Job, sampled_softmax: bool = False) -> None:
    start = LSTMNetwork(SIZES[job.size], Vocabulary(job.words), weights={})
    learn = lm_learner(job.table, start, batch_size=job.batch_sizes["lm"], sampled_softmax=sampled_softmax)
    with job.timed():
        learn.remove_cb(ProgressCallback).fit(1, LM_RATE)
    job.operations = 0 if sampled_softmax else epoch_operations(learn, scores_every_word=True)


def first_batch(job: Job) -> None:
    with job.timed():
        classifier(job).dls.one_batch()


def predict_singly(job: Job) -> None:
    model = Classifier.from_learner(classifier(job))
    model.predict("The first call is not timed.")
    with job.timed():
        for text in job.texts:
            model.predict(text)


def predict_all(job: Job) -> None:
    model = Classifier.from_learner(classifier(job))
    with job.timed():
        model.predict_proba(job.texts)
    job.operations = len(Tokenizer().pack(job.texts).ids) * operations_per_token(model.members[0])


def predict_joined(job: Job) -> None:
    job.texts = [" ".join(job.texts)]
    predict_all(job)


def pretraining(job: Job) -> None:
    with open("corpus.txt", "w", encoding="utf-8") as file:
        for _ in range(job.copies):
            file.writelines(f"{text}\n" for text in job.table["text"])
    with job.timed():
        pretrain("corpus.txt", "model", size=job.size, minutes=0.2, batch_size=job.batch_sizes["lm"])
