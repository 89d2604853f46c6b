"""The rows of the table, as data, and the job that each one makes."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pandas as pd

import ulmfit
from benchmarking.job import Job
from ulmfit import defaults
from ulmfit.loaders import LEAST_VALID_ROWS
from ulmfit.models.architecture import SIZES
from ulmfit.models.inference import MOST_BATCH_ROWS
from ulmfit.starting_points import starting_point

LM_BATCH_SIZE = 32
SHORT_TEXT_WORDS = 16


@dataclass(frozen=True)
class Row:
    """`data` is `short`, `long` or `many`. `amounts` are the numbers of texts, by size, chosen to take seconds.

    `options` are for our side alone. Stock fastai's time is then that of the row with the same work and no options.
    """

    title: str
    work: str
    data: str
    amounts: dict[str, int]
    options: dict[str, Any] = field(default_factory=dict)
    cut: bool = False  # Keep only each text's first words. No set of short texts is large enough.
    copied: bool = False  # Scale by copies of the texts, where the data holds too few.

    @property
    def trains(self) -> bool:
        return self.work != "first_batch" and not self.work.startswith("predict")


ROWS = {
    "short": Row(
        "Classifier epoch from the raw table, short texts", "epoch_from_table", "short", {"mini": 4911, "paper": 4911}
    ),
    "long": Row("Classifier epoch, long texts", "epoch", "long", {"mini": 512, "paper": 128}),
    "run-short": Row("Whole run, short texts", "whole_run", "short", {"mini": 4911, "paper": 512}),
    "run-long": Row("Whole run, long texts", "whole_run", "long", {"mini": 128, "paper": 32}),
    "lm": Row("Language-model steps, exact loss", "lm_steps", "long", {"mini": 64, "paper": 48}),
    "sampled": Row(
        "The same with a sampled softmax", "lm_steps", "long", {"mini": 64, "paper": 48}, {"sampled_softmax": True}
    ),
    "first-batch": Row("Raw text to first batch", "first_batch", "many", {"paper": 22_500}),
    "one": Row("Predicting short texts one at a time", "predict_singly", "short", {"mini": 500, "paper": 100}),
    "all-short": Row(
        "Predicting short texts at once", "predict_all", "many", {"mini": 10_000, "paper": 10_000}, cut=True
    ),
    "all-long": Row("Predicting long texts at once", "predict_all", "long", {"mini": 500, "paper": 200}),
}


@cache
def shuffled(source: str) -> pd.DataFrame:
    frame = ulmfit.load(source).to_frame().sample(frac=1, random_state=0)
    return frame[frame["split"] != "test"]


def job_for(row: Row, size: str, source: str, scale: float) -> Job:
    """Training rows come with a ninth as many for validation. Both sides get the batch size that `train` would use."""
    copies = round(scale) if row.copied else 1
    frame, amount = shuffled(source), round(row.amounts[size] * scale / copies)
    if row.cut:
        frame = frame.assign(text=[" ".join(text.split()[:SHORT_TEXT_WORDS]) for text in frame["text"]])
    train, valid = (frame[frame["split"] == split] for split in ("train", "valid"))
    batch_sizes = {"lm": LM_BATCH_SIZE, "train": defaults.batch_size(len(train))}
    batch_sizes |= {"valid": LEAST_VALID_ROWS, "predict": MOST_BATCH_ROWS}
    texts = []
    if row.work.startswith("predict"):
        texts, amount = list(frame["text"][-amount:]), 256
    held_out = 1 if row.work == "lm_steps" else max(2, amount // 9)
    table = pd.concat([train[:amount].assign(is_valid=False), valid[:held_out].assign(is_valid=True)])
    widths = {"emb_sz": SIZES[size].emb_sz, "n_hid": SIZES[size].n_hid}
    words = starting_point("mini").vocabulary.words if row.work == "lm_steps" else ()
    table = table[["text", "label", "is_valid"]].reset_index(drop=True)
    return Job(row.work, table, size, widths, batch_sizes, words, texts, copies)
