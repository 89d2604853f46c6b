"""ULMFiT's first stage: a language model trained on a general corpus, from scratch or on from an earlier one."""

import json
import math
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from fastai.callback.progress import ProgressCallback
from fastai.callback.training import GradientClip
from fastai.text.learner import LMLearner
from fastai.torch_core import no_random
from torch import Tensor

from ulmfit import defaults, storage
from ulmfit.atomic import replacing
from ulmfit.callbacks.budget import SpendBudget
from ulmfit.callbacks.memory import PlainLosses
from ulmfit.callbacks.sampled_softmax import SampledSoftmax
from ulmfit.callbacks.teamwork import ShareBatch
from ulmfit.callbacks.watching import StopIfDiverged
from ulmfit.data.corpus import Corpus
from ulmfit.data.loading import Source
from ulmfit.data.sources import corpus_sources
from ulmfit.data.streams import VALID_BATCH_SIZE, StreamBatches
from ulmfit.distributed import joined, this_team
from ulmfit.errors import require
from ulmfit.loaders import plain_loaders
from ulmfit.metrics import Perplexity
from ulmfit.models.architecture import Dropouts, size_of
from ulmfit.models.hardware import check_precision, reuse_freed_memory
from ulmfit.models.language_model import LanguageModel, NextWordLoss
from ulmfit.models.network import Network
from ulmfit.optim import FusedAdam
from ulmfit.progress import note
from ulmfit.starting_points import Pretrained, lstm_only, starting_point

CLIP = 0.5
WORDS, NEW_WORDS = 30_000, 10_000


@joined()
def pretrain(
    corpus: Source | Sequence[Source],
    out: str | os.PathLike[str],
    *,
    valid: Source | None = None,
    pretrained: Pretrained = "none",
    size: str | None = None,
    backward: bool | None = None,
    lang: str | None = None,
    epochs: float | None = None,
    minutes: float | None = None,
    vocab_size: int | None = None,
    lr: float | None = None,
    batch_size: int | None = None,
    dropout: float | None = None,
    precision: str = "auto",
    seed: int = 0,
) -> dict[str, Any]:
    """Train a language model for `epochs` or `minutes`, whichever ends first, and save it in `out`.

    It starts from `pretrained`, to whose words the corpus's most common are added, up to `vocab_size` in all.
    The same call resumes a run that was stopped. It returns the exact validation `perplexity`, the `tokens`
    trained on, and the settings used. Under `torchrun`, the processes share each batch.
    """
    for name, value in {
        "epochs": epochs,
        "minutes": minutes,
        "lr": lr,
        "batch_size": batch_size,
        "vocab_size": vocab_size,
    }.items():
        require(value is None or 0 < value < math.inf, f"{name} must be above 0, not {value}.")
    epochs = epochs or (None if minutes else 1)
    # Text that is seen once cannot be overfitted, so dropout would only slow the learning.
    dropout = dropout if dropout is not None else 0.5 if (epochs or 1) > 1 else 0
    advice = "To adapt a transformer, give the corpus to `ulmfit train` as --adapt-on."
    start, dropouts = lstm_only(starting_point(pretrained, size, backward, lang), advice), Dropouts().scaled(dropout)
    architecture, vocabulary = start.architecture, start.vocabulary
    vocab_size = vocab_size or (len(vocabulary) + NEW_WORDS if start.weights else WORDS)
    check_precision(precision)
    out = Path(out).expanduser()
    storage.check_destination(out, storage.LANGUAGE_MODEL)
    work = Path(f"{out.resolve()}.checkpoint")
    sources = corpus_sources(corpus, keep_held_out=False, ignore=[out, work])
    valid_sources = [] if valid is None else corpus_sources(valid, keep_held_out=True)

    fixed: dict[str, Any] = {"size": size_of(architecture), "backward": vocabulary.backward}
    fixed |= {"lang": vocabulary.tokenizer.lang, "pretrained": start.fingerprint if start.weights else None}
    fixed |= {"vocab_size": vocab_size, "batch_size": batch_size, "seed": seed}
    stamps = {"corpus": [source.stamp for source in sources], "valid": [source.stamp for source in valid_sources]}
    team = this_team()
    with team.leader_first():
        checkpoint = _checkpoint_file(work, stamps | fixed)
        text = Corpus.prepare(sources, valid_sources, vocabulary, vocab_size, work)
    note(f"Corpus: {len(text.train):,} tokens and {len(text.vocabulary):,} words; {len(text.valid):,} tokens held out.")

    batches = StreamBatches(
        text.train, batch_size or defaults.pretraining_batch_size(len(text.train)), architecture.bptt
    )
    require(batches.rows >= team.size, f"{team.size} processes cannot share a batch of {batches.rows} rows.")
    lr = lr or defaults.pretraining_lr(architecture, bool(start.weights))
    budget = SpendBudget(len(batches) * (epochs or math.inf), 60 * (minutes or math.inf), checkpoint, team)
    with no_random(seed, reproducible=False):
        model = LanguageModel(text.vocabulary, architecture, dropouts, precision)
        # Starting from the word frequencies saves the steps that learning them would take.
        log_counts = torch.from_numpy(text.counts + 1.0).log()
        model[1].decoder.bias.data.copy_(log_counts - log_counts.mean())
        start.with_vocabulary(text.vocabulary).load_into(model, head=start.predicts_words)
        learn = stream_learner(model, Repeated(batches, budget), text.valid, lr)
        guard = StopIfDiverged.language_model(len(text.vocabulary), "--lr")
        sharing = [ShareBatch(budget, seed)] if team.size > 1 else []
        learn.fit(1, cbs=[budget, SampledSoftmax(text.counts), GradientClip(CLIP), guard, *sharing])

    settings = fixed | {"batch_size": batches.rows, "epochs": epochs, "minutes": minutes, "lr": lr, "dropout": dropout}
    result = {"perplexity": learn.final_record[-1], **asdict(budget.spent), **settings}
    if team.leads:
        storage.save(out, storage.Stored(storage.LANGUAGE_MODEL, [Network.of(model)], details={"pretraining": result}))
        shutil.rmtree(work)
    return result


@dataclass
class Repeated:
    """The batches, round and round, from the step that has been reached until the budget is spent."""

    batches: StreamBatches
    budget: SpendBudget

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        while self.budget.used < 1:
            yield self.batches[self.budget.spent.steps % len(self.batches)]


def stream_learner(model: LanguageModel, train: Repeated | None, valid: Any, lr: float = 0) -> LMLearner:
    """A silent learner over streams of ids, whose metric is the perplexity."""
    reuse_freed_memory()
    dls = plain_loaders(train, StreamBatches(valid, VALID_BATCH_SIZE, model.encoder.architecture.bptt))
    optimizer = partial(FusedAdam, mom=0.9, eps=1e-8, wd=0.05)
    learn = LMLearner(dls, model, 0, 0, loss_func=NextWordLoss(), opt_func=optimizer, lr=lr, metrics=Perplexity())
    learn.logger = lambda scores: None
    return learn.remove_cb(ProgressCallback).add_cb(PlainLosses())


def _checkpoint_file(folder: Path, settings: dict[str, Any]) -> Path:
    """Where this run checkpoints, in a folder that holds nothing from other settings or an earlier corpus."""
    record, checkpoint = folder / "settings.json", folder / "training.pt"
    require(
        record.exists() or not folder.exists(), f"Checkpoints go in {folder}, which is in use. Choose another --out."
    )
    earlier = json.loads(record.read_text()) if record.exists() else {}
    if earlier != settings:
        changed = ", ".join(name for name in settings if earlier.get(name) != settings[name])
        require(
            not checkpoint.exists(),
            f"{folder} holds an unfinished run, and these have changed since: {changed}. "
            "Put them back to resume it, or delete that folder to start again.",
        )
        with replacing(folder) as new:
            new.mkdir()
            (new / record.name).write_text(json.dumps(settings))
    return checkpoint
